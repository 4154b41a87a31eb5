#include "libsample/stream/merge.h"

#include <sys/param.h>

struct held_block {
    const struct event_format *format;
    struct buffer records;
    size_t users; /* inputs that are still in the heap */
};

static bool before(const struct merge_input *a, const struct merge_input *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void add_input(struct merge *merge, struct merge_input input)
{
    input.arrival = merge->arrivals++;
    if (input.block)
        input.block->users++;
    vec_push(&merge->heap, input);
    struct merge_input *heap = merge->heap.at;
    size_t i = merge->heap.len - 1;
    for (; i && before(&input, &heap[(i - 1) / 2]); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = input;
}

/* Restores the order of the heap after its top has changed. */
static void sift_down(struct merge *merge)
{
    struct merge_input *heap = merge->heap.at;
    for (size_t i = 0, child; (child = 2 * i + 1) < merge->heap.len; i = child) {
        child += child + 1 < merge->heap.len && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &heap[i]))
            break;
        struct merge_input moved = heap[i];
        heap[i] = heap[child];
        heap[child] = moved;
    }
}

static void release_block(struct merge *merge, struct held_block *block)
{
    if (!block || --block->users)
        return;
    buffer_free(&merge->spare);
    merge->spare = block->records;
    free(block);
}

void merge_add(struct merge *merge, struct event_feed *feed, uint64_t time)
{
    add_input(merge, (struct merge_input){.time = time, .feed = feed});
}

void merge_push(struct merge *merge, const struct event_format *format, struct buffer *records)
{
    if (!records->len)
        return;
    struct held_block *block = must_malloc(sizeof *block);
    *block = (struct held_block){.format = format, .records = *records};
    struct bytes rest = {records->at, records->len};
    *records = (struct buffer){.at = merge->spare.at, .cap = merge->spare.cap};
    merge->spare = (struct buffer){0};

    struct merge_input open = {0};
    for (uint64_t previous = 0; rest.len;) {
        __builtin_prefetch(rest.at + MIN(rest.len, 1024));
        struct record_peek next = format->peek(format, rest);
        if (!open.block || next.time < previous || !next.size) {
            if (open.block)
                add_input(merge, open);
            open = (struct merge_input){
                .time = next.time, .block = block, .records.at = rest.at, .first_size = next.size};
        }
        /* Bytes that are no record become an empty one, which is decoded as malformed. */
        if (!next.size)
            break;
        open.records.len += next.size;
        rest = (struct bytes){rest.at + next.size, rest.len - next.size};
        previous = next.time;
        merge->latest = MAX(merge->latest, next.time);
    }
    add_input(merge, open);
}

/* Returns whether the input has another record. */
static bool take_record(struct merge_input *input, struct timed_event *event)
{
    const struct event_format *format = input->block->format;
    format->decode(format, (struct bytes){input->records.at, input->first_size}, event);
    input->records.at += input->first_size;
    input->records.len -= input->first_size;
    if (!input->records.len)
        return false;
    struct record_peek next = format->peek(format, input->records);
    input->first_size = next.size;
    input->time = next.time;
    return true;
}

bool merge_take(struct merge *merge, uint64_t limit, struct timed_event *event)
{
    struct merge_input *top = merge->heap.at;
    if (!merge->heap.len || top->time > limit)
        return false;
    event->loan = NULL;
    if (!(top->feed ? top->feed->take(top->feed, event, &top->time) : take_record(top, event))) {
        release_block(merge, top->block);
        *top = merge->heap.at[--merge->heap.len];
    }
    sift_down(merge);
    return true;
}

uint64_t merge_round(struct merge *merge)
{
    uint64_t time = merge->latest_of_last_round;
    merge->latest_of_last_round = merge->latest;
    return time;
}

void merge_free(struct merge *merge)
{
    vec_each (input, &merge->heap)
        release_block(merge, input->block);
    vec_free(&merge->heap);
    buffer_free(&merge->spare);
}
