/* --waits: where threads waited, and who ended it. */
#include "report/view/waits.h"

#include "libsample/format/waits.h"
#include "report/view/tables/columns.h"

enum {
    WAKERS_SHOWN = 3
};

#define USUAL_THRESHOLD 0.1

static void put_waker_sentence(struct table *table, const struct waker_row *waker)
{
    table_add_row(table, ROW_REMARK, NULL)->function = waker->function;
    table_put(table, NULL, "total", COLUMN_DURATION)->number = waker->total;
    struct table_cell *cell = table_put(table, NULL, "function", COLUMN_NAME);
    bool named = waker->function != NO_ID;
    *cell = (struct table_cell){.number = waker->function, named ? NULL : "", "ended by "};
    if (waker->thread)
        cell->after = table_printf(table, "%sthread %s", named ? " in " : "", waker->thread);
    else
        cell->before = waker->unrecorded ? "ended while switches were too frequent to follow"
                                         : "ended from outside";
}

static const char *waker_name(const struct selection *selection, const struct waker_row *waker)
{
    if (waker->function != NO_ID)
        return selection->functions.at[waker->function].name;
    return waker->thread || waker->unrecorded || !waits_have_wakers(selection) ? "[unknown]"
                                                                               : "outside";
}

static void put_wakers(struct table *table, const struct wait_row *wait)
{
    const struct selection *selection = table->selection;
    const struct waker_row *first = wait->wakers.len ? wait->wakers.at : NULL;
    if (table->audience == FOR_CSV) {
        table_put(table, "waker", NULL, COLUMN_TEXT)->text =
            first ? waker_name(selection, first) : "";
        table_put(table, "waker_thread", NULL, COLUMN_TEXT)->text =
            first && first->thread ? first->thread : "";
        return;
    }
    table_put(table, "wakers", NULL, COLUMN_PARTS);
    vec_each (waker, &wait->wakers) {
        if (table->audience == FOR_JSON) {
            table_add_row(table, ROW_PART, NULL)->text = "wakers";
            table_put(table, "symbol", NULL, COLUMN_NAME)->text = waker_name(selection, waker);
            table_put(table, "thread", NULL, COLUMN_TEXT)->text = waker->thread ?: "";
            table_put(table, "total_ns", NULL, COLUMN_DURATION)->number = waker->total;
        } else if (waits_have_wakers(selection) && waker - first < WAKERS_SHOWN &&
                   (waker == first || waker->total >= wait->durations.total / 100)) {
            put_waker_sentence(table, waker);
        }
    }
}

static void put_wait(struct table *table, const struct groups *groups, const struct row *row)
{
    const struct wait_row *wait = row->item;
    table_add_row(table, ROW_MAIN, row);
    table_put(table, "kind", "kind", COLUMN_TEXT, NUMBER_WIDTH)->text = wait_kind_name(wait->kind);
    *table_put(table, "symbol", "function", COLUMN_NAME) = (struct table_cell){
        .number = row->function, row->function == NO_ID ? "[any function]" : NULL};
    put_group(table, groups, row->group);
    put_durations(table, &wait->durations);
    table_put(table, "idle", NULL, COLUMN_BOOL)->number = wait->idle;
    put_wakers(table, wait);
}

void view_waits(struct table *table)
{
    const struct selection *selection = table->selection;
    AUTO(wait_table_free) struct wait_table waits;
    wait_table_build(&waits, selection, table->audience == FOR_PEOPLE);
    table->threshold = table_threshold(table, USUAL_THRESHOLD);
    vec_each (wait, &waits.rows) {
        struct row *row = table_offer(table, wait);
        row_set_function(row, selection, wait->function);
        row->group = wait->group;
        row->idle = wait->idle && selection->has_idle;
        row->weight = wait->durations.total;
        /* Idle threads may have waited far longer, and must not push the others out. */
        uint64_t whole = wait->idle ? waits.idle_total : waits.total - waits.idle_total;
        row->small = percent_of(row->weight, whole) < table->threshold;
    }
    static const struct wait_row blank;
    table_arrange(table, &blank);
    bool woken = false;
    vec_each (row, &table->offered) {
        put_wait(table, &waits.groups, row);
        woken |= ((const struct wait_row *)row->item)->wakers.len > 0;
    }
    if (woken && !waits_have_wakers(selection))
        vec_push(&table->notes, "Who ended each wait was not recorded; oprec --wall records it "
                                "with CAP_SYS_ADMIN, which root has outside a container");
}
