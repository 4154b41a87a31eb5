/* Gives one ring's records to the stream. They are decoded where they lie, and a sample's stack is
 * lent to the unwinder there. Only when the converter falls behind does another thread move them to
 * a backlog, so that the kernel has room again. */
#pragma once

#include "libsample/perf/decode.h"
#include "record/source/perf/ring.h"

#include <pthread.h>

struct merge;

/* What all of a run's readers share. */
struct reader_context {
    size_t stack_size;      /* of the copies in the samples, or 0 */
    size_t after_stack;     /* bytes of each sample that follow its stack copy, and are needed */
    _Atomic size_t backlog; /* bytes, over all rings */
    /* These are for the thread that converts. */
    struct decoder decoder;
    struct buffer record; /* the one at hand, if it had to be copied */
    struct feed_loan loan;
    struct ring_reader *lent; /* a list of those whose locks the loan holds */
};

struct ring_reader {
    struct event_feed feed;
    struct reader_context *context;
    struct ring ring;
    bool is_side_band; /* it has the records of tasks and mappings, and no samples */

    /* These are for the thread that converts. */
    bool is_merging, is_lent;
    struct ring_reader *next_lent;
    uint64_t next_time;
    struct buffer taken; /* an earlier backlog, which is used up to `taken_used` */
    size_t taken_used;

    pthread_mutex_t lock; /* guards the rest; a loan holds it */
    uint64_t head, tail;  /* the ring's records between these may be converted or moved */
    struct buffer backlog;
    uint64_t times_full; /* at which the ring may have had no room for a record */
    uint64_t stack_copies;
};

/* What to leave out of a backlog. Forks, execs and mappings are always kept. */
enum shedding {
    SHED_NOTHING,
    SHED_STACKS,
    SHED_SAMPLES
};

void ring_reader_init(struct ring_reader *reader, struct reader_context *context, struct ring ring,
                      bool is_side_band);
void ring_reader_free(struct ring_reader *reader);
/* Adds the reader to the merge, if it has records and is not there yet. */
void ring_reader_feed(struct ring_reader *reader, struct merge *merge);

/* Call these with the lock held. */
/* Moves the records up to `head` to the backlog, with only the valid part of each stack copy.
 * Returns how many samples were left out. */
uint64_t ring_reader_spill(struct ring_reader *reader, enum shedding shedding);
bool ring_reader_was_full(struct ring_reader *reader);
/* Whether the ring has room for any record after this position. */
bool ring_reader_has_room(const struct ring_reader *reader, uint64_t position);
/* The time of the record at this position. */
uint64_t ring_reader_time(const struct ring_reader *reader, uint64_t position);
