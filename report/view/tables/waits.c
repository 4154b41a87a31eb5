/* --waits: waits by their kind and the program's own function that waited. The parts of a row are
 * those who ended its waits, and then its calls. */
#include "libsample/format/waits.h"
#include "report/view/tables/columns.h"
#include "report/view/tables/wait_calls.h"

enum {
    WAKERS_SHOWN = 3
};

#define USUAL_THRESHOLD 0.1

struct wait_row {
    enum wait_kind kind;
    struct durations durations;
    enum waker_gap gap; /* of a waker */
};

/* A timer ends a sleep, an exit a wait for a child, and the scheduler a wait for a CPU, so those
 * have no waker to be missed. */
static bool needs_waker(enum wait_kind kind)
{
    return kind != WAIT_BLOCKED && kind != WAIT_SLEEP && kind != WAIT_CHILD && !wait_is_ready(kind);
}

/* A waker's `name` is its thread's, or NULL if none is known. */
static void add_waker(struct table *table, uint32_t parent, enum wait_kind kind,
                      const struct timed *wait)
{
    const struct waker *waker = &table->selection->wakers.at[wait->waker];
    if (waker->thread == NO_ID && waker->gap != WAKER_TIMEOUT && !needs_waker(kind))
        return;
    const char *thread =
        waker->thread == NO_ID ? NULL : table->selection->threads.at[waker->thread].name;
    struct row *row =
        table_find(table, NO_ID, parent, (uintptr_t)thread, map_pair(waker->function, waker->gap));
    row->is_part = true;
    row->function = waker->function;
    row->name = thread;
    row->weight = sum_of(row->weight, wait->amount.weight);
    ((struct wait_row *)row->item)->gap = waker->gap;
}

/* For people a group's runnable time is one row, since it says nothing of the code that was
 * preempted. */
static void add_wait(struct table *table, const struct timed *wait, struct cell_waits *of_cell)
{
    const struct selection *selection = table->selection;
    const struct profile_cell *cell = &selection->cells.at[wait->sum];
    const struct profile_event *event = &selection->events.at[cell_event(selection, cell)];
    /* Waits on the critical path are in wall time too, and must not count twice. */
    if (!wait->longest || !event->is_wall ||
        event->is_elapsed != selection_main(selection)->is_elapsed)
        return;
    bool joined = table->audience == FOR_PEOPLE && wait_is_ready(cell->wait);
    uint32_t function = joined ? NO_ID : cell->waiter;
    struct row *row = table_find(table, table->groups.of_context[cell->context], NO_ID, 0,
                                 map_pair(function, cell->wait));
    struct wait_row *sums = row->item;
    row_set_function(row, selection, function);
    sums->kind = cell->wait;
    durations_add(&sums->durations, wait->waits, wait->amount.weight, wait->longest);
    row->weight = sums->durations.total;
    *of_cell = (struct cell_waits){table_row_id(table, row), of_cell->count + wait->waits,
                                   sum_of(of_cell->total, wait->amount.weight)};
    add_waker(table, table_row_id(table, row), sums->kind, wait);
}

static enum waker_gap gap_of(const struct row *waker)
{
    return ((const struct wait_row *)waker->item)->gap;
}

static void put_waker_sentence(struct table *table, const struct row *waker)
{
    table_add_row(table, ROW_REMARK, waker);
    table_put(table, NULL, "total", COLUMN_DURATION)->number = waker->weight;
    struct table_cell *cell = table_put(table, NULL, "function", COLUMN_NAME);
    bool named = waker->function != NO_ID;
    *cell = (struct table_cell){.number = waker->function, named ? NULL : "", "ended by "};
    if (waker->name)
        cell->after = table_printf(table, "%sthread %s", named ? " in " : "", waker->name);
    else
        cell->before = waker_gap_words(gap_of(waker));
}

static const char *waker_name(const struct selection *selection, const struct row *waker)
{
    if (waker->function != NO_ID)
        return selection->functions.at[waker->function].name;
    if (gap_of(waker) == WAKER_TIMEOUT)
        return "timeout";
    return waker->name || gap_of(waker) != WAKER_OUTSIDE ? "[unknown]" : "outside";
}

