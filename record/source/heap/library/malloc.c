/* The hooks of the C library's allocator, or of whichever library replaces it. */
#include "record/source/heap/library/shapes.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    THREAD_VECTOR_ENTRY = 16 /* the loader allocates those for each new thread */
};

/* No allocator's malloc calls its other functions, so this one ends in a jump. */
DECLARE_HOOK(void *, malloc, (size_t size));

SLOW static void *count_malloc(size_t size, const struct heap_caller *caller)
{
    return heap_count(IS_READY(malloc) ? CALL_INSIDE(malloc, (size)) : NULL, size, caller);
}

void *hook_malloc(size_t size)
{
    if (LIKELY(next_malloc.address) && heap_skips(size))
        return CALL_NEXT(malloc, (size));
    return count_malloc(size, HEAP_CALLER);
}

ALLOCATES(aligned_alloc, size, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(memalign, size, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(valloc, size, (size_t size), (size))
ALLOCATES(pvalloc, size, (size_t size), (size))
RESIZES(realloc, size, (void *block, size_t size), (block, size))
FREES(free, (void *block), (block))

/* The loader calls calloc after it has mapped a library, and before any code of that runs. */
DECLARE_HOOK(void *, calloc, (size_t count, size_t size));

void *hook_calloc(size_t count, size_t size)
{
    if (range_has(loader_code, __builtin_return_address(0)) && size != THREAD_VECTOR_ENTRY)
        code_send();
    void *block = IS_READY(calloc) ? CALL_INSIDE(calloc, (count, size)) : NULL;
    return COUNT(block, product(count, size));
}

DECLARE_HOOK(int, posix_memalign, (void **block, size_t alignment, size_t size));

int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    int failure =
        IS_READY(posix_memalign) ? CALL_INSIDE(posix_memalign, (block, alignment, size)) : ENOMEM;
    if (!failure && !heap_skips(size))
        heap_count(*block, size, HEAP_CALLER);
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
