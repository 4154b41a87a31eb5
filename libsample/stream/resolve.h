/* A sample's addresses become frames: the kernel's chain, then the user half, unwound or chained.
 */
#pragma once

#include "libsample/stream/frames.h"

enum {
    DEPTH_MAX = 8192,
    SITE_CACHE_BITS = 13
};

struct cached_site {
    uint64_t address, version;
    struct unwind_site site;
};

struct resolver {
    struct frames *frames;
    uint32_t machine;
    uint32_t kernel_depth;
    bool trimmed; /* stack copies were cut to their valid part, or shed */

    /* The result: frames, leaf first. A cut stack ends in an IMAGE_TRUNCATED frame. */
    uint32_t list[DEPTH_MAX + 1];
    size_t count;
    enum stack_cut cut;

    struct unwind_space space;
    const struct process *process;
    uint64_t time;
    struct cached_site *cache;
    bool warned_of_i386;
};

void resolve(struct resolver *resolver, const struct process *process,
             const struct kernel_record *record);
/* Forgets cached frames. It can be used again. */
void resolver_clear(struct resolver *resolver);
