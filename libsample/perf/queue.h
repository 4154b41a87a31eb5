/* The source of events for perf rings and perf.data. It holds the kernel's records as they arrive,
 * and merges them by time, stably and without copying them. */
#pragma once

#include "libsample/base/buffer.h"

struct perf_event_attr;
struct perf_queue;

enum perf_queue_flag {
    PERF_QUEUE_LIVE = 1, /* from oprec's rings, which cut each stack copy to its valid part */
    PERF_QUEUE_SWAP = 2, /* the records are in the other byte order */
};

struct perf_queue *perf_queue_new(unsigned flags);
struct event_source *perf_queue_source(struct perf_queue *queue);
void perf_queue_free(struct perf_queue *queue);

/* Declares one perf_event_attr, in this machine's byte order, whose samples are of the event row
 * `event` (NO_ID: it has none). Returns its number. */
uint32_t perf_queue_add_attr(struct perf_queue *queue, const struct perf_event_attr *attr,
                             uint32_t event);
/* The same for the tracepoint sched_waking, with raw data that have the woken tid at this offset.
 */
uint32_t perf_queue_add_waking(struct perf_queue *queue, const struct perf_event_attr *attr,
                               uint32_t pid_offset);
/* Records that carry this id belong to that attr. A queue with one attr needs no ids. */
void perf_queue_add_id(struct perf_queue *queue, uint64_t id, uint32_t attr);
/* Takes over whole records, back to back, and leaves the buffer empty. */
void perf_queue_push(struct perf_queue *queue, struct buffer *records);
/* Call when every ring has been read once more. Returns the latest time of the round before: no
 * earlier record can still come. */
uint64_t perf_queue_round(struct perf_queue *queue);
