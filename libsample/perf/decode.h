/* Decodes the records of perf_event_open(2) into timed events. Nothing here trusts their bytes. */
#pragma once

#include "libsample/stream/source.h"

#include <linux/perf_event.h>

/* PERF_CONTEXT_USER_DEFERRED, which headers before Linux 6.19 lack. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* PERF_SAMPLE_DATA_PAGE_SIZE, which headers before Linux 5.11 lack. */
#define SAMPLE_DATA_PAGE_SIZE (1 << 22)

/* A sample with no more than the fields that oprec always asks for. Only a sample at a varying
 * period has the last. */
struct plain_sample {
    uint32_t type;
    uint16_t misc, size;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t period;
};

/* What decoding needs of a perf_event_attr. */
struct perf_layout {
    uint64_t sample_type, read_format, branch_type, register_mask;
    uint64_t period; /* the weight of a sample that states none */
    uint32_t stack_size;
    uint32_t event;
    bool has_trailer, marks_execs, user_only, chain_leads;
    bool is_plain;         /* its samples are a struct plain_sample */
    uint32_t woken_offset; /* for sched_waking, where its raw data have the tid; else 0 */
    uint32_t unmap_offset; /* for sys_enter_munmap, where they have its arguments; else 0 */
};

struct decoder {
    struct event_format format;
    VEC(struct perf_layout) layouts;
    struct map layout_by_id;
    uint32_t sampling_layouts, last_sampling; /* how many can have samples, and the last of those */
    size_t time_offset;                       /* in the body of the first layout's samples */
    bool swap;                                /* the records are in the other byte order */
    bool trimmed; /* stack copies were cut to their valid part, or dropped */
    bool mixed;   /* layouts differ in where their records have the time */
    bool untimed; /* some records have no time, so their order is all that we have */
};

struct decoder decoder_new(void);
/* Declares an attr, in this machine's byte order, whose samples are of the event row `event`, or
 * NO_ID. For the tracepoint sched_waking, `woken_offset` is where its raw data have the woken tid;
 * otherwise it is 0. Returns the attr's number. */
uint32_t decoder_add_attr(struct decoder *decoder, const struct perf_event_attr *attr,
                          uint32_t event, uint32_t woken_offset);
/* Records that carry this id belong to that attr. With only one attr, no ids are needed. */
void decoder_add_id(struct decoder *decoder, uint64_t id, uint32_t attr);
void decoder_free(struct decoder *decoder);

void decode(const struct decoder *decoder, struct bytes bytes, struct timed_event *out);
/* Decodes a plain sample by fixed offsets, and keeps no pointer to it. Returns false for any other
 * record. The bytes must be a whole record. */
bool decode_plain(const struct decoder *decoder, struct bytes bytes, struct timed_event *out);

static inline struct perf_event_header decode_header(struct cursor *in)
{
    uint32_t type = cursor_u32(in);
    uint16_t misc = cursor_u16(in);
    return (struct perf_event_header){.type = type, .misc = misc, .size = cursor_u16(in)};
}
