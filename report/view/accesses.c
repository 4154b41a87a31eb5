#include "report/view/accesses.h"

#include "libsample/base/intern.h"

const char *memory_level_name(enum memory_level level)
{
    static const char *const names[LEVEL_KINDS] = {
        [LEVEL_UNKNOWN] = "unknown",
        [LEVEL_L1] = "L1",
        [LEVEL_FILL_BUFFER] = "fill buffer",
        [LEVEL_L2] = "L2",
        [LEVEL_L3] = "L3",
        [LEVEL_OTHER_CACHE] = "other cache",
        [LEVEL_RAM] = "RAM",
        [LEVEL_REMOTE_CACHE] = "remote cache",
        [LEVEL_REMOTE_RAM] = "remote RAM",
        [LEVEL_UNCACHED] = "uncached",
    };
    return names[level];
}

static int by_weight(const void *a, const void *b)
{
    const struct access_row *first = a, *second = b;
    return COMPARE(second->weight, first->weight) ?: strcmp(first->name, second->name) ?: COMPARE(first->function, second->function) ?: COMPARE(first->image, second->image);
}

static bool reaches(const struct access_row *row, const struct selection *selection,
                    double threshold)
{
    for (size_t event = 0; event < selection->events.len; event++)
        if (amount_percent(row->amounts[event], selection->events.at[event].total) >= threshold)
            return true;
    return false;
}

void access_table_build(struct access_table *table, struct selection *selection, bool by_function,
                        double threshold)
{
    *table = (struct access_table){0};
    bool recorded = false;
    vec_each (event, &selection->events)
        recorded |= (event->is.flags & EVENT_DATA) != 0;
    if (!recorded)
        selection_warn(
            selection,
            "the recording has no data addresses; record with oprec --data -e page-faults:1");
    struct interner keys = {0};
    vec_each (access, &selection->accesses) {
        if (access->cell == NO_ID)
            continue;
        const struct profile_cell *cell = &selection->cells.at[access->cell];
        uint32_t event = selection->contexts.at[cell->context].event;
        uint32_t image = access->image == NO_ID ? NO_ID : selection->images.at[access->image].first;
        uint32_t function = by_function ? selection_leaf(selection, cell->stack)->function : NO_ID;
        const uint64_t key[] = {(uintptr_t)access->name, map_pair(image, function)};
        uint32_t id = intern(&keys, key, sizeof key);
        if (id == table->rows.len)
            vec_push(&table->rows, (struct access_row){
                                       access->name, image, function,
                                       must_calloc(selection->events.len, sizeof(struct amount))});
        struct access_row *row = &table->rows.at[id];
        amount_add(&row->amounts[event], access->amount);
        row->weight = row->amounts[selection->main_event].weight;
        row->latency = sum_of(row->latency, access->latency);
        row->timed += access->timed;
        uint32_t level = access->level < LEVEL_KINDS ? access->level : LEVEL_UNKNOWN;
        row->levels[level] += access->amount.samples;
        table->has_latency |= access->timed > 0;
        table->has_levels |= level != LEVEL_UNKNOWN;
    }
    interner_free(&keys);
    size_t kept = 0;
    vec_each (row, &table->rows) {
        if (reaches(row, selection, threshold))
            table->rows.at[kept++] = *row;
        else
            free(row->amounts);
    }
    table->rows.len = kept;
    vec_sort(&table->rows, by_weight);
}

void access_table_free(struct access_table *table)
{
    vec_each (row, &table->rows)
        free(row->amounts);
    vec_free(&table->rows);
}
