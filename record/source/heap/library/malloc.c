/* The hooks of the C library's allocator, or of whichever library replaces it. */
#include "record/source/heap/library/shapes.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    THREAD_VECTOR_ENTRY = 16 /* the loader allocates those for each new thread */
};

/* It is too large to be had if it overflows. */
static inline size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

ALLOCATES(malloc, size, (size_t size), (size))
ALLOCATES(aligned_alloc, size, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(memalign, size, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(valloc, size, (size_t size), (size))
ALLOCATES(pvalloc, size, (size_t size), (size))
RESIZES(realloc, size, (void *block, size_t size), (block, size))
FREES(free, (void *block), (block))

/* The loader calls calloc after it has mapped a library, and before any code of that runs. */
DECLARE_HOOK(void *, calloc, (size_t count, size_t size));
COUNTER(calloc, product(count, size), (size_t count, size_t size), (count, size))

void *hook_calloc(size_t count, size_t size)
{
    if (range_has(loader_code, __builtin_return_address(0)) && size != THREAD_VECTOR_ENTRY)
        code_send();
    if (LIKELY(next_calloc.address) && heap_skips(product(count, size)))
        return CALL_NEXT(calloc, (count, size));
    return count_calloc(HEAP_CALLER, count, size);
}

DECLARE_HOOK(int, posix_memalign, (void **block, size_t alignment, size_t size));

int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!next_posix_memalign.address && !start_finding())
        return ENOMEM;
    if (heap_skips(size))
        return CALL_NEXT(posix_memalign, (block, alignment, size));
    uint64_t outside = heap_enter();
    int failure = CALL_NEXT(posix_memalign, (block, alignment, size));
    heap_leave(outside);
    heap_count(failure ? NULL : *block, size, HEAP_CALLER);
    return failure;
}

/* Some allocators have these, and some leave them to the C library, which calls the hooks above.
 * Either way they mean the same as those, in whichever file the program finds those. */
EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    return realloc(block, product(count, size));
}

EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    free(block);
}
