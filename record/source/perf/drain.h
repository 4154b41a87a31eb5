/* The threads that empty the rings into the queue, and do nothing else. */
#pragma once

#include "record/source/perf/ring.h"

/* Context switches a second of running on one CPU, from which a stack copy for each slows the
 * target much. */
#define FREQUENT_SWITCHES 25000

/* One thread, and its share of the rings. */
struct ring_reader {
    struct drain *drain;
    pthread_t thread;
    size_t producer;              /* its number in the queue */
    _Atomic uint64_t switch_rate; /* context switches a second on its busiest CPU, lately */
    VEC(struct ring) new_rings;   /* guarded by the queue's lock */
};

struct drain {
    struct queue *queue;
    size_t stack_size; /* of the copies in the samples */
    int stop_fd;
    VEC(struct ring_reader) readers;
    size_t started, rings;
};

MUST_CHECK bool drain_start(struct drain *drain, struct queue *queue, size_t stack_size,
                            size_t threads, struct error *error);
/* The ring stays the caller's, and must outlive the threads. */
void drain_add_ring(struct drain *drain, const struct ring *ring);
/* Empties the rings a last time and ends the threads. Harmless if there are none. */
void drain_stop(struct drain *drain);
