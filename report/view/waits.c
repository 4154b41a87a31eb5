#include "report/view/waits.h"

#include "libsample/base/intern.h"

#include <sys/param.h>

enum {
    BUCKET_BITS = 6 /* each doubling of length has 64 buckets */
};

/* The waits of one of the loader's sums whose lengths are about the same. */
struct wait_bucket {
    uint32_t sum, number;
    uint64_t count, total, longest;
};

struct wake_total {
    uint32_t sum, thread, stack;
    bool unrecorded;
    uint64_t total;
};

struct wait_collector {
    struct timed_sink sink;
    /* Each thread's last wait, which further pieces may yet make longer. */
    VEC(struct loaded_sample) pending;
    VEC(struct wait_bucket) buckets;
    struct map bucket_of;
    VEC(struct wake_total) wakes;
    struct interner wake_keys;
};

static uint32_t bucket_number(uint64_t length)
{
    int shift = MAX(0, 63 - __builtin_clzll(length) - BUCKET_BITS);
    return (uint32_t)((uint64_t)shift << BUCKET_BITS) + (uint32_t)(length >> shift);
}

static void count_wait(struct wait_collector *all, struct loaded_sample *wait)
{
    if (!wait->length)
        return;
    uint32_t number = bucket_number(wait->length);
    uint32_t id =
        map_intern(&all->bucket_of, map_pair(wait->sum, number), (uint32_t)all->buckets.len);
    if (id == all->buckets.len)
        vec_push(&all->buckets, (struct wait_bucket){wait->sum, number});
    struct wait_bucket *bucket = &all->buckets.at[id];
    bucket->count++;
    bucket->total = sum_of(bucket->total, wait->length);
    bucket->longest = MAX(bucket->longest, wait->length);

    const uint32_t key[] = {wait->sum, wait->waker, wait->waker_stack, wait->estimated};
    id = intern(&all->wake_keys, key, sizeof key);
    if (id == all->wakes.len)
        vec_push(&all->wakes,
                 (struct wake_total){wait->sum, wait->waker, wait->waker_stack, wait->estimated});
    all->wakes.at[id].total = sum_of(all->wakes.at[id].total, wait->length);
    wait->length = 0;
}

static void put(struct timed_sink *sink, const struct loaded_sample *sample)
{
    struct wait_collector *all = CONTAINER_OF(sink, struct wait_collector, sink);
    if (!sample->length)
        return;
    vec_extend(&all->pending, (size_t)sample->thread + 1);
    struct loaded_sample *last = &all->pending.at[sample->thread];
    if (!sample->continued)
        count_wait(all, last);
    uint64_t length = sum_of(last->length, sample->length);
    *last = *sample;
    last->length = length;
}

static void destroy(struct timed_sink *sink)
{
    struct wait_collector *all = CONTAINER_OF(sink, struct wait_collector, sink);
    vec_free(&all->pending);
    vec_free(&all->buckets);
    map_free(&all->bucket_of);
    vec_free(&all->wakes);
    interner_free(&all->wake_keys);
    free(all);
}

struct timed_sink *wait_histograms(void)
{
    struct wait_collector *all = must_malloc(sizeof *all);
    *all = (struct wait_collector){{put, destroy}};
    return &all->sink;
}

/* The innermost function that is the user's own; or else the innermost outside the kernel; or else
 * the innermost. A wait's stack ends in its kind, which is no function. */
static uint32_t own_function(const struct selection *selection, uint32_t stack)
{
    uint32_t fallback = NO_ID;
    for (uint32_t at = stack; at != NO_ID; at = selection->stacks.at[at].parent) {
        const struct profile_frame *frame = selection_leaf(selection, at);
        uint32_t kind = selection->images.at[frame->image].is.kind;
        if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE || kind == IMAGE_TRUNCATED ||
            (kind == IMAGE_NAMES && *selection->functions.at[frame->function].name == '['))
            continue;
        if (!frame->foreign)
            return frame->function;
        fallback = fallback == NO_ID ? frame->function : fallback;
    }
    return fallback == NO_ID ? selection_leaf(selection, stack)->function : fallback;
}

/* The row for each of the loader's sums, or NO_ID. */
static uint32_t *add_rows(struct wait_table *table, const struct selection *selection)
{
    uint32_t *row_of = must_calloc(selection->cell_of.len + 1, sizeof *row_of);
    struct map by_key = {0};
    for (size_t sum = 0; sum < selection->cell_of.len; sum++) {
        uint32_t id = selection->cell_of.at[sum];
        const struct profile_cell *cell = id == NO_ID ? NULL : &selection->cells.at[id];
        int kind = cell ? selection_wait_kind(selection, cell->stack) : -1;
        row_of[sum] = NO_ID;
        if (kind < 0)
            continue;
        uint32_t function = own_function(selection, cell->stack);
        row_of[sum] =
            map_intern(&by_key, map_pair((uint32_t)kind, function), (uint32_t)table->rows.len);
        if (row_of[sum] == table->rows.len)
            vec_push(&table->rows, (struct wait_row){kind, function, .idle = true});
        table->rows.at[row_of[sum]].idle &= selection->contexts.at[cell->context].idle;
    }
    map_free(&by_key);
    return row_of;
}

