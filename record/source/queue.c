#include "record/source/queue.h"

#include "libsample/base/clock.h"
#include "libsample/stream/packed.h"

static void add(struct queue *queue, const struct timed_event *event)
{
    if (queue->is_read)
        event_pack(&queue->packed, event);
    queue->bytes = queue->packed.len;
}

void queue_put(struct queue *queue, const struct timed_event *event)
{
    pthread_mutex_lock(&queue->lock);
    add(queue, event);
    pthread_mutex_unlock(&queue->lock);
}

void queue_post(struct queue *queue, struct timed_event *event)
{
    /* The event is stamped under the lock, so that the converter cannot pass its time unawares. */
    pthread_mutex_lock(&queue->lock);
    event->time = clock_now();
    add(queue, event);
    pthread_mutex_unlock(&queue->lock);
}

void queue_warn(struct queue *queue, char *text)
{
    queue_post(queue, &(struct timed_event){.type = TIMED_WARNING, .warning = text});
    free(text);
}

void queue_take(struct queue *queue, struct buffer *empty)
{
    pthread_mutex_lock(&queue->lock);
    struct buffer full = queue->packed;
    queue->packed = *empty;
    queue->bytes = 0;
    pthread_mutex_unlock(&queue->lock);
    *empty = full;
}
