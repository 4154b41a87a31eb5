/* Events that the kernel does not send, as records of our own. They go into a batch beside the
 * kernel's, and the queue orders them by time with the rest. Times are clock_now()'s. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/format/record.h"

/* A look at a thread that was in one and the same wait before and after `time`. */
struct sleeper {
    uint64_t time;
    uint32_t pid, tid;
    int64_t syscall; /* its number, or -1 if the thread is in none */
    uint64_t sp, pc;
    struct bytes stack; /* from sp upwards; may be empty, and is cut to what a record can hold */
};

enum span_mark_kind {
    SPAN_BEGIN,
    SPAN_END,    /* of the thread's open span with this key */
    SPAN_DROPPED /* the key is the number of marks that were lost */
};

struct span_mark {
    enum span_mark_kind kind;
    uint32_t tid;
    uint64_t time, key;
    const char *name; /* any bytes; those after a zero or the 255th are left out */
    size_t name_len;
};

void perf_encode_sleeper(struct buffer *records, const struct sleeper *sleeper);
void perf_put_span(struct buffer *records, const struct span_mark *mark);
