/* Carries timed events from any thread to the converter. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/stream/source.h"

#include <pthread.h>

struct queue {
    bool is_read; /* if not, as when counting, events are dropped */
    pthread_mutex_t lock;
    struct buffer packed;
    _Atomic size_t bytes; /* that wait in it */
};

/* Copies an event, as event_pack does. Until it has put the event, its source must keep the
 * watermark below the event's time. */
void queue_put(struct queue *queue, const struct timed_event *event);
/* Puts an event that is stamped with the present time. That needs no care for the watermark. */
void queue_post(struct queue *queue, struct timed_event *event);
/* Posts a warning, and takes its text over. */
void queue_warn(struct queue *queue, char *text);
/* Exchanges the packed events for an empty buffer. */
void queue_take(struct queue *queue, struct buffer *empty);
