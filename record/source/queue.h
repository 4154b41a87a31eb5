/* Carries batches of timed events from the sources' threads to the converter. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"
#include "libsample/stream/stack_roots.h"

#include <pthread.h>

struct batch {
    struct buffer records; /* in the kernel's format, in any order */
    uint64_t watermark;    /* its producer has no more records stamped up to this time */
    uint64_t shed;         /* samples that were left out to save memory */
    uint64_t stack_copies; /* that the kernel made for these records */
    bool has_exec;
    bool was_full; /* a ring may have had no room for a record */
    bool can_wait; /* for another producer's batch to wake the converter */
    size_t producer;
};

/* Something that must see the kernel's records sooner than the converter does. While it is needed,
 * the rings are read every 2 ms, and the threads that read them call it with what is new. */
struct observer {
    void (*observe)(struct observer *observer, struct cursor records);
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    VEC(struct batch) batches; /* those from `next` on are still to be taken */
    VEC(uint64_t) watermarks;  /* of the last batch taken from each producer */
    size_t next, finished;
    _Atomic size_t bytes;
    struct observer *observer; /* or NULL; guarded by the lock */
    _Atomic bool observing;    /* set by the perf source while some waits get no full stack */
    _Atomic bool is_urgent;    /* set by the converter while it may have to read a process */
    struct stack_roots roots;  /* set by the converter */
};

/* How often each producer must put a batch, as the others' records wait for its watermark. */
static inline int queue_period_ms(const struct queue *queue)
{
    return queue->is_urgent ? 10 : 100;
}

/* Returns the number for its batches. Every producer is added before the first batch is taken. */
size_t queue_add_producer(struct queue *queue);
/* Takes the batch over, and leaves it empty. */
void queue_put(struct queue *queue, struct batch *batch, bool is_last);
/* Waits for a batch, whose watermark then holds for all producers. False after the last. */
bool queue_take(struct queue *queue, struct batch *batch);
void queue_free(struct queue *queue);
