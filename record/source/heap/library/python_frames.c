/* The walk of libsample/runtime/python/walk.h, for the thread that takes a sample.
 *
 * A thread's frames are in order whenever it allocates, as tracemalloc needs too. Nothing frees
 * them while it has the GIL. Otherwise a finalization in another thread may, so the kernel reads
 * them. Other threads' states come and go at any time, and are never searched. */
#include "libsample/runtime/python/walk.h"
#include "record/source/heap/library/python.h"
#include "record/source/heap/writer.h"

#include <pthread.h>
#include <sys/uio.h>

enum {
    WALKERS = 64,
    LOWEST_ADDRESS = 1 << 16, /* anything below is a field of a null pointer */
};

/* It is too large for a thread's stack. */
struct walker {
    struct python_walk walk;
    const struct heap_message *sample;
    bool reads_directly;
};

static struct walker walkers[WALKERS];
static WIPED_ON_FORK atomic_bool is_taken[WALKERS];
static uint64_t seen[WALK_SEEN_SLOTS];

static struct walker *walker_of(struct python_walk *walk)
{
    return (struct walker *)walk;
}

static inline bool python_read(struct python_walk *walk, void *into, uint64_t address,
                               uint64_t size)
{
    if (!size || address < LOWEST_ADDRESS)
        return !size;
    if (walker_of(walk)->reads_directly) {
        __builtin_memcpy(into, (const void *)address, size);
        return true;
    }
    struct iovec local = {into, size}, remote = {(void *)address, size};
    return !heap_shared->is_sandboxed && RAW_CALL(process_vm_readv, walk->stack.tid, (long)&local,
                                                  1, (long)&remote, 1) == (long)size;
}

static bool python_send(struct python_walk *walk, const struct walk_header *bytes, uint64_t size)
{
    const struct heap_message *sample = walker_of(walk)->sample;
    struct heap_message message = {
        .type = HEAP_WALK, .time = sample->time, .pid = sample->pid, .tid = sample->tid};
    void *room = heap_take_chunks(heap_shared, &message, size);
    if (!room)
        return false;
    __builtin_memcpy(room, bytes, size);
    return heap_write(heap_shared, &message);
}

static uint64_t *python_seen(struct python_walk *walk, uint32_t slot)
{
    (void)walk;
    return &seen[slot];
}

static struct walk_hint *python_hint(struct python_walk *walk, uint32_t slot)
{
    (void)walk, (void)slot;
    return NULL;
}

/* Before 3.12, the running state differs from a thread's own in a subinterpreter, and may be
 * another thread's. Python's thread-local variables are out of reach while the loader allocates, as
 * it may be moving their table. Returns whether the thread has the GIL. */
static bool claim_states(struct python_walk *walk, const struct heap_caller *caller)
{
    static THREAD_LOCAL uint64_t own;
    uint64_t running = 0;
    if (!range_has(loader_code, (const void *)caller->pc)) {
        own = (uintptr_t)python.own_state();
        running = (uintptr_t)python.running_state();
    }
    bool has_gil = own && own == running;
    bool is_finalizer = python.is_program && is_first_thread();
    walker_of(walk)->reads_directly = has_gil || (is_finalizer && !running);
    if (own)
        python_claim(walk, own);
    if (own && running && !has_gil)
        python_claim(walk, running);
    walk->owned |= !own; /* it simply has no frames */
    return has_gil;
}

bool python_send_frames(const struct heap_message *sample, const struct heap_caller *caller)
{
    size_t i = 0;
    while (atomic_exchange(&is_taken[i], true))
        if (++i == WALKERS)
            return false;
    struct python_walk *walk = &walkers[i].walk;
    walkers[i].sample = sample;
    walkers[i].reads_directly = true;
    walk->of = python.interpreter;
    walk->stack.ip = caller->pc - 1;
    walk->stack.pid = sample->pid;
    walk->stack.tid = sample->tid;
    python_begin(walk, pthread_self(), sample->tid);
    walk->interpreter = 0;
    bool has_gil = claim_states(walk, caller);
    for (int steps = 0; steps < PYTHON_STEPS_MAX && python_step(walk);)
        steps++;
    python_finish(walk);
    /* A state begins with its link to the one before it. */
    bool is_alone = has_gil && walk->own && !python_follow(walk, walk->own) &&
                    !python_follow(walk, walk->own + walk->of.layout.thread_next);
    is_taken[i] = false;
    return is_alone;
}
