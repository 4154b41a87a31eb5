/* Looks after all of a run's rings in each of the converter's passes. It finds their new records,
 * acts on those that cannot wait for their turn, and relieves a ring that is filling up. */
#pragma once

#include "record/source/perf/execs.h"
#include "record/source/perf/reader.h"
#include "record/source/source.h"

enum {
    /* Context switches a second of running on one CPU, from which a stack copy for each slows the
     * target much. */
    FREQUENT_SWITCHES = 25000,
    FEWER_SWITCHES = FREQUENT_SWITCHES / 2, /* from which each gets a stack again */
    /* Each wake-up interrupts the target, so the side band wakes the converter only after this many
     * bytes. An exec writes more, with its name and the mappings of its program and the vDSO. */
    WAKE_BYTES = 256,
    WAKE_FRACTION = 8, /* a ring of samples wakes the converter each time that it fills by 1/8 */
};

struct drained_ring {
    struct ring_reader reader;
    struct drained_ring *next;
    /* The reader's lock guards these. They count the target's switches off this CPU, and its time
     * on it, since `counted_from`. */
    uint64_t counted_from, switches, running, switched_in;
    _Atomic uint64_t switch_rate;
    uint64_t gaps, whole_until; /* of the side band: no record up to that time is missing */
};

struct drain {
    struct source_set *sources;
    struct reader_context context;
    _Atomic(struct drained_ring *) rings; /* a list that only grows */
    _Atomic size_t ring_count;
    int doorbell; /* an epoll descriptor for the rings of tasks and mappings */
    struct execs execs;
    atomic_bool is_sparse; /* only some waits get a stack from the kernel */
};

/* The context is the caller's to fill in. */
void drain_init(struct drain *drain, struct source_set *sources);
/* The ring stays the caller's. Passes may be under way. */
void drain_add_ring(struct drain *drain, struct ring ring, bool is_side_band);
void drain_collect(struct drain *drain, struct pass *pass);
void drain_feed(struct drain *drain, struct merge *merge);
/* Context switches a second on the busiest CPU, lately. */
uint64_t drain_switch_rate(const struct drain *drain);
void drain_read_totals(struct drain *drain, struct source_totals *totals);
void drain_free(struct drain *drain);
