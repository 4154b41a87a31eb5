/* The walk of libsample/runtime/python/walk.h, for the thread that takes a sample.
 *
 * A thread's frames are in order whenever it allocates, as tracemalloc needs too. Nothing changes
 * them while it has the GIL. Otherwise a finalization may free them, which python_must_keep
 * prevents. But a program that embeds Python may do anything with a state, so there the kernel
 * reads them. Other threads' states come and go at any time, and are never searched. */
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
struct own_walk {
    struct python_walk walk;
    const struct heap_message *sample;
    bool reads_directly;
};

static struct own_walk walkers[WALKERS];
static WIPED_ON_FORK atomic_bool is_taken[WALKERS];
static struct own_walk glancer; /* for single reads, which change nothing in it */
static uint64_t seen[WALK_SEEN_SLOTS];
WIPED_ON_FORK _Atomic unsigned python_walks;

static struct own_walk *walker_of(struct python_walk *walk)
{
    return (struct own_walk *)walk;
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
    sample_system_calls++;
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

/* Returns whether the thread has the GIL. Before 3.12, the running state may be another thread's,
 * or this one's in a subinterpreter. Python's thread-local variables are out of reach while the
 * loader allocates, as it may be moving their table. */
static bool claim_states(struct python_walk *walk, const struct heap_caller *caller, bool is_kept)
{
    static THREAD_LOCAL uint64_t own;
    uint64_t running = 0;
    bool is_known = !range_has(loader_code, (const void *)caller->pc);
    if (is_known) {
        own = (uintptr_t)python.own_state();
        running = (uintptr_t)python.running_state();
    }
    walker_of(walk)->reads_directly = false;
    bool has_gil = own && running && (own == running || python_claim(walk, running));
    walker_of(walk)->reads_directly = has_gil || (is_kept && is_known);
    if (own)
        python_claim(walk, own);
    walk->owned |= !own; /* it simply has no frames */
    return has_gil;
}

void python_prepare_frames(void)
{
    glancer.walk.of = python.interpreter;
    glancer.reads_directly = true;
}

uint64_t python_place(const struct heap_caller *caller)
{
    if (!python.is_found || range_has(loader_code, (const void *)caller->pc))
        return 0;
    struct python_walk *walk = &glancer.walk;
    void *state = python.own_state();
    uint64_t frame =
        state && state == python.running_state() ? python_first_frame(walk, (uintptr_t)state) : 0;
    return walk_mix(python_follow(walk, frame + walk->of.layout.frame_code),
                    (uint32_t)python_follow(walk, frame + walk->of.layout.frame_instruction));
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
    python_walks++;
    bool is_kept = python.is_program && python_hooks_work() && !python.is_finalizing();
    bool has_gil = claim_states(walk, caller, is_kept);
    for (int steps = 0; steps < PYTHON_STEPS_MAX && python_step(walk);)
        steps++;
    python_finish(walk);
    /* A state begins with its link to the one before it. */
    bool is_alone = has_gil && walk->own && !python_follow(walk, walk->own) &&
                    !python_follow(walk, walk->own + walk->of.layout.thread_next);
    python_walks--;
    is_taken[i] = false;
    return is_alone;
}
