/* --spans: how long the spans of each name took. */
#include "report/view/spans.h"

#include "report/view/tables/columns.h"

#include <inttypes.h>

static void put_span(struct table *table, const struct groups *groups, const struct row *row,
                     bool any_waits)
{
    const struct span_row *span = row->item;
    bool people = table->audience == FOR_PEOPLE;
    table_add_row(table, ROW_MAIN, row);
    struct table_cell *name = table_put(table, "name", "span", COLUMN_NAME);
    name->text = span->name;
    if (span->unfinished)
        name->after = table_printf(table, " (and %" PRIu64 " unfinished)", span->unfinished);
    put_group(table, groups, row->group);
    put_durations(table, &span->durations);
    table_put(table, "unfinished", NULL, COLUMN_COUNT)->number = span->unfinished;
    if (people ? !any_waits : table->audience == FOR_JSON && !span->has_waits)
        return;
    bool known = span->has_waits && (!people || span->durations.count);
    *table_put(table, "cpu_ns", "on CPU", COLUMN_DURATION, NUMBER_WIDTH + 1) =
        number_if(known, span->durations.total - span->waited);
    *table_put(table, "wait_ns", "waiting", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(known, span->waited);
}

void view_spans(struct table *table)
{
    AUTO(span_table_free) struct span_table spans;
    span_table_build(&spans, table->selection);
    bool any_waits = false;
    uint64_t whole = 0;
    vec_each (span, &spans.rows) {
        any_waits |= span->has_waits;
        whole = sum_of(whole, span->durations.total);
    }
    vec_each (span, &spans.rows) {
        struct row *row = table_offer(table, span);
        row->group = span->group;
        row->name = span->name;
        row->weight = span->durations.total;
        row->small = whole && percent_of(row->weight, whole) < table->view->threshold;
    }
    static const struct span_row blank;
    table_arrange(table, &blank);
    vec_each (row, &table->offered)
        put_span(table, &spans.groups, row, any_waits);
    if (!any_waits && spans.rows.len)
        vec_push(&table->notes, "To see CPU time against waiting, record with --wall");
}
