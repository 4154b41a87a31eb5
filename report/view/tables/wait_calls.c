#include "report/view/tables/wait_calls.h"

#include "libsample/base/text.h"

enum {
    LINES_SHOWN = 4,
    OWN_LINE_SHARE = 10, /* a target with one part in so many of its row has a line of its own */
    LINE_MARGIN = 24,    /* the columns that a remark's indent and time take */
};

/* A line for people. */
struct call_line {
    const char *name, *target;
    uint64_t total;
    size_t targets; /* how many are joined in it */
    bool has_unknown;
};

/* A part's `name` is its call, its `rank` the count of its waits, and its item the target. */
static const char *target_of(const struct row *part)
{
    return *(const char **)part->item;
}

void wait_calls_offer(struct table *table, const struct cell_waits *waits)
{
    const struct selection *selection = table->selection;
    AUTO(interner_free) struct interner calls = {0};
    for (size_t id = 0; id < selection->cells.len; id++) {
        if (!waits[id].total)
            continue;
        struct profile_call call = cell_call(selection, &selection->cells.at[id]);
        if (!*call.name && !*call.target)
            continue;
        struct row *part =
            table_find(table, NO_ID, waits[id].row, intern(&calls, &call, sizeof call), UINT64_MAX);
        part->rank = sum_of(part->is_part ? part->rank : 0, waits[id].count);
        part->weight = sum_of(part->weight, waits[id].total);
        part->is_part = true;
        part->section = 1;
        part->name = call.name;
        *(const char **)part->item = call.target;
    }
}

/* The row's call that follows `part`, which may be the row itself; or NULL. */
static const struct row *next_call(const struct table *table, const struct row *part)
{
    while (++part <= vec_last(&table->offered) && part->is_part)
        if (row_is_call(part))
            return part;
    return NULL;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct call_line *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name) ?: strcmp(a->target, b->target);
}

static void put_line(struct table *table, const struct row *wait, const struct call_line *line)
{
    const char *name = *line->name ? line->name : "a call for";
    int width = table->print->long_filenames ? 0 : (int)table->print->width;
    int room = width ? MAX(width - LINE_MARGIN - (int)strlen(name) - 4, LINE_MARGIN) : 0;
    AUTO_FREE char *target = text_clipped(line->target, room);
    const char *words;
    if (line->targets + line->has_unknown > 1)
        words = table_printf(table, "in %s, %s%s", name, text_counted(line->targets, "target").text,
                             line->has_unknown ? " and unknown ones" : "");
    else
        words = table_printf(table, "in %s%s%s", name, *target ? " " : "", target);
    table_add_row(table, ROW_REMARK, wait)->function = NO_ID;
    table_put(table, NULL, "total", COLUMN_DURATION)->number = line->total;
    *table_put(table, NULL, "function", COLUMN_NAME) =
        (struct table_cell){.number = NO_ID, "", words};
}

/* The smaller targets of each call are one line. */
static void put_remarks(struct table *table, const struct row *wait)
{
    AUTO_VEC VEC(struct call_line) lines = {0};
    AUTO(map_free) struct map rest_by_name = {0};
    for (const struct row *part = wait; (part = next_call(table, part));) {
        const char *target = target_of(part);
        uint32_t id = (uint32_t)lines.len;
        if (!*target || part->weight < wait->weight / OWN_LINE_SHARE)
            id = map_intern(&rest_by_name, (uintptr_t)part->name, id);
        if (id == lines.len)
            vec_push(&lines, (struct call_line){part->name, target});
        struct call_line *line = &lines.at[id];
        line->total = sum_of(line->total, part->weight);
        line->targets += *target != 0;
        line->has_unknown |= !*target;
    }
    vec_sort(&lines, heaviest_first);
    for (size_t i = 0; i < MIN(lines.len, LINES_SHOWN); i++)
        if (lines.at[i].total >= wait->weight / 100)
            put_line(table, wait, &lines.at[i]);
}

void wait_calls_put(struct table *table, const struct row *wait)
{
    if (table->audience == FOR_PEOPLE)
        put_remarks(table, wait);
    for (const struct row *part = wait;
         table->audience == FOR_JSON && (part = next_call(table, part));) {
        table_add_row(table, ROW_PART, NULL)->text = "calls";
        table_put(table, "call", NULL, COLUMN_TEXT)->text = part->name;
        table_put(table, "target", NULL, COLUMN_TEXT)->text = target_of(part);
        table_put(table, "count", NULL, COLUMN_COUNT)->number = part->rank;
        table_put(table, "total_ns", NULL, COLUMN_DURATION)->number = part->weight;
    }
}

void wait_calls_put_largest(struct table *table, const struct row *wait)
{
    const struct row *part = next_call(table, wait);
    table_put(table, "call", NULL, COLUMN_TEXT)->text = part ? part->name : "";
    table_put(table, "target", NULL, COLUMN_TEXT)->text = part ? target_of(part) : "";
}
