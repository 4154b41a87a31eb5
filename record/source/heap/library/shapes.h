/* The three shapes of hook. A block that is not sampled costs only a few instructions.
 * `parameters` and `arguments` are lists in brackets, and an old block is called `block`. */
#pragma once

#include "record/source/heap/library/private.h"

#define SLOW __attribute__((noinline))
#define LIST(...) __VA_ARGS__
#define CALL_NEXT(name, arguments) ((__typeof__(&hook_##name))next_##name.address)(LIST arguments)

#define DECLARE_HOOK(type, name, parameters)                                                       \
    NEXT_NAMED(next_##name, #name);                                                                \
    EXPORTED type hook_##name parameters __asm__(#name)

/* It is too large to be had if it overflows. */
static inline size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* dlsym may allocate, but can do without. */
#define IS_READY(name) (LIKELY(next_##name.address) || start_finding())

static inline long with_errno(long result)
{
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

/* An old dlsym allocates, and so a program's own allocator may want the kernel that early. */
#define CALL_KERNEL(name, arguments, number, ...)                                                  \
    (IS_READY(name) ? (long)CALL_NEXT(name, arguments)                                             \
                    : with_errno(raw_call(number, (const long[6]){__VA_ARGS__})))

/* An allocator's functions may call each other through the hooks. */
#define CALL_INSIDE(name, arguments)                                                               \
    ({                                                                                             \
        uint64_t outside = heap_enter();                                                           \
        __auto_type inner = CALL_NEXT(name, arguments);                                            \
        heap_leave(outside);                                                                       \
        inner;                                                                                     \
    })

#define COUNT(block, size) (heap_skips(size) ? (block) : heap_count(block, size, HEAP_CALLER))

#define ALLOCATES(name, size, parameters, arguments)                                               \
    DECLARE_HOOK(void *, name, parameters);                                                        \
    void *hook_##name parameters                                                                   \
    {                                                                                              \
        void *result = IS_READY(name) ? CALL_INSIDE(name, arguments) : NULL;                       \
        return COUNT(result, size);                                                                \
    }

#define RESIZES(name, size, parameters, arguments)                                                 \
    DECLARE_HOOK(void *, name, parameters);                                                        \
    void *hook_##name parameters                                                                   \
    {                                                                                              \
        if (!IS_READY(name))                                                                       \
            return NULL;                                                                           \
        bool is_sampled = heap_may_be_sampled(block);                                              \
        bool may_stay = is_sampled && heap_absorbs_resize(block, size);                            \
        struct heap_resize resize = {0};                                                           \
        if (is_sampled && !may_stay)                                                               \
            resize = heap_begin_resize(block);                                                     \
        void *result = CALL_INSIDE(name, arguments);                                               \
        if (may_stay && (result == block || !result))                                              \
            return result;                                                                         \
        if (may_stay)                                                                              \
            heap_release(block);                                                                   \
        else if (resize.time)                                                                      \
            heap_end_resize(resize, result || !(size));                                            \
        return COUNT(result, size);                                                                \
    }

#define FREES(name, parameters, arguments)                                                         \
    DECLARE_HOOK(void, name, parameters);                                                          \
    SLOW static void release_##name parameters                                                     \
    {                                                                                              \
        heap_release(block);                                                                       \
        if (IS_READY(name))                                                                        \
            CALL_NEXT(name, arguments);                                                            \
    }                                                                                              \
    void hook_##name parameters                                                                    \
    {                                                                                              \
        if (LIKELY(next_##name.address) && !heap_may_be_sampled(block))                            \
            CALL_NEXT(name, arguments);                                                            \
        else                                                                                       \
            release_##name arguments;                                                              \
    }