static int by_row_and_length(const void *a, const void *b)
{
    const struct wait_bucket *first = a, *second = b;
    return COMPARE(first->sum, second->sum)
               ?: COMPARE(first->total / first->count, second->total / second->count);
}

static void add_durations(struct wait_table *table, const struct wait_collector *all,
                          const uint32_t *row_of)
{
    VEC(struct wait_bucket) sorted = {0}; /* with rows in place of sums */
    vec_each (bucket, &all->buckets) {
        if (row_of[bucket->sum] == NO_ID)
            continue;
        struct durations *durations = &table->rows.at[row_of[bucket->sum]].durations;
        durations->count += bucket->count;
        durations->total = sum_of(durations->total, bucket->total);
        durations->longest = MAX(durations->longest, bucket->longest);
        vec_push(&sorted, *bucket);
        vec_last(&sorted)->sum = row_of[bucket->sum];
    }
    vec_sort(&sorted, by_row_and_length);
    uint64_t before = 0;
    vec_each (bucket, &sorted) {
        struct durations *durations = &table->rows.at[bucket->sum].durations;
        before =
            bucket > sorted.at && bucket[-1].sum == bucket->sum ? before + bucket[-1].count : 0;
        if (before < percentile_rank(durations->count, 50))
            durations->median = bucket->total / bucket->count;
        if (before < percentile_rank(durations->count, 99))
            durations->p99 = bucket->total / bucket->count;
    }
    vec_free(&sorted);
}

/* A timer ends a sleep, and the scheduler a wait for a CPU, so those have no waker to be missed. */
static void add_wakers(struct wait_table *table, const struct selection *selection,
                       const struct wait_collector *all, const uint32_t *row_of)
{
    struct interner keys = {0}, names = {0};
    struct map positions = {0};
    vec_each (wake, &all->wakes) {
        struct wait_row *row =
            row_of[wake->sum] == NO_ID ? NULL : &table->rows.at[row_of[wake->sum]];
        if (!row || (wake->thread == NO_ID && row->kind != WAIT_LOCK && row->kind != WAIT_IO &&
                     row->kind != WAIT_POLL))
            continue;
        struct waker_row waker = {NO_ID, .unrecorded = wake->unrecorded && wake->thread == NO_ID};
        if (wake->thread != NO_ID)
            waker.thread = selection->threads.at[wake->thread].name;
        if (wake->thread != NO_ID && wake->stack != NO_ID)
            waker.function = own_function(selection, selection->waker_stacks.at[wake->stack]);
        const uint32_t key[] = {row_of[wake->sum], waker.function, waker.unrecorded,
                                waker.thread ? intern_string(&names, waker.thread) : NO_ID};
        uint32_t at =
            map_intern(&positions, intern(&keys, key, sizeof key), (uint32_t)row->wakers.len);
        if (at == row->wakers.len)
            vec_push(&row->wakers, waker);
        struct waker_row *known = &row->wakers.at[at];
        known->total = sum_of(known->total, wake->total);
    }
    map_free(&positions);
    interner_free(&keys);
    interner_free(&names);
}

static int by_waker_total(const void *a, const void *b)
{
    const struct waker_row *first = a, *second = b;
    return COMPARE(second->total, first->total) ?: COMPARE(first->function, second->function);
}

static int by_row_total(const void *a, const void *b)
{
    const struct wait_row *first = a, *second = b;
    return COMPARE(first->idle, second->idle) ?: COMPARE(second->durations.total, first->durations.total) ?: COMPARE(first->function, second->function) ?: COMPARE(first->kind, second->kind);
}

void wait_table_build(struct wait_table *table, const struct selection *selection,
                      const struct timed_sink *sink)
{
    struct wait_collector *all = CONTAINER_OF(sink, struct wait_collector, sink);
    vec_each (wait, &all->pending)
        count_wait(all, wait);
    *table = (struct wait_table){0};
    AUTO_FREE uint32_t *row_of = add_rows(table, selection);
    add_durations(table, all, row_of);
    add_wakers(table, selection, all, row_of);

    size_t kept = 0;
    vec_each (row, &table->rows) {
        vec_sort(&row->wakers, by_waker_total);
        table->total = sum_of(table->total, row->durations.total);
        table->idle_total = sum_of(table->idle_total, row->idle ? row->durations.total : 0);
        if (row->durations.count)
            table->rows.at[kept++] = *row;
    }
    table->rows.len = kept;
    vec_sort(&table->rows, by_row_total);
}

void wait_table_free(struct wait_table *table)
{
    vec_each (row, &table->rows)
        vec_free(&row->wakers);
    vec_free(&table->rows);
}

bool waits_have_wakers(const struct selection *selection)
{
    vec_each (run, &selection->runs)
        if (run->selected && !strcmp(pairs_get(&run->meta, "wakers"), "yes"))
            return true;
    return false;
}
