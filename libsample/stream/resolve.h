/* Turns a sample's addresses into frames: first its call chain, then its unwound user stack. */
#pragma once

#include "libsample/stream/frames.h"

enum {
    DEPTH_MAX = 8192,
    FRAME_CACHE_BITS = 14
};

/* The frame of an address in one version of an address space. */
struct cached_frame {
    uint64_t address;
    uint32_t version;
    uint32_t frame : 30;
    uint32_t is_generated : 1; /* it holds only up to the time in `untils` */
    uint32_t stands_alone : 1; /* it is the whole stack of any flat sample there */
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
    /* If `space.stack_pointers` points here: those of the frames from `first_unwound` on. */
    uint64_t stack_pointers[DEPTH_MAX + 1];
    size_t first_unwound;

    struct unwind_space space;
    const struct process *process;
    uint32_t leaf; /* the frame of the sample's own address */
    struct cached_frame cache[1 << FRAME_CACHE_BITS];
    uint64_t untils[1 << FRAME_CACHE_BITS];
    struct flat_row flat_rows[1 << FLAT_ROW_BITS];
    uint32_t kernel_version; /* as a space's version, for the kernel's addresses */

    struct unwind_sample user; /* of the sample at hand */
    struct feed_loan *loan;    /* or NULL, once the stack is no longer its source's */
    struct buffer kept_stack;
    struct {
        uint32_t version;
        uint64_t until;
    } asked; /* about generated code, last */
};

/* The resolver must be all zeros. */
void resolver_init(struct resolver *resolver, struct frames *frames);
void resolve(struct resolver *resolver, const struct process *process,
             const struct timed_event *event);
/* The frame of an address in the process that was last resolved, or in the kernel. */
uint32_t resolver_frame(struct resolver *resolver, uint64_t address);
/* Gives a lent stack back to its source. It may not be read afterwards. */
void resolver_end_loan(struct resolver *resolver);
/* Copies a lent stack, and ends the loan. Anything that may read a file must call this first. */
void resolver_keep_stack(struct resolver *resolver, struct unwind_sample *user);
/* Brings into the CPU's cache what resolving an address will read, if it has no cached frame. */
void resolver_prefetch(struct resolver *resolver, const struct process *process, enum cpu_mode mode,
                       uint64_t address);
/* Forgets cached frames. */
void resolver_forget(struct resolver *resolver);

/* The place of the frame at this position in the list. */
static inline struct catalog_place resolver_place(const struct resolver *resolver, size_t position)
{
    return resolver->frames->rows.at[resolver->list[position]].place;
}

/* Nothing is cached under the version 0. */
static inline uint32_t resolver_version(const struct resolver *resolver,
                                        const struct process *process, enum cpu_mode mode)
{
    return mode == MODE_USER     ? (uint32_t)process->space.version
           : mode == MODE_KERNEL ? resolver->kernel_version
                                 : 0;
}

static inline struct cached_frame *resolver_slot(struct resolver *resolver, uint32_t version,
                                                 uint64_t address)
{
    return &resolver->cache[unwind_cache_index(version, address, FRAME_CACHE_BITS)];
}

static inline bool cached_frame_is(const struct cached_frame *slot, uint32_t version,
                                   uint64_t address)
{
    return slot->address == address && slot->version == version && version;
}
