/* What a hook of an allocator needs. One looks like this:
 *
 *     if (heap_skips(size))
 *         return next(size);
 *     uint64_t outside = heap_enter();
 *     void *block = next(size);
 *     heap_leave(outside);
 *     return heap_count(block, size, HEAP_CALLER);
 *
 * If `next` may call other hooks, it needs heap_enter and heap_leave in the first case too.
 *
 * This code runs in other people's programs, in any state. It takes no lock, allocates nothing,
 * leaves errno alone, uses little stack, and calls nothing that a program might replace. */
#pragma once

#include "record/source/heap/shared.h"

#define EXPORTED __attribute__((visibility("default")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)

/* The registers from which oprec unwinds. The hook's caller is the leaf. */
struct heap_caller {
    uint64_t fp, sp, pc;
};

#define HEAP_CALLER                                                                                \
    (&(struct heap_caller){*(uint64_t *)__builtin_frame_address(0),                                \
                           (uint64_t)__builtin_dwarf_cfa(),                                        \
                           (uint64_t)__builtin_return_address(0)})

/* How many bytes this thread may allocate before heap_count must be called. */
extern THREAD_LOCAL uint64_t heap_allowance;

#define INSIDE_ALLOWANCE (UINT64_C(1) << 63)

/* Counts an allocation that is certain not to be sampled. Otherwise heap_count must follow. */
static inline bool heap_skips(size_t size)
{
    uint64_t left;
    if (!LIKELY(!__builtin_sub_overflow(heap_allowance, size, &left)))
        return false;
    heap_allowance = left;
    return true;
}

/* Until heap_leave, the thread is inside an allocator, and what it allocates or maps is not
 * counted. The two can be nested. */
static inline uint64_t heap_enter(void)
{
    uint64_t outside = heap_allowance;
    heap_allowance = INSIDE_ALLOWANCE;
    return outside;
}

static inline void heap_leave(uint64_t outside)
{
    heap_allowance = outside;
}

static inline bool heap_is_inside(void)
{
    return heap_allowance > INSIDE_ALLOWANCE / 2;
}

/* Counts a block for which heap_skips was false, and perhaps samples it. Returns the block, which
 * may be NULL. */
void *heap_count(void *block, size_t size, const struct heap_caller *caller);
/* Notes about how many ns a hook spends on a block that it gives to heap_count. */
void heap_charge(unsigned cost);

enum {
    FILTER_BITS = 20
};

/* How many live samples have each hash. Neighbouring blocks share a line of the CPU's cache. */
extern _Atomic uint8_t heap_filter[1 << FILTER_BITS];

static inline uint32_t heap_filter_index(const void *block)
{
    return (uint32_t)((uintptr_t)block >> 5 ^ (uintptr_t)block >> 25) % (1 << FILTER_BITS);
}

static inline bool heap_may_be_sampled(const void *block)
{
    return !LIKELY(
        !atomic_load_explicit(&heap_filter[heap_filter_index(block)], memory_order_relaxed));
}

/* Call it before a block that may be sampled is freed. */
void heap_release(const void *block);

struct live_sample {
    const void *block;
    unsigned site;      /* see pace.c */
    unsigned magnitude; /* the logarithm of its weight */
};

/* A call that resizes a block may fail, and leave it as it was. */
struct heap_resize {
    struct live_sample sample;
    uint64_t time;
};

/* Whether the block's sample can stay as it is, provided that the block does not move. */
bool heap_absorbs_resize(const void *block, size_t size);
struct heap_resize heap_begin_resize(const void *block);
void heap_end_resize(struct heap_resize resize, bool is_released);

/* NULL if this process is not recorded. Further messages go there, by the functions of writer.h. */
extern struct heap_shared *heap_shared;
/* A message of the present time and thread. */
struct heap_message heap_message(enum heap_message_type type);

#pragma GCC visibility pop
