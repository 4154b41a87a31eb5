/* Hooks Python's own allocators, which cut objects out of large mappings. Those mappings, and the
 * larger blocks that they pass on to malloc, are inside the hooks and so are not counted again.
 * The hooks add nothing to a block, so it does not matter which blocks came before them.
 *
 * Python's usual allocator, pymalloc, is so quick that hooks of its frees would be felt. But it
 * passes large blocks on to the raw allocator, and knows them by their addresses. So a block that
 * may be sampled is made a raw one, and the frees of all others take no detour. */
#include "record/source/heap/library/python.h"

enum {
    DOMAIN_RAW = 0, /* then come other memory, and objects */
    DOMAINS = 3,
    LARGEST_POOLED = 512, /* in pymalloc */
    WRAPPED_MAX = 16,
    UNPOOLED_COST = 400, /* ns, with its free and the cache misses that it causes */
};

/* A hook's context is one of these. They are never changed, as Python may keep a hook for later. */
static struct python_allocator wrapped[WRAPPED_MAX];
static size_t wrapped_count;
static struct python_allocator pymalloc;
static struct python_arenas arenas;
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

/* Call it inside the allocator. The block is all zeros. */
static void *allocate_unpooled(size_t size)
{
    heap_charge(UNPOOLED_COST);
    void *block = pymalloc.allocate_zeros(pymalloc.context, 1, LARGEST_POOLED + 1);
    return block ? pymalloc.resize(pymalloc.context, block, size) ?: block : NULL;
}

/* The hooks jump here, so its caller is theirs. */
__attribute__((noinline)) static void *count_small(size_t size)
{
    uint64_t outside = heap_enter();
    void *block = allocate_unpooled(size);
    heap_leave(outside);
    return count(block, size, HEAP_CALLER);
}

/* A large block is counted by the raw allocator's hook. */
static void *hook_pymalloc(void *context, size_t size)
{
    return size > LARGEST_POOLED || heap_skips(size) ? pymalloc.allocate(context, size)
                                                     : count_small(size);
}

static void *hook_pymalloc_zeros(void *context, size_t items, size_t size)
{
    return items * size > LARGEST_POOLED || heap_skips(items * size)
               ? pymalloc.allocate_zeros(context, items, size)
               : count_small(items * size);
}

static void *hook_pymalloc_resize(void *context, void *old, size_t size)
{
    if (size > LARGEST_POOLED)
        return pymalloc.resize(context, old, size);
    bool is_skipped = heap_skips(size);
    uint64_t outside = heap_enter();
    void *block = pymalloc.resize(context, old, size);
    void *unpooled = block && !is_skipped ? allocate_unpooled(size) : NULL;
    if (unpooled) {
        __builtin_memcpy(unpooled, block, size);
        pymalloc.release(context, block);
    }
    heap_leave(outside);
    return unpooled ? count(unpooled, size, HEAP_CALLER) : block;
}

static void *hook_arena(void *context, size_t size)
{
    uint64_t outside = heap_enter();
    void *arena = arenas.allocate(context, size);
    heap_leave(outside);
    return arena;
}

static bool has_pymalloc(void)
{
    /* Python 3.12 crashes if it is asked before it starts. Its program then has the default. */
    if (python.interpreter.layout.minor == 12 && !python.own_state()) {
        struct python_allocator raw, objects;
        python.get_allocator(DOMAIN_RAW, &raw);
        python.get_allocator(DOMAINS - 1, &objects);
        return python.is_program && raw.allocate != objects.allocate;
    }
    const char *name = python.allocator_name ? python.allocator_name() : NULL, *wanted = "pymalloc";
    while (name && *name && *name == *wanted)
        name++, wanted++;
    return name && !*name && !*wanted;
}

static void hook_pools(void)
{
    struct python_arenas present;
    python.get_arenas(&present);
    if (present.allocate != hook_arena &&
        (!arenas.allocate || arenas.allocate == present.allocate)) {
        arenas = present;
        python.set_arenas(&(struct python_arenas){arenas.context, hook_arena, arenas.release});
    }
    for (int domain = DOMAIN_RAW + 1; domain < DOMAINS; domain++) {
        python.get_allocator(domain, &pymalloc);
        python.set_allocator(
            domain, &(struct python_allocator){pymalloc.context, hook_pymalloc, hook_pymalloc_zeros,
                                               hook_pymalloc_resize, pymalloc.release});
    }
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
    if (has_pymalloc())
        hook_pools();
    for (int domain = DOMAIN_RAW; domain < DOMAINS; domain++) {
        struct python_allocator present, *next;
        python.get_allocator(domain, &present);
        if (present.allocate != hook_allocate && present.allocate != hook_pymalloc &&
            (next = keep(&present)))
            python.set_allocator(domain, &(struct python_allocator){next, hook_allocate,
                                                                    hook_allocate_zeros,
                                                                    hook_resize, hook_release});
    }
}

bool python_hooks_work(void)
{
    return has_counted;
}
