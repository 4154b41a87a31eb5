#include "report/view/waits.h"

#include "libsample/base/intern.h"

#include <sys/param.h>

/* One wait, or several of about one length. */
struct row_wait {
    uint32_t row;
    uint64_t mean, count;
};

struct wait_table_builder {
    struct wait_table *table;
    const struct selection *selection;
    bool join_runnable;
    struct interner row_keys, waker_keys;
    VEC(uint32_t) waker_places; /* for each key, its place among its row's wakers */
    VEC(struct row_wait) waits;
};

static uint32_t find_row(struct wait_table_builder *builder, const struct profile_cell *cell)
{
    struct wait_table *table = builder->table;
    bool joined = builder->join_runnable && cell->wait == WAIT_RUNNABLE;
    const uint32_t key[] = {table->groups.of_context[cell->context], cell->wait,
                            joined ? NO_ID : cell->waiter};
    uint32_t id = intern(&builder->row_keys, key, sizeof key);
    if (id == table->rows.len)
        vec_push(&table->rows, (struct wait_row){key[0], key[1], key[2], .idle = true});
    table->rows.at[id].idle &= builder->selection->contexts.at[cell->context].idle;
    return id;
}

/* A timer ends a sleep, and the scheduler a wait for a CPU, so those have no waker to be missed. */
static void add_waker(struct wait_table_builder *builder, uint32_t id, const struct timed *wait)
{
    struct wait_row *row = &builder->table->rows.at[id];
    const struct waker *waker = &builder->selection->wakers.at[wait->waker];
    if (waker->thread == NO_ID && row->kind != WAIT_LOCK && row->kind != WAIT_IO &&
        row->kind != WAIT_POLL)
        return;
    /* Threads of one name are one waker. */
    const char *thread =
        waker->thread == NO_ID ? NULL : builder->selection->threads.at[waker->thread].name;
    const uint64_t key[] = {map_pair(id, waker->function), (uintptr_t)thread, waker->unrecorded};
    uint32_t known = intern(&builder->waker_keys, key, sizeof key);
    if (known == builder->waker_places.len) {
        vec_push(&builder->waker_places, (uint32_t)row->wakers.len);
        vec_push(&row->wakers, (struct waker_row){waker->function, thread, waker->unrecorded});
    }
    uint64_t *total = &row->wakers.at[builder->waker_places.at[known]].total;
    *total = sum_of(*total, wait->amount.weight);
}

static void add_wait(struct wait_table_builder *builder, const struct timed *wait)
{
    uint32_t id = find_row(builder, &builder->selection->cells.at[wait->sum]);
    struct durations *durations = &builder->table->rows.at[id].durations;
    durations->count += wait->waits;
    durations->total = sum_of(durations->total, wait->amount.weight);
    durations->longest = MAX(durations->longest, wait->longest);
    vec_push(&builder->waits,
             (struct row_wait){id, wait->amount.weight / wait->waits, wait->waits});
    add_waker(builder, id, wait);
}

static int by_row_and_length(const void *a, const void *b)
{
    const struct row_wait *first = a, *second = b;
    return COMPARE(first->row, second->row) ?: COMPARE(first->mean, second->mean);
}

static void add_percentiles(struct wait_table_builder *builder)
{
    vec_sort(&builder->waits, by_row_and_length);
    uint64_t before = 0;
    vec_each (wait, &builder->waits) {
        struct durations *durations = &builder->table->rows.at[wait->row].durations;
        before =
            wait > builder->waits.at && wait[-1].row == wait->row ? before + wait[-1].count : 0;
        if (before < percentile_rank(durations->count, 50))
            durations->median = wait->mean;
        if (before < percentile_rank(durations->count, 99))
            durations->p99 = wait->mean;
    }
}

static int by_waker_total(const void *a, const void *b)
{
    const struct waker_row *first = a, *second = b;
    return COMPARE(second->total, first->total) ?: COMPARE(first->function, second->function);
}

static int by_row_total(const void *a, const void *b)
{
    const struct wait_row *first = a, *second = b;
    return COMPARE(first->idle, second->idle) ?: COMPARE(second->durations.total, first->durations.total) ?: COMPARE(first->function, second->function) ?: COMPARE(first->kind, second->kind) ?: COMPARE(first->group, second->group);
}

void wait_table_build(struct wait_table *table, const struct selection *selection,
                      bool join_runnable)
{
    *table = (struct wait_table){0};
    groups_build(&table->groups, selection, selection->by);
    struct wait_table_builder builder = {table, selection, join_runnable};
    vec_each (wait, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[wait->sum];
        if (wait->longest &&
            selection->events.at[selection->contexts.at[cell->context].event].is_wall)
            add_wait(&builder, wait);
    }
    add_percentiles(&builder);
    vec_each (row, &table->rows) {
        vec_sort(&row->wakers, by_waker_total);
        table->total = sum_of(table->total, row->durations.total);
        table->idle_total = sum_of(table->idle_total, row->idle ? row->durations.total : 0);
    }
    vec_sort(&table->rows, by_row_total);
    interner_free(&builder.row_keys);
    interner_free(&builder.waker_keys);
    vec_free(&builder.waker_places);
    vec_free(&builder.waits);
}

void wait_table_free(struct wait_table *table)
{
    vec_each (row, &table->rows)
        vec_free(&row->wakers);
    vec_free(&table->rows);
    groups_free(&table->groups);
}

bool waits_have_wakers(const struct selection *selection)
{
    vec_each (run, &selection->runs)
        if (run->selected && !strcmp(pairs_get(&run->meta, "wakers"), "yes"))
            return true;
    return false;
}
