#include "record/source/perf/reader.h"

#include "libsample/stream/merge.h"

#include <sys/param.h>

enum {
    WORD = 8,
    CACHE_LINE = 64,
    TIME_BEFORE_END = 3 * WORD, /* in a record that is no sample: its time, CPU and id */
    RECORD_MAX = 4096 + 256,    /* without a stack copy: a mapping with the longest path */
    PREFETCHED = 768,           /* bytes at the start of a record */
};

/* A sample's stack copy is its size, its bytes, and the size of their valid part. */
struct stack_copy {
    size_t at; /* the offset in the sample of the first of these; 0 if there is no copy */
    uint64_t valid;
};

/* After the copy come `after_stack` bytes, and for a precise event the two words of its stack
 * pointer. So the copy is found from the end, with no need to decode the sample. */
static struct stack_copy find_stack_copy(const struct ring_reader *reader,
                                         struct perf_event_header header)
{
    const size_t size = reader->context->stack_size, whole = WORD + size + WORD;
    if (header.type != PERF_RECORD_SAMPLE || !size)
        return (struct stack_copy){0};
    size_t last = header.size - MIN(header.size, reader->context->after_stack);
    for (size_t end = last; end + 2 * (size_t)WORD >= last && end > whole;
         end -= 2 * (size_t)WORD) {
        uint64_t valid = ring_word(&reader->ring, reader->tail + end - WORD);
        if (valid <= size && ring_word(&reader->ring, reader->tail + end - whole) == size)
            return (struct stack_copy){.at = end - whole, .valid = valid};
    }
    return (struct stack_copy){0};
}

/* Copies the sample at the tail, with the valid part of its stack or with none. The decoder takes a
 * copy of size 0 to have been shed. */
static void copy_sample(const struct ring_reader *reader, struct perf_event_header header,
                        struct stack_copy copy, bool keeps_stack, struct buffer *out)
{
    const struct reader_context *context = reader->context;
    uint64_t kept = keeps_stack ? roundup(MAX(copy.valid, 1), WORD) : 0;
    uint64_t stack = reader->tail + copy.at + WORD;
    header.size = (uint16_t)(copy.at + WORD + (kept ? kept + WORD : 0) + context->after_stack);
    buffer_add(out, &header, sizeof header);
    ring_copy(&reader->ring, reader->tail + sizeof header, copy.at - sizeof header, out);
    buffer_add(out, &kept, WORD);
    ring_copy(&reader->ring, stack, kept, out);
    buffer_add(out, &copy.valid, kept ? WORD : 0);
    ring_copy(&reader->ring, stack + context->stack_size + WORD, context->after_stack, out);
}

static bool has_room(const struct ring_reader *reader, uint64_t tail, uint64_t head)
{
    size_t largest = RECORD_MAX + (reader->is_side_band ? 0 : reader->context->stack_size);
    return head - tail + largest <= reader->ring.size;
}

bool ring_reader_has_room(const struct ring_reader *reader, uint64_t position)
{
    return has_room(reader, reader->tail, position);
}

bool ring_reader_was_full(struct ring_reader *reader)
{
    return reader->times_full || !ring_reader_has_room(reader, ring_head(&reader->ring));
}

uint64_t ring_reader_time(const struct ring_reader *reader, uint64_t position)
{
    struct perf_event_header header = ring_header(&reader->ring, position);
    size_t at = header.type == PERF_RECORD_SAMPLE ? offsetof(struct plain_sample, time)
                                                  : (size_t)header.size - TIME_BEFORE_END;
    return ring_word(&reader->ring, position + at);
}

static void release(struct ring_reader *reader)
{
    uint64_t before = reader->ring.page->data_tail;
    ring_release(&reader->ring, reader->tail);
    reader->times_full += !has_room(reader, before, ring_head(&reader->ring));
}

uint64_t ring_reader_spill(struct ring_reader *reader, enum shedding shedding)
{
    size_t before = reader->backlog.len;
    uint64_t shed = 0;
    while (reader->tail < reader->head) {
        struct perf_event_header header = ring_header(&reader->ring, reader->tail);
        struct stack_copy copy = find_stack_copy(reader, header);
        reader->stack_copies += copy.at != 0;
        if (header.type == PERF_RECORD_SAMPLE && shedding == SHED_SAMPLES)
            shed++;
        else if (copy.at)
            copy_sample(reader, header, copy, shedding == SHED_NOTHING, &reader->backlog);
        else
            ring_copy(&reader->ring, reader->tail, header.size, &reader->backlog);
        reader->tail += header.size;
    }
    release(reader);
    reader->context->backlog += reader->backlog.len - before;
    return shed;
}

static struct record_peek peek_buffer(const struct ring_reader *reader, const struct buffer *buffer,
                                      size_t at)
{
    const struct event_format *format = &reader->context->decoder.format;
    return format->peek(format, (struct bytes){buffer->at + at, buffer->len - at});
}

/* A sample with a stack copy is in no cache. It is read at both ends, and then the next one is. */
static void prefetch_large(const struct ring *ring, uint64_t position, size_t size)
{
    for (size_t at = CACHE_LINE; at < PREFETCHED; at += CACHE_LINE)
        __builtin_prefetch(ring_at(ring, position + at));
    __builtin_prefetch(ring_at(ring, position + size - WORD));
    __builtin_prefetch(ring_at(ring, position + size + offsetof(struct plain_sample, time)));
    __asm__ volatile(""); /* as in map_prefetch */
}

