/* The one loop of oprec's threads: wait for a descriptor or a timer, and then take a step. */
#pragma once

#include "libsample/base/vec.h"
#include "record/target/process.h"

#include <pthread.h>
#include <stdatomic.h>

struct worker;

struct worker_job {
    const char *name; /* of the threads */
    void (*step)(struct worker *worker, void *context);
    void *context;
    size_t extra_threads; /* with any, steps may overlap */
    bool runs_ahead;      /* of the load that we measure, if we may */
};

/* All zeros is closed. */
struct worker {
    struct worker_job job;
    bool is_open;
    int events, timer; /* an epoll descriptor, and a timerfd */
    atomic_bool stopping;
    VEC(pthread_t) threads;
};

MUST_CHECK bool worker_open(struct worker *worker, struct error *error);
/* Each time that the descriptor becomes readable, one of the threads takes a step. */
void worker_watch(struct worker *worker, int fd);
/* The same for the next time only. */
void worker_watch_once(struct worker *worker, int fd);
/* Asks for a step after `wait` ns, in place of any that was asked for before. */
void worker_schedule(struct worker *worker, uint64_t wait);
/* Starts the threads, and one takes a step at once. */
MUST_CHECK bool worker_start(struct worker *worker, struct worker_job job, struct error *error);
/* Waits for the steps under way, and ends the threads. Harmless if there are none. */
void worker_stop(struct worker *worker);
void worker_close(struct worker *worker);
