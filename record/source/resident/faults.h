/* The target's page faults, with its forks, execs and exits, in order of time. They have rings of
 * their own, so that a burst of them costs no samples of CPU time. */
#pragma once

#include "libsample/stream/merge.h"
#include "record/source/perf/reader.h"
#include "record/source/perf/samplers.h"

struct faults {
    struct setup setup;
    struct samplers samplers;
    struct reader_context context;
    VEC(struct ring_reader) readers;
    struct merge merge;
    uint64_t announced_lost;
    uint64_t counted_from, small_faults; /* since then */
    uint64_t backlog;                    /* of small faults, were they let out at a steady rate */
    uint64_t last_huge;                  /* the time of the last fault of a huge page */
    uint64_t next_switch;                /* before this, no switch is made that could wait */
};

/* Opens the events, whose samples name this row. Free it whether or not this succeeds. */
MUST_CHECK bool faults_open(struct faults *faults, struct source_set *sources, uint32_t event,
                            struct error *error);
/* Finds the records that have come since the last call. */
void faults_gather(struct faults *faults);
/* Gives the next of them. Its pointers last until the next call. A sample with a stack comes ahead
 * of the fault's record, a sample whose event is NO_ID and whose weight is a count of faults. */
bool faults_take(struct faults *faults, struct timed_event *event);
/* A record adds a third to the cost of a fault, so in a flood only some get one, if `may_thin`.
 *
 * The kernel takes dozens of faults to notice that they have become rare, which is most of a heap
 * of huge pages. So while there are such, and few others, every fault gets a stack. */
void faults_adapt(struct faults *faults, uint64_t now, bool may_thin);
/* How many records of the second kind have been lost so far. */
uint64_t faults_lost(const struct faults *faults);
void faults_free(struct faults *faults);
