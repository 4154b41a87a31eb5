/* --spans: how long the spans of each name took, and what memory they took. */
#include "report/view/tables/columns.h"

#include <inttypes.h>

struct span_row {
    struct durations durations; /* of the spans that finished */
    uint64_t unfinished, waited;
    bool lacks_waits; /* they were not recorded for some of the spans */
};

/* Returns its row. */
static uint32_t add_span(struct table *table, const struct profile_span *span)
{
    const struct selection *selection = table->selection;
    struct profile_context context = {
        .process = selection->threads.at[span->thread].process, span->run, span->thread, NO_ID};
    uint32_t group = groups_find(&table->groups, selection, &context);
    struct row *row = table_find(table, group, NO_ID, (uintptr_t)span->name, 0);
    struct span_row *sums = row->item;
    row->name = span->name;
    sums->lacks_waits |= !selection->runs.at[span->run].has_waits;
    if (span->state != SPAN_FINISHED) {
        sums->unfinished++;
        return table_row_id(table, row);
    }
    durations_add(&sums->durations, 1, span->length, span->length);
    sums->waited = sum_of(sums->waited, MIN(span->waited, span->length));
    return table_row_id(table, row);
}

/* A cell counts once in each row that has one of the spans around it. */
static void add_memory(struct table *table, const uint32_t *row_of)
{
    const struct selection *selection = table->selection;
    const struct profile *profile = selection->profile;
    AUTO_FREE uint32_t *last_cell = no_ids(table->offered.len);
    for (uint32_t id = 0; id < selection->cells.len; id++) {
        const struct profile_cell *cell = &selection->cells.at[id];
        for (uint32_t span = profile->contexts.at[profile->sums.at[cell->sum].context].span;
             span != NO_ID; span = profile->spans.at[span].parent) {
            uint32_t row = row_of[span];
            if (row == NO_ID || last_cell[row] == id)
                continue;
            last_cell[row] = id;
            amount_add(&table->offered.at[row].amounts[cell_event(selection, cell)], cell->amount);
        }
    }
}

static void put_span(struct table *table, const struct row *row, bool any_waits)
{
    const struct span_row *span = row->item;
    bool people = table->audience == FOR_PEOPLE;
    table_add_row(table, ROW_MAIN, row);
    struct table_cell *name = table_put(table, "name", "span", COLUMN_NAME);
    name->text = row->name;
    if (span->unfinished)
        name->after = table_printf(table, " (and %" PRIu64 " unfinished)", span->unfinished);
    put_group(table, row->group);
    if (selection_is_memory(table->selection))
        put_amounts(table, &(struct row_amounts){row->amounts});
    put_durations(table, &span->durations);
    table_put(table, "unfinished", NULL, COLUMN_COUNT)->number = span->unfinished;
    if (people ? !any_waits : table->audience == FOR_JSON && span->lacks_waits)
        return;
    bool known = !span->lacks_waits && (!people || span->durations.count);
    *table_put(table, "cpu_ns", "on CPU", COLUMN_DURATION, NUMBER_WIDTH + 1) =
        number_if(known, span->durations.total - span->waited);
    *table_put(table, "wait_ns", "waiting", COLUMN_DURATION, NUMBER_WIDTH) =
        number_if(known, span->waited);
}

void view_spans(struct table *table)
{
    struct selection *selection = table->selection;
    bool by_timers = false;
    vec_each (run, &selection->shown_runs)
        by_timers |= run->first_event_flags & EVENT_TIMER;
    if (!selection->profile->spans.len)
        selection_warn(selection, "the recording has no spans; mark some with <oprec.h>%s",
                       by_timers ? ". It was made by CPU timers, and --span and marks in a "
                                   "thread's name need perf events"
                                 : ", or record with --span=FUNCTION");
    table_begin(table, selection->by, ORDER_WEIGHT, sizeof(struct span_row));
    AUTO_FREE uint32_t *row_of = no_ids(selection->profile->spans.len);
    for (size_t id = 0; id < selection->profile->spans.len; id++)
        if (selection->shows_span.at[id])
            row_of[id] = add_span(table, &selection->profile->spans.at[id]);
    bool of_memory = selection_is_memory(selection);
    if (of_memory)
        add_memory(table, row_of);
    bool any = table->offered.len, any_waits = false;
    uint64_t whole = 0;
    vec_each (row, &table->offered) {
        struct span_row *span = row->item;
        durations_finish(&span->durations);
        any_waits |= !span->lacks_waits;
        row->weight =
            of_memory ? row->amounts[selection->main_event].weight : span->durations.total;
        whole = sum_of(whole, row->weight);
    }
    vec_each (row, &table->offered)
        row->small = whole && percent_of(row->weight, whole) < table->view->threshold;
    table_arrange(table);
    vec_each (row, &table->offered)
        put_span(table, row, any_waits);
    if (any && (selection->query.time.from || selection->query.time.to != UINT64_MAX))
        vec_push(&table->notes, "A span that reaches into the chosen time counts whole");
    if (any && !any_waits && !of_memory)
        vec_push(&table->notes, "To see CPU time against waiting, record with --wall");
}
