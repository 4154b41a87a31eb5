/* Joins deferred user stacks to their samples.
 *
 * With `perf record --call-graph fp,defer`, a sample's chain ends in a cookie. The kernel walks the
 * user stack once, when the thread leaves it, and writes that in a record with the same cookie. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/perf/decode.h"

struct awaited_stack {
    uint64_t cookie;
    uint64_t safe_time; /* no later than its sample */
    uint64_t position;  /* of its sample, among the bytes of all records */
};

struct deferred_stacks {
    struct event_format format; /* the decoder's, with the user stacks put back */
    const struct decoder *decoder;
    struct interner chains;
    struct map chain_by_cookie;
    VEC(struct awaited_stack) awaited;
    size_t first_awaited;
    uint64_t safe_time, position;
};

struct deferred_stacks deferred_new(const struct decoder *decoder);
/* Looks at each whole record of the kernel's, in the order of the file. */
void deferred_note(struct deferred_stacks *deferred, struct cursor record);
/* Returns `time`, or an earlier one if a sample up to there is still waiting for its stack. */
uint64_t deferred_limit(struct deferred_stacks *deferred, uint64_t time);
void deferred_free(struct deferred_stacks *deferred);