static void put_waker(struct table *table, const struct row *waker)
{
    const struct row *wait = &table->offered.at[waker->parent];
    if (table->audience == FOR_JSON) {
        table_add_row(table, ROW_PART, NULL)->text = "wakers";
        table_put(table, "symbol", NULL, COLUMN_NAME)->text = waker_name(table->selection, waker);
        table_put(table, "thread", NULL, COLUMN_TEXT)->text = waker->name ?: "";
        table_put(table, "total_ns", NULL, COLUMN_DURATION)->number = waker->weight;
    } else if (table->audience == FOR_PEOPLE &&
               (waits_have_wakers(table->selection) || gap_of(waker) == WAKER_TIMEOUT) &&
               waker - wait <= WAKERS_SHOWN &&
               (waker == wait + 1 || waker->weight >= wait->weight / 100)) {
        put_waker_sentence(table, waker);
    }
}

static void put_wait(struct table *table, const struct row *row)
{
    const struct wait_row *wait = row->item;
    table_add_row(table, ROW_MAIN, row);
    table_put(table, "kind", "kind", COLUMN_TEXT, NUMBER_WIDTH)->text = wait_kind_name(wait->kind);
    *table_put(table, "symbol", "function", COLUMN_NAME) = (struct table_cell){
        .number = row->function, row->function == NO_ID ? "[any function]" : NULL};
    put_group(table, row->group);
    put_durations(table, &wait->durations);
    table_put(table, "idle", NULL, COLUMN_BOOL)->number = row->idle;
    if (table->audience != FOR_CSV) {
        table_put(table, "wakers", NULL, COLUMN_PARTS);
        table_put(table, "calls", NULL, COLUMN_PARTS);
        return;
    }
    bool woken = row < vec_last(&table->offered) && row[1].is_part && !row_is_call(row + 1);
    table_put(table, "waker", NULL, COLUMN_TEXT)->text =
        woken ? waker_name(table->selection, row + 1) : "";
    table_put(table, "waker_thread", NULL, COLUMN_TEXT)->text =
        woken && row[1].name ? row[1].name : "";
    wait_calls_put_largest(table, row);
}

void view_waits(struct table *table)
{
    const struct selection *selection = table->selection;
    table_begin(table, selection_split(selection), ORDER_WEIGHT, sizeof(struct wait_row));
    AUTO_FREE struct cell_waits *by_cell = must_calloc(selection->cells.len + 1, sizeof *by_cell);
    vec_each (wait, &selection->timed)
        add_wait(table, wait, &by_cell[wait->sum]);
    wait_calls_offer(table, by_cell);
    /* Idle threads may have waited far longer, and must not push the others out. */
    uint64_t wholes[2] = {0};
    vec_each (row, &table->offered) {
        durations_finish(&((struct wait_row *)row->item)->durations);
        wholes[row->idle] = sum_of(wholes[row->idle], row->is_part ? 0 : row->weight);
    }
    table->threshold = table_threshold(table, USUAL_THRESHOLD);
    vec_each (row, &table->offered)
        row->small = !row->is_part && percent_of(row->weight, wholes[row->idle]) < table->threshold;
    table_arrange(table);
    bool woken = false;
    vec_each (row, &table->offered) {
        if (!row_is_call(row))
            (row->is_part ? put_waker : put_wait)(table, row);
        else if (!row_is_call(row - 1))
            wait_calls_put(table, &table->offered.at[row->parent]);
        woken |= row->is_part && !row_is_call(row) && gap_of(row) != WAKER_TIMEOUT;
    }
    if (selection->by & BY_CPU || spec_given(&selection->specs.of[SPEC_CPU]))
        vec_push(&table->notes, "A thread that waits is on no CPU");
    if (woken && !waits_have_wakers(selection))
        vec_push(&table->notes,
                 "Who ended each wait was not recorded; oprec --wall records it "
                 "with perf events and CAP_SYS_ADMIN, which root has outside a container");
}
