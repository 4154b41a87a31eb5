/* Turns a sample's addresses into frames: first its call chain, then its unwound user stack. */
#pragma once

#include "libsample/stream/frames.h"

enum {
    DEPTH_MAX = 8192,
    SPECULATIVE_DEPTH = 512,
    SITE_CACHE_BITS = 13
};

struct cached_site {
    uint64_t address, version;
    struct unwind_site site;
};

struct speculative_walk {
    uint64_t version; /* of the space that was walked; 0 if there is no result */
    enum stack_cut cut;
    size_t count;
    struct unwind_root root;
    uint32_t generated;   /* how many of its frames are in anonymous code */
    uint32_t interpreter; /* the leaf, if the function that it interprets has taken its place */
    uint32_t frames[SPECULATIVE_DEPTH];
    struct stack_prefix prefix; /* of a whole stack, short of its leaf */
};

struct resolver {
    struct frames *frames;
    uint32_t machine;
    uint32_t kernel_depth;
    bool live, records_lost;

    /* The result: frames, leaf first. A cut stack ends in an IMAGE_TRUNCATED frame. */
    uint32_t list[DEPTH_MAX + 1];
    size_t count;
    enum stack_cut cut;
    struct stack_prefix prefix; /* as far as it is known */
    bool loading;               /* the kernel was still loading the process's program */

    struct unwind_space space;
    const struct process *process;
    const struct speculative_walk *speculated;
    uint64_t time;
    uint32_t leaf; /* the frame of the sample's own address */
    struct cached_site *cache;
};

/* `speculated` may be NULL. */
void resolve(struct resolver *resolver, const struct process *process,
             const struct timed_event *event, const struct speculative_walk *speculated);
/* Brings into the CPU's cache the row of a sample's own address. The process may be NULL. */
void resolver_prefetch(const struct resolver *resolver, const struct process *process,
                       const struct timed_event *event);
/* The frame of an address in the process that was last resolved, or in the kernel. */
uint32_t resolver_frame(struct resolver *resolver, uint64_t address);
/* Walks a sample ahead of its turn, on any thread. The process may be NULL. */
void speculate(const struct resolver *resolver, const struct process *process,
               const struct timed_event *event, struct speculative_walk *walk);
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
