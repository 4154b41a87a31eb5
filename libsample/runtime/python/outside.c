#include "libsample/runtime/python/outside.h"

#include "libsample/runtime/python/walk.h"

enum {
    /* Where what a pthread_t points to holds the thread's id, on x86-64. */
    TID_IN_GLIBC = 720,
    TID_IN_MUSL = 48,
    TID_MAX = 1 << 22,
};

struct outside_walk {
    const struct python_outside *with;
    uint64_t seen;
    struct python_walk walk;
};

static struct outside_walk *outside_of(struct python_walk *walk)
{
    return CONTAINER_OF(walk, struct outside_walk, walk);
}

static bool python_read(struct python_walk *walk, void *into, uint64_t address, uint64_t size)
{
    struct python_memory *memory = outside_of(walk)->with->memory;
    return !size || memory->read(memory, into, address, size);
}

static bool python_send(struct python_walk *walk, const struct walk_header *message, uint64_t size)
{
    captures_add(outside_of(walk)->with->captures, message, size);
    return true;
}

/* The known code is looked up directly, so one slot does. */
static uint64_t *python_seen(struct python_walk *walk, uint32_t slot __attribute__((unused)))
{
    struct outside_walk *outside = outside_of(walk);
    bool is_known = map_get(&outside->with->known->function_of_id, walk->code.id) != NO_ID;
    outside->seen = is_known ? walk->code.id : 0;
    return &outside->seen;
}

static struct walk_hint *python_hint(struct python_walk *walk, uint32_t slot)
{
    return &outside_of(walk)->with->hints[slot];
}

static struct outside_walk *outside_new(const struct python_outside *with)
{
    struct outside_walk *outside = must_calloc(1, sizeof *outside);
    outside->with = with;
    return outside;
}

void python_reread_code(const struct python_outside *with, const struct python_code *unread)
{
    AUTO_FREE struct outside_walk *outside = outside_new(with);
    memcpy(&outside->walk.code, unread, offsetof(struct python_code, bytes));
    python_send_code(&outside->walk);
}

/* If the state that the walk comes to next is this thread's, tells the walk so. Otherwise it leaves
 * a hint for the thread whose state it is, to spare its own walk the search. */
static void recognise(struct python_walk *walk, uint32_t tid)
{
    uint64_t pthread = python_follow(walk, walk->thread + walk->of.layout.thread_id);
    static const uint64_t places[] = {TID_IN_GLIBC, TID_IN_MUSL};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uint32_t found = (uint32_t)python_follow(walk, pthread + places[i]);
        if (found == tid)
            walk->pthread = pthread;
        else if (found && found < TID_MAX && !walk->hinted)
            python_keep_hint(
                walk, (struct walk_hint){.key = python_key(walk, found), .state = walk->thread});
    }
}

void python_read_still(const struct python_outside *with,
                       const struct python_interpreter *interpreter,
                       const struct still_thread *thread)
{
    AUTO_FREE struct outside_walk *outside = outside_new(with);
    struct python_walk *walk = &outside->walk;
    walk->of = *interpreter;
    walk->stack.time = thread->time;
    walk->stack.ip = thread->ip;
    walk->stack.tid = (uint32_t)thread->task.tid;
    /* On x86-64 a thread's pthread_t is its thread pointer. */
    python_begin(walk, thread->thread_pointer ?: UINT64_MAX, thread->inner_tid);
    int steps = 0;
    do {
        if (walk->thread && !walk->frame && !thread->thread_pointer)
            recognise(walk, thread->inner_tid);
    } while (python_step(walk) && ++steps < PYTHON_STEPS_MAX);
    if (walk->stack.count || thread->thread_pointer)
        python_finish(walk);
}
