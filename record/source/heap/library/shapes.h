/* The three shapes of hook. A block that is not sampled costs a few instructions and a jump.
 * `parameters` and `arguments` are lists in brackets, and an old block is called `block`. */
#pragma once

#include "record/source/heap/library/private.h"

#define SLOW __attribute__((noinline))
#define LIST(...) __VA_ARGS__
#define CALL_NEXT(name, arguments) ((__typeof__(&hook_##name))next_##name.address)(LIST arguments)

#define DECLARE_HOOK(type, name, parameters)                                                       \
    NEXT_NAMED(next_##name, #name);                                                                \
    EXPORTED type hook_##name parameters __asm__(#name)

/* dlsym may allocate, but can do without. */
#define COUNTER(name, size, parameters, arguments)                                                 \
    SLOW static void *count_##name(const struct heap_caller *caller, LIST parameters)              \
    {                                                                                              \
        if (!next_##name.address && !start_finding())                                              \
            return NULL;                                                                           \
        uint64_t outside = heap_enter();                                                           \
        void *result = CALL_NEXT(name, arguments);                                                 \
        heap_leave(outside);                                                                       \
        return heap_count(result, size, caller);                                                   \
    }

#define ALLOCATES(name, size, parameters, arguments)                                               \
    DECLARE_HOOK(void *, name, parameters);                                                        \
    COUNTER(name, size, parameters, arguments)                                                     \
    void *hook_##name parameters                                                                   \
    {                                                                                              \
        if (LIKELY(next_##name.address) && heap_skips(size))                                       \
            return CALL_NEXT(name, arguments);                                                     \
        return count_##name(HEAP_CALLER, LIST arguments);                                          \
    }

#define RESIZES(name, size, parameters, arguments)                                                 \
    DECLARE_HOOK(void *, name, parameters);                                                        \
    SLOW static void *count_##name(const struct heap_caller *caller, LIST parameters)              \
    {                                                                                              \
        if (!next_##name.address && !start_finding())                                              \
            return NULL;                                                                           \
        struct heap_resize resize = heap_begin_resize(block);                                      \
        uint64_t outside = heap_enter();                                                           \
        void *result = CALL_NEXT(name, arguments);                                                 \
        heap_leave(outside);                                                                       \
        heap_end_resize(resize, result || !(size));                                                \
        return heap_skips(size) ? result : heap_count(result, size, caller);                       \
    }                                                                                              \
    void *hook_##name parameters                                                                   \
    {                                                                                              \
        if (LIKELY(next_##name.address) && !heap_may_be_sampled(block) && heap_skips(size))        \
            return CALL_NEXT(name, arguments);                                                     \
        return count_##name(HEAP_CALLER, LIST arguments);                                          \
    }

#define FREES(name, parameters, arguments)                                                         \
    DECLARE_HOOK(void, name, parameters);                                                          \
    SLOW static void release_##name parameters                                                     \
    {                                                                                              \
        heap_release(block);                                                                       \
        if (next_##name.address || start_finding())                                                \
            CALL_NEXT(name, arguments);                                                            \
    }                                                                                              \
    void hook_##name parameters                                                                    \
    {                                                                                              \
        if (LIKELY(next_##name.address) && !heap_may_be_sampled(block))                            \
            CALL_NEXT(name, arguments);                                                            \
        else                                                                                       \
            release_##name arguments;                                                              \
    }