/* Sets `next_time`, and returns whether there is a next record. */
static inline bool peek(struct ring_reader *reader)
{
    if (reader->taken_used < reader->taken.len) {
        reader->next_time = peek_buffer(reader, &reader->taken, reader->taken_used).time;
    } else if (reader->backlog.len) {
        reader->next_time = peek_buffer(reader, &reader->backlog, 0).time;
    } else if (reader->tail < reader->head) {
        reader->next_time = ring_reader_time(reader, reader->tail);
        size_t size = ring_header(&reader->ring, reader->tail).size;
        if (size > PREFETCHED)
            prefetch_large(&reader->ring, reader->tail, size);
    } else {
        return false;
    }
    return true;
}

/* With a coarse clock, a sample can have the same time as the mapping that it needs. */
static uint64_t merge_time(const struct ring_reader *reader)
{
    return reader->next_time - (reader->is_side_band && reader->next_time);
}

/* The buffer that was used up takes the next backlog, unless it has grown larger than the ring. */
static void take_backlog(struct ring_reader *reader)
{
    struct buffer used = reader->taken;
    reader->context->backlog -= used.len;
    used.len = reader->taken_used = 0;
    if (used.cap > reader->ring.size)
        buffer_free(&used);
    reader->taken = reader->backlog;
    reader->backlog = used;
}

static void decode_backlog(struct ring_reader *reader, struct timed_event *out)
{
    if (reader->taken_used == reader->taken.len)
        take_backlog(reader);
    size_t size = peek_buffer(reader, &reader->taken, reader->taken_used).size;
    decode(&reader->context->decoder, (struct bytes){reader->taken.at + reader->taken_used, size},
           out);
    reader->taken_used = size ? reader->taken_used + size : reader->taken.len;
}

/* A record that the event would point into is copied, as converting it may take long. A stack is
 * lent, unless the ring wraps within it. */
static void decode_copied(struct ring_reader *reader, struct perf_event_header header,
                          struct timed_event *out)
{
    struct reader_context *context = reader->context;
    const struct ring *ring = &reader->ring;
    struct stack_copy copy = find_stack_copy(reader, header);
    uint64_t stack = reader->tail + copy.at + WORD;
    bool lends = copy.at && copy.valid <= ring_unbroken(ring, stack);
    context->record.len = 0;
    if (copy.at) {
        copy_sample(reader, header, copy, !lends, &context->record);
        reader->stack_copies++;
    } else {
        ring_copy(ring, reader->tail, header.size, &context->record);
    }
    decode(&context->decoder, (struct bytes){context->record.at, context->record.len}, out);
    if (!lends)
        return;
    out->sample.shed = false;
    out->sample.user.stack = ring_at(ring, stack);
    out->sample.user.valid = copy.valid;
    out->sample.user.requested = context->stack_size;
    out->sample.is_lent = true;
}

static void decode_in_ring(struct ring_reader *reader, struct timed_event *out)
{
    const struct ring *ring = &reader->ring;
    struct perf_event_header header = ring_header(ring, reader->tail);
    __builtin_prefetch(ring_at(ring, reader->tail + PREFETCHED));
    if (header.size > ring_unbroken(ring, reader->tail) ||
        !decode_plain(&reader->context->decoder,
                      (struct bytes){ring_at(ring, reader->tail), header.size}, out))
        decode_copied(reader, header, out);
    reader->tail += header.size;
}

static void end_loan(struct feed_loan *loan)
{
    struct reader_context *context = CONTAINER_OF(loan, struct reader_context, loan);
    for (; context->lent; context->lent = context->lent->next_lent) {
        context->lent->is_lent = false;
        release(context->lent);
        pthread_mutex_unlock(&context->lent->lock);
    }
}

/* Adds the reader to the loan. Returns false if the record whose turn it is has been shed. */
static bool lend(struct ring_reader *reader)
{
    struct reader_context *context = reader->context;
    if (pthread_mutex_trylock(&reader->lock) != 0) {
        end_loan(&context->loan); /* no ring is held while we wait */
        pthread_mutex_lock(&reader->lock);
    }
    context->loan.end = end_loan;
    reader->is_lent = true;
    reader->next_lent = context->lent;
    context->lent = reader;
    uint64_t announced = reader->next_time;
    return peek(reader) && reader->next_time == announced;
}

static bool take(struct event_feed *feed, struct timed_event *out, uint64_t *next_time)
{
    struct ring_reader *reader = CONTAINER_OF(feed, struct ring_reader, feed);
    out->loan = &reader->context->loan;
    if (!reader->is_lent && !lend(reader))
        out->type = TIMED_IGNORED;
    else if (reader->taken_used < reader->taken.len || reader->backlog.len)
        decode_backlog(reader, out);
    else
        decode_in_ring(reader, out);
    reader->is_merging = peek(reader);
    *next_time = merge_time(reader);
    return reader->is_merging;
}

void ring_reader_feed(struct ring_reader *reader, struct merge *merge)
{
    bool was_merging = reader->is_merging;
    pthread_mutex_lock(&reader->lock);
    if (reader->taken_used == reader->taken.len)
        take_backlog(reader);
    reader->is_merging = was_merging || peek(reader);
    pthread_mutex_unlock(&reader->lock);
    if (reader->is_merging && !was_merging)
        merge_add(merge, &reader->feed, merge_time(reader));
}

void ring_reader_init(struct ring_reader *reader, struct reader_context *context, struct ring ring,
                      bool is_side_band)
{
    *reader = (struct ring_reader){.feed.take = take,
                                   .context = context,
                                   .ring = ring,
                                   .is_side_band = is_side_band,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .head = ring.page->data_tail,
                                   .tail = ring.page->data_tail};
}

void ring_reader_free(struct ring_reader *reader)
{
    buffer_free(&reader->taken);
    buffer_free(&reader->backlog);
}
