/* Turns a sample's addresses into frames: first its call chain, then its unwound user stack. */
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
    bool live, records_lost;

    /* The result: frames, leaf first. A cut stack ends in an IMAGE_TRUNCATED frame. */
    uint32_t list[DEPTH_MAX + 1];
    size_t count;
    enum stack_cut cut;
    bool loading; /* the kernel was still loading the process's program */

    struct unwind_space space;
    const struct process *process;
    uint64_t time;
    uint32_t leaf; /* the frame of the sample's own address */
    struct cached_site *cache;

    struct unwind_sample user; /* of the sample at hand */
    struct stack_loan *loan;   /* or NULL, once the stack is no longer its source's */
    struct buffer kept_stack;
};

void resolve(struct resolver *resolver, const struct process *process,
             const struct timed_event *event);
/* The frame of an address in the process that was last resolved, or in the kernel. */
uint32_t resolver_frame(struct resolver *resolver, uint64_t address);
/* Gives a lent stack back to its source. It may not be read afterwards. */
void resolver_end_loan(struct resolver *resolver);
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
