/* Hooks Python's own allocators, which cut objects out of large mappings. Those mappings, and the
 * larger blocks that they pass on to malloc, are inside the hooks and so are not counted again.
 * The hooks add nothing to a block, so it does not matter which blocks came before them. */
#include "record/source/heap/library/python.h"

enum {
    DOMAINS = 3, /* raw memory, other memory, and objects */
    WRAPPED_MAX = 16,
};

/* A hook's context is one of these. They are never changed, as Python may keep a hook for later. */
static struct python_allocator wrapped[WRAPPED_MAX];
static size_t wrapped_count;
static atomic_bool has_counted;

__attribute__((noinline)) static void *count(void *block, size_t size,
                                             const struct heap_caller *caller)
{
    if (!has_counted && python.is_initialized())
        has_counted = true;
    return heap_count(block, size, caller);
}

static void *hook_allocate(void *context, size_t size)
{
    const struct python_allocator *next = context;
    uint64_t outside = heap_enter();
    void *block = next->allocate(next->context, size);
    heap_leave(outside);
    return heap_skips(size) ? block : count(block, size, HEAP_CALLER);
}

/* Python has checked that the product does not overflow. */
static void *hook_allocate_zeros(void *context, size_t items, size_t size)
{
    const struct python_allocator *next = context;
    uint64_t outside = heap_enter();
    void *block = next->allocate_zeros(next->context, items, size);
    heap_leave(outside);
    return heap_skips(items * size) ? block : count(block, items * size, HEAP_CALLER);
}

static void *hook_resize(void *context, void *old, size_t size)
{
    const struct python_allocator *next = context;
    struct heap_resize resize = heap_begin_resize(old);
    uint64_t outside = heap_enter();
    void *block = next->resize(next->context, old, size);
    heap_leave(outside);
    heap_end_resize(resize, block);
    return heap_skips(size) ? block : count(block, size, HEAP_CALLER);
}

static void hook_release(void *context, void *block)
{
    const struct python_allocator *next = context;
    if (heap_may_be_sampled(block))
        heap_release(block);
    if (!python_must_keep())
        next->release(next->context, block);
}

/* Returns NULL if there is no room. */
static struct python_allocator *keep(const struct python_allocator *allocator)
{
    for (size_t i = 0; i < wrapped_count; i++)
        if (!__builtin_memcmp(&wrapped[i], allocator, sizeof *allocator))
            return &wrapped[i];
    if (wrapped_count == WRAPPED_MAX)
        return NULL;
    wrapped[wrapped_count] = *allocator;
    return &wrapped[wrapped_count++];
}

void python_hook_objects(void)
{
    for (int domain = 0; domain < DOMAINS; domain++) {
        struct python_allocator present, *next;
        python.get_allocator(domain, &present);
        if (present.allocate != hook_allocate && (next = keep(&present)))
            python.set_allocator(domain, &(struct python_allocator){next, hook_allocate,
                                                                    hook_allocate_zeros,
                                                                    hook_resize, hook_release});
    }
}

bool python_hooks_work(void)
{
    return has_counted;
}
