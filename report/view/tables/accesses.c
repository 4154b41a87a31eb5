/* --data: samples by what they touched, which is a variable, the heap, a stack or a mapped file. */
#include "report/view/tables/columns.h"

enum {
    LEVELS_WIDTH = 28
};

struct access_row {
    uint64_t latency, timed; /* the sum of the latencies in cycles, and how many samples had one */
    uint64_t levels[LEVEL_KINDS]; /* samples, by enum memory_level */
};

/* What any of the samples tell. */
struct access_facts {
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
        [LEVEL_L0] = "L0",
        [LEVEL_L2_BUFFER] = "L2 miss buffer",
        [LEVEL_MEMORY_CACHE] = "memory-side cache",
    };
    return names[level];
}

/* A row's image holds the variable, and its function touched it. */
static void add_access(struct table *table, const struct profile_access *access,
                       struct access_facts *facts)
{
    const struct selection *selection = table->selection;
    const struct profile_cell *cell = &selection->cells.at[access->cell];
    uint32_t image = access->image == NO_ID ? NO_ID : selection->images.at[access->image].first;
    uint32_t function = table->view->level == LEVEL_FUNCTION
                            ? selection_leaf(selection, cell->stack)->function
                            : NO_ID;
    struct row *row = table_find(table, table->groups.of_context[cell->context], NO_ID,
                                 (uintptr_t)access->name, map_pair(function, image));
    row->name = access->name;
    row->image = image;
    row->function = function;
    amount_add(&row->amounts[cell_event(selection, cell)], access->amount);
    row->weight = row->amounts[selection->main_event].weight;
    struct access_row *sums = row->item;
    sums->latency = sum_of(sums->latency, access->latency);
    sums->timed += access->timed;
    uint32_t level = access->level < LEVEL_KINDS ? access->level : LEVEL_UNKNOWN;
    sums->levels[level] += access->amount.samples;
    facts->has_latency |= access->timed > 0;
    facts->has_levels |= level != LEVEL_UNKNOWN;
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

static void put_access(struct table *table, struct access_facts facts, const struct row *row)
{
    const struct access_row *access = row->item;
    table_add_row(table, ROW_MAIN, row);
    table_put(table, "symbol", "data", COLUMN_NAME)->text = row->name;
    table_put(table, "image", "image name", COLUMN_PATH)->text = image_text(table, row->image);
    if (table->view->level == LEVEL_FUNCTION) {
        table_put(table, "function", "code", COLUMN_NAME, .joint = " <- ")->number = row->function;
        table_put(table, "function_image", NULL, COLUMN_PATH)->text = image_text(
            table, table->is_blank ? NO_ID : table->selection->functions.at[row->function].image);
    }
    put_group(table, row->group);
    put_amounts(table, &(struct row_amounts){row->amounts});
    if (facts.has_latency)
        *table_put(table, "latency", "cycles", COLUMN_REAL, NUMBER_WIDTH - 1) =
            real_if(access->timed, (double)access->latency / (double)(access->timed ?: 1));
    if (!facts.has_levels)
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
    table_begin(table, selection->by, ORDER_WEIGHT, sizeof(struct access_row));
    struct access_facts facts = {0};
    vec_each (access, &selection->accesses)
        if (access->cell != NO_ID)
            add_access(table, access, &facts);
    vec_each (row, &table->offered)
        row->small = !table_reaches(selection, table->view, row->amounts, table->view->threshold);
    table_arrange(table);
    vec_each (row, &table->offered)
        put_access(table, facts, row);
}
