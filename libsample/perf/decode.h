/* Decodes the records of perf_event_open(2) into timed events. Nothing here trusts their bytes. */
#pragma once

#include "libsample/stream/source.h"

struct perf_event_attr;

/* The types of the records in encode.h. Each starts with its time. */
enum {
    OWN_RECORD_SLEEPER = 0x4000,
    OWN_RECORD_SPAN_BEGIN,
    OWN_RECORD_SPAN_END,
    OWN_RECORD_SPANS_DROPPED
};

/* What decoding needs of a perf_event_attr. */
struct perf_layout {
    uint64_t sample_type, read_format, branch_type, register_mask;
    uint64_t period; /* the weight of a sample that states none */
    uint32_t stack_size;
    uint32_t event;
    bool has_trailer, marks_execs, user_only, chain_leads;
    uint32_t woken_offset; /* for sched_waking, where its raw data have the tid; else 0 */
};

struct decoder {
    VEC(struct perf_layout) layouts;
    struct map layout_by_id;
    size_t time_offset; /* in the body of the first layout's samples */
    bool swap;
    bool trimmed; /* stack copies were cut to their valid part, or dropped */
    bool mixed;   /* layouts differ in where their records have the time */
    bool untimed; /* some records have no time, so their order is all that we have */
};

uint32_t decoder_add_attr(struct decoder *decoder, const struct perf_event_attr *attr,
                          uint32_t event);
/* What the queue needs to know of a record before its turn. */
struct record_peek {
    uint64_t time; /* to order it by */
    uint32_t size; /* 0 if the bytes do not start with a whole record */
    uint32_t exec; /* the pid whose exec it announces, or 0 */
};

struct record_peek decode_peek(const struct decoder *decoder, struct bytes records);
void decode(const struct decoder *decoder, struct bytes bytes, struct timed_event *out);
