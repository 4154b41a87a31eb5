#include "libsample/perf/queue.h"

#include "libsample/perf/decode.h"

#include <sys/param.h>

struct held_block {
    uint8_t *bytes;
    size_t runs; /* that are still in the heap */
};

/* Records that lie back to back and are in order already. */
struct sorted_run {
    uint64_t time; /* of the first */
    uint64_t arrival;
    struct bytes records;
    size_t first_size;
    struct held_block *block;
};

struct perf_queue {
    struct event_source source;
    struct decoder decoder;
    VEC(struct sorted_run) heap;
    string_vec spent; /* buffers whose records have all been taken */
    uint64_t arrivals, latest, latest_of_last_round;
};

static bool before(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void add_run(struct perf_queue *queue, struct sorted_run run)
{
    run.arrival = queue->arrivals++;
    run.block->runs++;
    vec_push(&queue->heap, run);
    struct sorted_run *heap = queue->heap.at;
    size_t i = queue->heap.len - 1;
    for (; i && before(&run, &heap[(i - 1) / 2]); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = run;
}

static void release_block(struct perf_queue *queue, struct held_block *block)
{
    if (--block->runs)
        return;
    vec_push(&queue->spent, (char *)block->bytes);
    free(block);
}

/* Restores the order of the heap after its top has changed. */
static void sift_down(struct perf_queue *queue)
{
    struct sorted_run *heap = queue->heap.at;
    for (size_t i = 0, child; (child = 2 * i + 1) < queue->heap.len; i = child) {
        child += child + 1 < queue->heap.len && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &heap[i]))
            break;
        struct sorted_run moved = heap[i];
        heap[i] = heap[child];
        heap[child] = moved;
    }
}

void perf_queue_push(struct perf_queue *queue, struct buffer *records)
{
    struct held_block *block = must_malloc(sizeof *block);
    *block = (struct held_block){records->at, 1};
    struct bytes rest = {records->at, records->len};
    *records = (struct buffer){0};

    struct sorted_run open = {0};
    for (uint64_t previous = 0; rest.len;) {
        __builtin_prefetch(rest.at + MIN(rest.len, 1024));
        struct record_peek next = decode_peek(&queue->decoder, rest);
        if (next.exec && queue->decoder.trimmed)
            vec_push(&queue->source.execs, next.exec);
        if (!open.block || next.time < previous || !next.size) {
            if (open.block)
                add_run(queue, open);
            open = (struct sorted_run){next.time, 0, {rest.at}, next.size, block};
        }
        /* Bytes that are no record become an empty one, which is decoded as malformed. */
        if (!next.size)
            break;
        open.records.len += next.size;
        rest = (struct bytes){rest.at + next.size, rest.len - next.size};
        previous = next.time;
        queue->latest = next.time > queue->latest ? next.time : queue->latest;
    }
    if (open.block)
        add_run(queue, open);
    release_block(queue, block);
}

static bool take(struct event_source *source, uint64_t limit, struct bytes *record)
{
    struct perf_queue *queue = CONTAINER_OF(source, struct perf_queue, source);
    struct sorted_run *top = queue->heap.at;
    if (!queue->heap.len || top->time > limit)
        return false;
    *record = (struct bytes){top->records.at, top->first_size};
    struct bytes rest = {record->at + record->len, top->records.len - record->len};
    if (rest.len) {
        struct record_peek next = decode_peek(&queue->decoder, rest);
        top->records = rest;
        top->first_size = next.size;
        top->time = next.time;
    } else {
        release_block(queue, top->block);
        *top = queue->heap.at[--queue->heap.len];
    }
    sift_down(queue);
    return true;
}

static void decode_taken(const struct event_source *source, struct bytes record,
                         struct timed_event *out)
{
    decode(&CONTAINER_OF(source, struct perf_queue, source)->decoder, record, out);
}

static void release(struct event_source *source)
{
    string_vec_free(&CONTAINER_OF(source, struct perf_queue, source)->spent);
}

struct perf_queue *perf_queue_new(unsigned flags)
{
    struct perf_queue queue = {
        {take, decode_taken, release},
        {.swap = flags & PERF_QUEUE_SWAP, .trimmed = flags & PERF_QUEUE_LIVE}};
    return must_memdup(&queue, sizeof queue);
}

struct event_source *perf_queue_source(struct perf_queue *queue)
{
    return &queue->source;
}

uint32_t perf_queue_add_attr(struct perf_queue *queue, const struct perf_event_attr *attr,
                             uint32_t event)
{
    return decoder_add_attr(&queue->decoder, attr, event);
}

uint32_t perf_queue_add_waking(struct perf_queue *queue, const struct perf_event_attr *attr,
                               uint32_t pid_offset)
{
    uint32_t number = decoder_add_attr(&queue->decoder, attr, NO_ID);
    queue->decoder.layouts.at[number].woken_offset = pid_offset;
    return number;
}

void perf_queue_add_id(struct perf_queue *queue, uint64_t id, uint32_t attr)
{
    map_set(&queue->decoder.layout_by_id, id, attr);
}

uint64_t perf_queue_round(struct perf_queue *queue)
{
    uint64_t time = queue->latest_of_last_round;
    queue->latest_of_last_round = queue->latest;
    return time;
}

void perf_queue_free(struct perf_queue *queue)
{
    vec_each (run, &queue->heap)
        release_block(queue, run->block);
    string_vec_free(&queue->spent);
    vec_free(&queue->heap);
    vec_free(&queue->source.execs);
    vec_free(&queue->decoder.layouts);
    map_free(&queue->decoder.layout_by_id);
    free(queue);
}
