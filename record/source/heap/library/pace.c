/* Chooses the blocks to sample.
 *
 * A thread's allocated bytes are cut into windows of one interval, and a random byte of each is
 * picked. The block with that byte stands for the window. That is fair, and errs less than picks
 * that are wholly random. A block that is as large as the interval stands for itself.
 *
 * The interval grows with the live heap, and while sampling costs more than its share of the time.
 * Most of that cost is usually for blocks that are soon freed, and it should not blur the sites
 * that keep theirs. So samples are thinned out, and their weights raised to match: first at sites
 * whose blocks are freed at once, and then at those that free about as much as they take. */
#include "libsample/base/map.h"
#include "record/source/heap/library/private.h"

#include <sys/param.h>
#include <time.h>

enum {
    LIVE_SAMPLES = 1 << 13, /* the interval is at most the live heap over this, if it can be */
    LONGEST_INTERVAL = HEAP_LARGE, /* so larger blocks are always sampled */
    IDLE_INTERVAL = 1 << 16,       /* between looks at whether samples are wanted */
    HEAVIEST_FLEETING = 2 << 20,   /* no thinning takes a weight past this */
    FLEETING_STREAK = 16,
    HIGH_TURNOVER = 32,
    NOTABLE_HEAP = 4 << 20,
    FEW_SAMPLES = 1 << 10,

    /* All of a run's threads share two accounts of what sampling has cost, in ns, and pay into them
     * from their CPU time. The thinning doubles as the debt for sites that free grows, and the
     * interval as that for all else does. */
    SHARE = 80,
    COARSE_SHARE = 20,
    PAYMENT_GAP = 4000000,
    FLEETING_DEBT = 4000000,
    TURNOVER_DEBT = 7000000,
    LENGTHENING_DEBT = 10000000,
    DOUBLING = 500000,
    LARGEST_DEBT = LENGTHENING_DEBT + 10 * DOUBLING,
    PICK_COST = 60,
    FREE_COST = 250,
    LONGEST_CALL = 2000,
    LONGEST_COST = 50000, /* any more is taken for a preemption */
};

struct pace {
    uint64_t random;
    uint64_t interval;          /* of the present window */
    uint64_t to_pick;           /* bytes from the end of the allowance to the window's pick */
    uint64_t to_end;            /* and from the pick to the end of the window */
    uint64_t unpaid;            /* the cost of picks since the last sample */
    uint64_t paid_at, paid_for; /* the time of its last payment, and its CPU time then */
    uint64_t debts[DEBTS];      /* as it last saw them */
    uint32_t pid;
};

/* Blocks count as being of one site if they have one caller, depth of the stack and rough size, and
 * one place in Python's code. */
struct site_habit {
    uint16_t last;     /* a hash of its last sample's address, or 0 once that is freed */
    uint16_t streak;   /* how many samples in a row were freed before the next */
    uint16_t turnover; /* each free adds 2 and each sample takes 1, within limits */
};

THREAD_LOCAL uint64_t heap_allowance;
THREAD_LOCAL unsigned sample_system_calls;
static THREAD_LOCAL struct pace pace;
static volatile struct site_habit habits[SITES]; /* a race only costs some accuracy */

/* `limit` is a power of 2. */
static uint64_t random_below(uint64_t limit)
{
    return map_hash(pace.random += 0x9e3779b97f4a7c15U) & (limit - 1);
}

static unsigned magnitude_of(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value | 1);
}

static uint16_t tag_of(const void *block)
{
    return (uint16_t)((uintptr_t)block >> 3) ?: 1;
}

static unsigned doublings_from(enum heap_debt debt, uint64_t least)
{
    return pace.debts[debt] > least ? (unsigned)((pace.debts[debt] - least) / DOUBLING) : 0;
}

/* Begins a window, and returns the distance to its pick. */
static uint64_t open_window(void)
{
    uint64_t least = MAX(live_bytes() / LIVE_SAMPLES, HEAP_FIRST_INTERVAL);
    unsigned doublings = doublings_from(DEBT_OF_INTERVAL, LENGTHENING_DEBT);
    pace.interval = MIN(UINT64_C(1) << (magnitude_of(least) + doublings), LONGEST_INTERVAL);
    uint64_t distance = random_below(pace.interval);
    pace.to_end = pace.interval - distance;
    return distance;
}

/* Moves over a block, and returns its weight, or 0. `distance` is that to the next pick. */
static uint64_t weigh(size_t size, uint64_t *distance)
{
    if (size >= pace.interval)
        return size;
    uint64_t weight = 0;
    while (*distance < size) {
        weight += pace.interval;
        *distance += pace.to_end;
        *distance += open_window();
    }
    *distance -= size;
    return weight;
}

/* The thread's CPU time since its last payment. In a sandbox, elapsed time has to do. */
static uint64_t time_run(uint64_t now)
{
    struct timespec used = {0};
    uint64_t elapsed = now - pace.paid_at, before = pace.paid_for;
    pace.paid_at = now;
    if (heap_shared->is_sandboxed || RAW_CALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&used))
        return elapsed;
    pace.paid_for = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
    return MIN(pace.paid_for - before, elapsed);
}

