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
    struct stem stem; /* as far as it is known */

    struct unwind_space space;
    const struct process *process;
    const struct walk_ahead *ahead;
    uint64_t time;
    struct cached_site *cache;
    bool warned_of_i386;
};

struct walk_ahead;

/* `ahead` may be NULL. */
void resolve(struct resolver *resolver, const struct process *process,
             const struct kernel_record *record, const struct walk_ahead *ahead);
/* The sample's registers and stack as the unwinder takes them; no registers if it cannot. */
struct unwind_sample resolver_user_half(const struct resolver *resolver,
                                        const struct kernel_record *record);
/* Forgets cached frames. It can be used again. */
void resolver_clear(struct resolver *resolver);

static inline struct cached_site *resolver_cache_slot(const struct resolver *resolver,
                                                      uint64_t version, uint64_t address)
{
    uint64_t hash = (address + (version << 20)) * 0x9e3779b97f4a7c15U;
    return &resolver->cache[hash >> (64 - SITE_CACHE_BITS)];
}

static inline struct catalog_place mapping_place(const struct mapping *mapping, uint64_t address)
{
    return (struct catalog_place){mapping->image, address - mapping->start + mapping->offset};
}
