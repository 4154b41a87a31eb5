/* Unwinding ahead of the stream, on other threads, while the stream's tables stand still.
 *
 * Such a walk may only read. So it gives up at a frame that is new or has no rule, and its result
 * counts only if the process has the same mappings when the stream reaches the sample. Otherwise
 * the stream walks for itself. */
#pragma once

#include "libsample/stream/resolve.h"

enum {
    AHEAD_DEPTH = 512
};

struct walk_ahead {
    uint64_t version; /* of the space that was walked; 0 if there is no result */
    enum stack_cut cut;
    size_t count;
    uint32_t frames[AHEAD_DEPTH];
    struct stem stem; /* of a whole stack, short of its leaf */
};

/* The process may be NULL. */
void ahead_walk(const struct resolver *resolver, const struct process *process,
                const struct kernel_record *record, struct walk_ahead *walk);
