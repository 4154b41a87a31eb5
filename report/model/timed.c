#include "report/model/timed.h"

enum {
    FIRST_STEP_NS = 125000,
    FEWEST_STEPS = 64,
    BUCKET_BITS = 6, /* each doubling of a wait's length has 64 buckets */
};

static uint64_t bucket_of(uint64_t length)
{
    int shift = MAX(0, 63 - __builtin_clzll(length | 1) - BUCKET_BITS);
    return ((uint64_t)shift << BUCKET_BITS) + (length >> shift);
}

static uint64_t end_of(const struct timed *entry)
{
    return sum_of(entry->time, entry->length ?: 1);
}

static uint64_t step_of(const struct timed_store *store, uint64_t time)
{
    return sum_of(time, store->phase) / store->step_ns;
}

static void merge(struct timed *into, const struct timed *more)
{
    uint64_t end = MAX(end_of(into), end_of(more));
    into->time = MIN(into->time, more->time);
    into->length = end - into->time;
    amount_add(&into->amount, more->amount);
    into->waits += more->waits;
    into->longest = MAX(into->longest, more->longest);
    into->span = into->span == more->span ? into->span : SEVERAL_SPANS;
}

/* The map goes by a hash of what is alike. Where two hashes collide, the entries stay apart. */
static void insert(struct timed_store *store, struct timed entry)
{
    uint64_t step = store->step_ns ? step_of(store, entry.time) : 0;
    if (store->step_ns && step == step_of(store, end_of(&entry) - 1)) {
        uint64_t bucket = bucket_of(entry.longest);
        uint64_t key = map_hash(map_hash(map_pair(entry.sum, entry.waker)) + bucket) + step;
        uint32_t id = map_intern(&store->by_step, key, (uint32_t)store->all.len);
        struct timed *like = id < store->all.len ? &store->all.at[id] : NULL;
        if (like && like->sum == entry.sum && like->waker == entry.waker &&
            bucket_of(like->longest) == bucket && step_of(store, like->time) == step) {
            merge(like, &entry);
            return;
        }
    }
    vec_push(&store->all, entry);
}

/* Past the fewest steps it is distinct stacks that fill the store, and wider steps would gain
 * little. But waits are also told apart by length, and for them the steps widen to the end. */
static bool is_too_fine(const struct timed_store *store)
{
    uint64_t first = UINT64_MAX, last = 0, waits = 0;
    vec_each (entry, &store->all) {
        first = MIN(first, entry->time);
        last = MAX(last, entry->time);
        waits += entry->waits > 0;
    }
    uint64_t steps = store->step_ns ? (last - first) / store->step_ns : UINT64_MAX;
    return store->all.len > store->most / 2 &&
           steps / 2 >= (waits > store->most / 2 ? 1 : FEWEST_STEPS);
}

/* Doubles the step until half of the room is free again. */
static void widen(struct timed_store *store)
{
    while (is_too_fine(store)) {
        size_t count = store->all.len;
        store->step_ns = store->step_ns ? 2 * store->step_ns : FIRST_STEP_NS;
        store->all.len = 0;
        map_clear(&store->by_step);
        for (size_t i = 0; i < count; i++)
            insert(store, store->all.at[i]);
    }
    store->due = 2 * store->all.len;
}

void timed_add(struct timed_store *store, const struct timed *entry)
{
    insert(store, *entry);
    if (store->most && store->all.len > MAX(store->most, store->due))
        widen(store);
}

void timed_clear(struct timed_store *store)
{
    vec_free(&store->all);
    map_free(&store->by_step);
    store->step_ns = store->most ? 0 : store->step_ns;
    store->due = 0;
}

static uint64_t part_of(uint64_t whole, uint64_t part, uint64_t length)
{
    return (uint64_t)(((unsigned __int128)whole * part + length / 2) / length);
}

bool timed_clip(struct timed *entry, struct time_range range)
{
    uint64_t from = MAX(entry->time, range.from), to = MIN(end_of(entry), range.to);
    if (from >= to)
        return false;
    if (to - from >= entry->length)
        return true;
    entry->amount = (struct amount){part_of(entry->amount.samples, to - from, entry->length) ?: 1,
                                    part_of(entry->amount.weight, to - from, entry->length)};
    if (entry->waits)
        entry->waits = (uint32_t)part_of(entry->waits, to - from, entry->length) ?: 1;
    entry->longest = MIN(entry->longest, entry->amount.weight);
    entry->time = from;
    entry->length = to - from;
    return true;
}
