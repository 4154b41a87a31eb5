/* --diff: the change of the total, and of each function. */
#include "report/view/diff/diff.h"

#include "report/view/tables/columns.h"

#include <math.h>

#define USUAL_THRESHOLD 0.5

enum {
    WEIGHT_WIDTH = 11,
    INTERVAL_WIDTH = 25,
};

static const struct profile_event *event_of(const struct table *table)
{
    return &table->selection->events.at[table->diff->new_event];
}

/* NULL for machines, which get the number. */
static const char *mean_text(struct table *table, double value, bool with_sign)
{
    if (table->audience != FOR_PEOPLE)
        return NULL;
    const char *sign = value < 0 ? "-" : with_sign ? "+" : "";
    double size = fabs(value);
    enum amount_unit unit = unit_named(event_of(table)->is.unit);
    if (unit != UNIT_COUNT && size < 1e18)
        return table_printf(table, "%s%s", sign, quantity_text((uint64_t)size, unit).text);
    return table_printf(table, size < 1e7 ? "%s%.0f" : "%s%.3e", sign, size);
}

static void put_weight(struct table *table, const char *name, double value, bool with_sign,
                       bool known)
{
    *table_put(table, name, name, COLUMN_REAL, WEIGHT_WIDTH) =
        (struct table_cell){.real = value, mean_text(table, value, with_sign), .null = !known};
}

static struct table_cell verdict_of(const struct table *table, const struct diff_row *row)
{
    if (!row->significant)
        return (struct table_cell){.text = row->unsure ? "unsure" : "-"};
    return (struct table_cell){.text = diff_change_word(event_of(table), row->change),
                               .tone = row->change > 0 ? TONE_BAD : TONE_GOOD};
}

static void put_change(struct table *table, enum row_kind kind, const struct diff_row *row)
{
    bool people = table->audience == FOR_PEOPLE;
    bool has_old = kind != ROW_COST || row->old > 0, has_new = kind != ROW_COST || row->new > 0;
    bool known = has_old && has_new;
    table_add_row(table, kind, NULL);
    table_put(table, "symbol", "symbol name", COLUMN_NAME)->text =
        kind == ROW_TOTAL ? "[total]"
                          : intern_keep(&table->strings, people ? row->symbol : row->name);
    if (kind != ROW_TOTAL || !people)
        table_put(table, "image", "image name", COLUMN_PATH, .if_varied = !shows_paths(table),
                  .optional = shows_paths(table) ? 0 : 2)
            ->text = shows_paths(table) || kind == ROW_TOTAL ? row->image : row->image_name;
    put_group(table, row == &table->diff->total || kind == ROW_COST ? NO_ID : row->group);
    put_weight(table, "old", row->old, false, has_old);
    put_weight(table, "new", row->new, false, has_new);
    put_weight(table, "change", row->change, true, known);
    *table_put(table, "low", NULL, COLUMN_REAL) = real_if(known, row->low);
    *table_put(table, "high", NULL, COLUMN_REAL) = real_if(known, row->high);
    table_put(table, "significant", NULL, COLUMN_BOOL)->number = row->significant;
    double percent = row->old > 0 ? 100 * row->change / row->old : 0;
    *table_put(table, "change_percent", NULL, COLUMN_REAL) =
        real_if(known && row->old > 0, percent);
    if (table->audience == FOR_JSON)
        table_put(table, "unsure", NULL, COLUMN_BOOL)->number = row->unsure;
    if (table->audience == FOR_JSON)
        table_put(table, "label", NULL, COLUMN_TEXT)->text =
            kind == ROW_TOTAL ? "[total]" : intern_keep(&table->strings, row->symbol);
    if (!people)
        return;
    *table_put(table, NULL, "%", COLUMN_REAL, NUMBER_WIDTH + 1) = (struct table_cell){
        .real = percent,
        row->old > 0 || row->new == 0 ? table_printf(table, "%+.1f%%", percent) : "+++"};
    table_put(table, NULL, "95% interval", COLUMN_REAL, INTERVAL_WIDTH, .optional = 1)->text =
        row->open_ended ? table_printf(table, "%s or more", mean_text(table, row->low, true))
                        : table_printf(table, "%s to %s", mean_text(table, row->low, true),
                                       mean_text(table, row->high, true));
    *table_put(table, NULL, "verdict", COLUMN_TEXT, NUMBER_WIDTH) = verdict_of(table, row);
}

static void put_facts(struct table *table, const struct diff *diff)
{
    table->preface =
        table_printf(table, "Compared: %s%s per run, over %zu old and %zu new%s; intervals from %s",
                     event_of(table)->is.name, table->view->inclusive ? " with callees" : "",
                     diff->old_runs, diff->new_runs, diff->in_turns ? " in turns" : "",
                     diff->between_runs ? "run-to-run variation" : "sampling noise alone");
    if (table->audience != FOR_JSON)
        return;
    table_add_row(table, ROW_FACTS, NULL);
    table_put(table, "event", NULL, COLUMN_TEXT)->text = event_of(table)->is.name;
    table_put(table, "old_runs", NULL, COLUMN_COUNT)->number = diff->old_runs;
    table_put(table, "new_runs", NULL, COLUMN_COUNT)->number = diff->new_runs;
    table_put(table, "noise", NULL, COLUMN_TEXT)->text = diff->between_runs ? "runs" : "sampling";
    table_put(table, "in_turns", NULL, COLUMN_BOOL)->number = diff->in_turns;
    table_put(table, "unsure", NULL, COLUMN_BOOL)->number = diff_is_unsure(diff);
    table_put(table, "detectable_percent", NULL, COLUMN_PERCENT)->real =
        round(1e4 * diff->detectable) / 100;
    table_put(table, "runs_needed", NULL, COLUMN_COUNT)->number = diff->runs_needed;
    for (enum cost_kind kind = 0; kind < COST_KINDS; kind++) {
        put_change(table, ROW_COST, &diff->costs[kind]);
        vec_last(&table->rows)->text = diff->costs[kind].name;
    }
}

void view_diff(struct table *table)
{
    const struct diff *diff = table->diff;
    AUTO(diff_split_free) struct diff_split split = {0};
    if (table->selection->by)
        diff_split_build(&split, &table->groups, diff, table->old, table->selection, table->view);
    table->threshold = table_threshold(table, USUAL_THRESHOLD);
    const diff_row_vec *rows = table->selection->by ? &split.rows : &diff->rows;
    vec_each (change, rows) {
        struct row *row = table_offer(table, change->group, NO_ID);
        row->item = change;
        row->small = !diff_row_shown(diff, change, table->threshold);
    }
    table->order = ORDER_OFFERED;
    table->flush_left = true;
    table_arrange(table);

    put_facts(table, diff);
    put_change(table, ROW_TOTAL, &diff->total);
    vec_each (total, &split.totals)
        put_change(table, ROW_TOTAL, total);
    vec_each (row, &table->offered)
        put_change(table, ROW_MAIN, row->item);
}
