/* What an allocator offers besides the C library's calls. oprec exports these hooks only to a
 * program that has that allocator; see files.c. Other programs' operators end in malloc. */
#include "record/source/heap/library/shapes.h"

#include <dlfcn.h>
#include <stdlib.h>

DECLARE_NEXT(free);

/* An operator is counted here only if it is the allocator's own, and does not call a hook. */
enum operator_kind {
    OPERATOR_UNTRIED,
    OPERATOR_ALLOCATES,
    OPERATOR_FORWARDS
};

/* The allocator may lack the operators, and C++ may have come in with a plugin. */
static void find_operator(struct next_function *next)
{
    start_finding();
    static const char runtimes[][16] = {"libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes && !next->address; i++) {
        void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
        next->address = runtime ? dlsym(runtime, next->name) : NULL;
    }
    if (!next->address) /* nor could the program have been linked without us */
        __builtin_trap();
}

static enum operator_kind try_operator(const struct next_function *next)
{
    if (!range_has(allocator_code, next->address))
        return OPERATOR_FORWARDS;
    bool forwards = true;
    /* The first call may set the allocator up. */
    for (int tries = 0; tries < 2 && forwards; tries++) {
        uint64_t outside = heap_enter();
        void *block = ((void *(*)(size_t, size_t, const void *))next->address)(64, 64, NULL);
        forwards = heap_allowance != INSIDE_ALLOWANCE;
        NEXT(free)(block);
        heap_leave(outside);
    }
    return forwards ? OPERATOR_FORWARDS : OPERATOR_ALLOCATES;
}

/* An exception may pass through, so the thread is not marked as being inside the allocator. */
#define NEW(name)                                                                                  \
    DECLARE_HOOK(void *, name, (size_t size, size_t second, const void *third));                   \
    static enum operator_kind kind_##name;                                                         \
    SLOW static void *count_##name(size_t size, size_t second, const void *third,                  \
                                   const struct heap_caller *caller)                               \
    {                                                                                              \
        if (!kind_##name) {                                                                        \
            find_operator(&next_##name);                                                           \
            kind_##name = try_operator(&next_##name);                                              \
        }                                                                                          \
        void *block = CALL_NEXT(name, (size, second, third));                                      \
        return kind_##name == OPERATOR_FORWARDS || heap_skips(size)                                \
                   ? block                                                                         \
                   : heap_count(block, size, caller);                                              \
    }                                                                                              \
    void *hook_##name(size_t size, size_t second, const void *third)                               \
    {                                                                                              \
        if (LIKELY(kind_##name == OPERATOR_ALLOCATES) ? heap_skips(size) : kind_##name)            \
            return CALL_NEXT(name, (size, second, third));                                         \
        return count_##name(size, second, third, HEAP_CALLER);                                     \
    }

#define DELETE(name)                                                                               \
    DECLARE_HOOK(void, name, (void *block, size_t second, size_t third));                          \
    void hook_##name(void *block, size_t second, size_t third)                                     \
    {                                                                                              \
        if (!LIKELY(next_##name.address))                                                          \
            find_operator(&next_##name);                                                           \
        if (heap_may_be_sampled(block))                                                            \
            heap_release(block);                                                                   \
        CALL_NEXT(name, (block, second, third));                                                   \
    }

/* Whichever arguments one has after the first are passed on in their registers. */
#define OPERATORS(new, delete)                                                                     \
    NEW(new##m)                                                                                    \
    NEW(new##mRKSt9nothrow_t)                                                                      \
    NEW(new##mSt11align_val_t)                                                                     \
    NEW(new##mSt11align_val_tRKSt9nothrow_t)                                                       \
    DELETE(delete##Pv)                                                                             \
    DELETE(delete##Pvm)                                                                            \
    DELETE(delete##PvRKSt9nothrow_t)                                                               \
    DELETE(delete##PvSt11align_val_t)                                                              \
    DELETE(delete##PvmSt11align_val_t)                                                             \
    DELETE(delete##PvSt11align_val_tRKSt9nothrow_t)

OPERATORS(_Znw, _Zdl)
OPERATORS(_Zna, _Zda)

#define SIZED(name) ALLOCATES(name, size, (size_t size, size_t more), (size, more))
#define COUNTED(name)                                                                              \
    ALLOCATES(name, product(count, size), (size_t count, size_t size, size_t more),                \
              (count, size, more))
#define RESIZED(name)                                                                              \
    RESIZES(name, size, (void *block, size_t size, size_t more), (block, size, more))
#define FREED(name) FREES(name, (void *block, size_t size, size_t more), (block, size, more))

SIZED(mallocx)
RESIZED(rallocx)
FREED(dallocx)
FREED(sdallocx)

SIZED(mi_malloc)
SIZED(mi_malloc_small)
SIZED(mi_malloc_aligned)
SIZED(mi_zalloc)
SIZED(mi_zalloc_small)
SIZED(mi_zalloc_aligned)
COUNTED(mi_calloc)
COUNTED(mi_calloc_aligned)
COUNTED(mi_mallocn)
RESIZED(mi_realloc)
RESIZED(mi_realloc_aligned)
FREED(mi_free)
FREED(mi_free_size)
FREED(mi_free_aligned)
FREED(mi_free_size_aligned)

SIZED(tc_malloc)
COUNTED(tc_calloc)
RESIZED(tc_realloc)
FREED(tc_free)
FREED(tc_free_sized)
