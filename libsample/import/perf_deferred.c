#include "libsample/import/perf_deferred.h"

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    /* All later records are held while a sample waits, and its thread may sleep to the end. */
    HELD_BYTES_MAX = 256 << 20,
};

static void decode_joined(const struct event_format *format, struct bytes record,
                          struct timed_event *out)
{
    const struct deferred_stacks *deferred = CONTAINER_OF(format, struct deferred_stacks, format);
    decode(deferred->decoder, record, out);
    struct timed_sample *sample = &out->sample;
    if (out->type != TIMED_SAMPLE || !sample->has_chain || !sample->cookie)
        return;
    uint32_t row = map_get(&deferred->chain_by_cookie, sample->cookie);
    if (row == NO_ID || sample->chain_parts == COUNT_OF(sample->chain))
        return;
    const struct interned *chain = &deferred->chains.items.at[row];
    struct cursor addresses = cursor_over(chain->bytes, chain->size);
    addresses.swap = deferred->decoder->swap;
    sample->chain[sample->chain_parts++] = (struct chain_part){addresses, MODE_USER, true};
    sample->cookie = 0;
}

static struct record_peek peek(const struct event_format *format, struct bytes records)
{
    const struct decoder *decoder = CONTAINER_OF(format, struct deferred_stacks, format)->decoder;
    return decoder->format.peek(&decoder->format, records);
}

struct deferred_stacks deferred_new(const struct decoder *decoder)
{
    return (struct deferred_stacks){.format = {peek, decode_joined}, .decoder = decoder};
}

/* This is much cheaper than decoding the sample. */
static bool may_have_cookie(struct cursor body)
{
    while (body.left >= sizeof(uint64_t))
        if (cursor_u64(&body) == CONTEXT_USER_DEFERRED)
            return true;
    return false;
}

void deferred_note(struct deferred_stacks *deferred, struct cursor record)
{
    struct cursor body = record;
    uint32_t type = decode_header(&body).type;
    deferred->position += record.left;
    if (type == RECORD_CALLCHAIN_DEFERRED) {
        uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
        if (!body.failed && count <= body.left / sizeof(uint64_t))
            map_set(&deferred->chain_by_cookie, cookie,
                    intern(&deferred->chains, body.at, count * sizeof(uint64_t)));
    } else if (type == PERF_RECORD_SAMPLE && may_have_cookie(body)) {
        struct timed_event event;
        decode(deferred->decoder, (struct bytes){record.at, record.left}, &event);
        if (event.type == TIMED_SAMPLE && event.sample.has_chain && event.sample.cookie)
            vec_push(&deferred->awaited,
                     (struct awaited_stack){event.sample.cookie, deferred->safe_time,
                                            deferred->position});
    }
}

uint64_t deferred_limit(struct deferred_stacks *deferred, uint64_t time)
{
    deferred->safe_time = time;
    for (; deferred->first_awaited < deferred->awaited.len; deferred->first_awaited++) {
        const struct awaited_stack *first = &deferred->awaited.at[deferred->first_awaited];
        if (map_get(&deferred->chain_by_cookie, first->cookie) == NO_ID &&
            deferred->position - first->position < HELD_BYTES_MAX)
            return first->safe_time;
    }
    deferred->awaited.len = deferred->first_awaited = 0;
    return time;
}

void deferred_free(struct deferred_stacks *deferred)
{
    interner_free(&deferred->chains);
    map_free(&deferred->chain_by_cookie);
    vec_free(&deferred->awaited);
}