/* A heap of some size is worth more time, if it would have too few samples otherwise. */
static uint64_t share(void)
{
    uint64_t live = live_bytes();
    return live >= NOTABLE_HEAP && live / FEW_SAMPLES < pace.interval ? COARSE_SHARE : SHARE;
}

static void settle(enum heap_debt account, uint64_t cost, uint64_t payment)
{
    uint64_t debt = atomic_load_explicit(&heap_shared->debts[account], memory_order_relaxed);
    debt = MIN(debt + cost, LARGEST_DEBT);
    pace.debts[account] = debt - MIN(debt, payment);
    atomic_store_explicit(&heap_shared->debts[account], pace.debts[account], memory_order_relaxed);
}

static void pay(uint64_t began, bool is_freed)
{
    uint64_t longest = LONGEST_COST + (uint64_t)sample_system_calls * LONGEST_CALL;
    uint64_t now = time_now(), cost = MIN(now - began, longest) + FREE_COST;
    if (atomic_load_explicit(&heap_shared->is_behind, memory_order_relaxed))
        cost = longest;
    uint64_t payment = now - pace.paid_at < PAYMENT_GAP ? 0 : time_run(now);
    settle(DEBT_OF_FREED, is_freed ? cost : 0, payment / SHARE);
    settle(DEBT_OF_INTERVAL, (is_freed ? 0 : cost) + pace.unpaid, payment / share());
    pace.unpaid = sample_system_calls = 0;
}

/* As a power of 2. */
static unsigned thinning_of(uint64_t weight, uint64_t from_debt, uint64_t heaviest)
{
    return MIN(doublings_from(DEBT_OF_FREED, from_debt), magnitude_of(heaviest / weight));
}

static void consider(void *block, size_t size, uint64_t weight, const struct heap_caller *caller)
{
    unsigned site = map_hash(caller->pc ^ python_place(caller) ^ caller->sp << 20 ^
                             (uint64_t)magnitude_of(size) << 58) %
                    SITES;
    volatile struct site_habit *habit = &habits[site];
    bool is_large = size >= LONGEST_INTERVAL;
    bool is_fleeting = !habit->last && habit->streak >= FLEETING_STREAK;
    bool turns_over = habit->turnover >= HIGH_TURNOVER;
    unsigned thinning = is_large      ? 0
                        : is_fleeting ? thinning_of(weight, FLEETING_DEBT, HEAVIEST_FLEETING)
                        : turns_over  ? thinning_of(weight, TURNOVER_DEBT, LONGEST_INTERVAL)
                                      : 0;
    if (is_large ? is_fleeting && repeats_absorb(site, block, size) : random_below(1U << thinning))
        return;
    habit->streak = habit->last ? 0 : (uint16_t)MIN(habit->streak + 1, FLEETING_STREAK);
    habit->last = tag_of(block);
    habit->turnover = (uint16_t)MAX(habit->turnover - 1, 0);

    struct heap_message message = heap_message(HEAP_BLOCK);
    message.address = (uintptr_t)block;
    message.size = size;
    message.weight = weight << thinning;
    message.is_thinned = is_fleeting && thinning > 0;
    struct live_sample sample = {block, site, magnitude_of(message.weight)};
    if (is_large)
        message.weight += repeats_note_sample(site, block, size, message.time);
    if (!live_add(sample))
        heap_shared->dropped++;
    else if (!sample_send(&message, caller))
        live_remove(block, &sample);
    pay(message.time, is_fleeting || turns_over);
    /* Fewer samples are better than samples without stacks, but only for as long as that lasts. */
    size_t half = HEAP_GROUPS * 64 / 2, used = message.length ? message.chunk : 2 * half;
    if (used > half)
        pace.debts[DEBT_OF_INTERVAL] = MAX(pace.debts[DEBT_OF_INTERVAL],
                                           LENGTHENING_DEBT + 12 * (used - half) * DOUBLING / half);
}

void pace_note_free(struct live_sample sample)
{
    volatile struct site_habit *habit = &habits[sample.site];
    habit->turnover = (uint16_t)MIN(habit->turnover + 2, 2 * HIGH_TURNOVER);
    if (habit->last == tag_of(sample.block))
        habit->last = 0;
}

void heap_charge(unsigned cost)
{
    pace.unpaid += cost;
}

void *heap_count(void *block, size_t size, const struct heap_caller *caller)
{
    if (!block || heap_is_inside())
        return block;
    if (!is_sampling()) {
        pace.pid = 0;
        heap_allowance = heap_shared ? IDLE_INTERVAL : 0;
        return block;
    }
    uint64_t distance = heap_enter() + pace.to_pick;
    if (pace.pid != own_pid()) {
        uint64_t now = time_now();
        pace = (struct pace){.pid = own_pid(), .random = map_hash(now) + own_tid(), .paid_at = now};
        distance = open_window();
    }
    uint64_t weight = weigh(size, &distance);
    heap_charge(PICK_COST);
    if (weight)
        consider(block, size, weight, caller);
    uint64_t allowance = MIN(distance, pace.interval - 1);
    pace.to_pick = distance - allowance;
    heap_leave(allowance);
    return block;
}
