#include "record/source/queue.h"

#include <sys/param.h>

size_t queue_add_producer(struct queue *queue)
{
    vec_push(&queue->watermarks, 0);
    return queue->watermarks.len - 1;
}

void queue_put(struct queue *queue, struct batch *batch, bool is_last)
{
    pthread_mutex_lock(&queue->lock);
    vec_push(&queue->batches, *batch);
    queue->bytes += batch->records.len;
    queue->finished += is_last;
    pthread_mutex_unlock(&queue->lock);
    if (is_last || !batch->can_wait)
        pthread_cond_signal(&queue->filled);
    *batch = (struct batch){.producer = batch->producer};
}

static void take_next(struct queue *queue, struct batch *batch)
{
    *batch = queue->batches.at[queue->next++];
    queue->bytes -= batch->records.len;
    queue->watermarks.at[batch->producer] = batch->watermark;
    vec_each (watermark, &queue->watermarks)
        batch->watermark = MIN(batch->watermark, *watermark);
    if (queue->next > queue->batches.len / 2) {
        queue->batches.len -= queue->next;
        memmove(queue->batches.at, queue->batches.at + queue->next,
                queue->batches.len * sizeof *batch);
        queue->next = 0;
    }
}

bool queue_take(struct queue *queue, struct batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->next == queue->batches.len && queue->finished < queue->watermarks.len)
        pthread_cond_wait(&queue->filled, &queue->lock);
    bool any = queue->next < queue->batches.len;
    if (any)
        take_next(queue, batch);
    pthread_mutex_unlock(&queue->lock);
    return any;
}

void queue_free(struct queue *queue)
{
    for (size_t i = queue->next; i < queue->batches.len; i++)
        buffer_free(&queue->batches.at[i].records);
    vec_free(&queue->batches);
    vec_free(&queue->watermarks);
}
