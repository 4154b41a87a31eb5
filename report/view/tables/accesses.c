/* --data: samples by what they touched, which is a variable, the heap, a stack or a mapped file. */
#include "report/view/tables/columns.h"

enum {
    LEVELS_WIDTH = 28
};

struct access_row {
    const char *name;
    uint32_t image;    /* that holds the variable, or NO_ID */
    uint32_t function; /* that touched it; NO_ID unless rows are by function */
    uint32_t group;
    struct amount *amounts;  /* for each event */
    uint64_t weight;         /* of the main event */
    uint64_t latency, timed; /* the sum of the latencies in cycles, and how many samples had one */
    uint64_t levels[LEVEL_KINDS]; /* samples, by enum memory_level */
};

struct access_sums {
    struct groups groups;
    VEC(struct access_row) rows;
    bool has_latency, has_levels;
};

static const char *memory_level_name(enum memory_level level)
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
    return COMPARE(second->weight, first->weight) ?: strcmp(first->name, second->name) ?: COMPARE(first->function, second->function) ?: COMPARE(first->image, second->image) ?: COMPARE(first->group, second->group);
}

static void add_up(struct access_sums *sums, const struct selection *selection, bool by_function)
{
    AUTO(interner_free) struct interner keys = {0};
    vec_each (access, &selection->accesses) {
        if (access->cell == NO_ID)
            continue;
        const struct profile_cell *cell = &selection->cells.at[access->cell];
        uint32_t event = selection->contexts.at[cell->context].event;
        uint32_t image = access->image == NO_ID ? NO_ID : selection->images.at[access->image].first;
        uint32_t function = by_function ? selection_leaf(selection, cell->stack)->function : NO_ID;
        uint32_t group = sums->groups.of_context[cell->context];
        const uint64_t key[] = {(uintptr_t)access->name, map_pair(image, function), group};
        uint32_t id = intern(&keys, key, sizeof key);
        if (id == sums->rows.len)
            vec_push(&sums->rows, (struct access_row){
                                      access->name, image, function, group,
                                      must_calloc(selection->events.len, sizeof(struct amount))});
        struct access_row *row = &sums->rows.at[id];
        amount_add(&row->amounts[event], access->amount);
        row->weight = row->amounts[selection->main_event].weight;
        row->latency = sum_of(row->latency, access->latency);
        row->timed += access->timed;
        uint32_t level = access->level < LEVEL_KINDS ? access->level : LEVEL_UNKNOWN;
        row->levels[level] += access->amount.samples;
        sums->has_latency |= access->timed > 0;
        sums->has_levels |= level != LEVEL_UNKNOWN;
    }
    vec_sort(&sums->rows, by_weight);
}

/* The two levels that served the most samples. */
static const char *levels_text(struct table *table, struct access_row row)
{
    uint64_t all = 0;
    for (int level = 0; level < LEVEL_KINDS; level++)
        all += row.levels[level];
    const char *text = "";
    for (int round = 0; round < 2; round++) {
        enum memory_level best = LEVEL_L1;
        for (enum memory_level level = best; level < LEVEL_KINDS; level++)
            best = row.levels[level] > row.levels[best] ? level : best;
        if (row.levels[best])
            text = table_printf(table, "%s%s%s %.0f%%", text, round ? ", " : "",
                                memory_level_name(best), percent_of(row.levels[best], all));
        row.levels[best] = 0;
    }
    return text;
}

static void put_access(struct table *table, const struct access_sums *sums, const struct row *row)
{
    const struct access_row *access = row->item;
    table_add_row(table, ROW_MAIN, row);
    table_put(table, "symbol", "data", COLUMN_NAME)->text = access->name;
    table_put(table, "image", "image name", COLUMN_PATH)->text = image_text(table, row->image);
    if (table->view->level == LEVEL_FUNCTION) {
        table_put(table, "function", "code", COLUMN_NAME, .joint = " <- ")->number = row->function;
        table_put(table, "function_image", NULL, COLUMN_PATH)->text = image_text(
            table, table->is_blank ? NO_ID : table->selection->functions.at[row->function].image);
    }
    put_group(table, &sums->groups, row->group);
    put_amounts(table, &(struct row_amounts){row->amounts});
    if (sums->has_latency)
        *table_put(table, "latency", "cycles", COLUMN_REAL, NUMBER_WIDTH - 1) =
            real_if(access->timed, (double)access->latency / (double)(access->timed ?: 1));
    if (!sums->has_levels)
        return;
    table_put(table, NULL, "found in", COLUMN_TEXT, LEVELS_WIDTH)->text =
        levels_text(table, *access);
    for (enum memory_level level = 0; level < LEVEL_KINDS; level++)
        table_put(table, memory_level_name(level), NULL, COLUMN_COUNT, .within = "levels")->number =
            access->levels[level];
}

void view_accesses(struct table *table)
{
    struct selection *selection = table->selection;
    if (!has_event_flag(selection, EVENT_DATA))
        selection_warn(
            selection,
            "the recording has no data addresses; record with oprec --data -e page-faults:1");
    struct access_sums sums = {0};
    groups_build(&sums.groups, selection, selection->by);
    add_up(&sums, selection, table->view->level == LEVEL_FUNCTION);
    vec_each (access, &sums.rows) {
        struct row *row = table_offer(table, access);
        row->group = access->group;
        row->image = access->image;
        row->function = access->function;
        row->name = access->name;
        row->amounts = access->amounts;
        row->weight = access->weight;
        row->small = !table_reaches(selection, table->view, row->amounts, table->view->threshold);
    }
    static const struct access_row blank;
    table_arrange(table, &blank);
    vec_each (row, &table->offered)
        put_access(table, &sums, row);
    vec_each (access, &sums.rows)
        free(access->amounts);
    vec_free(&sums.rows);
    groups_free(&sums.groups);
}
