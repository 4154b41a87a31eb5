#include "libsample/runtime/python/outside.h"

#include "libsample/runtime/python/walk.h"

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

static bool is_same(const struct python_string *then, const struct python_string *now)
{
    return then->address == now->address && (!then->digest || then->digest == now->digest);
}

/* The code may have been freed since, so whatever the walk did see of it must be unchanged. */
void python_reread_code(const struct python_outside *with, const struct python_code *unread)
{
    AUTO_FREE struct outside_walk *outside = outside_new(with);
    const struct python_code *code = &outside->walk.code;
    memcpy(&outside->walk.code, unread, offsetof(struct python_code, bytes));
    if (python_describe(&outside->walk, unread->address) &&
        code->first_line == unread->first_line && is_same(&unread->name, &code->name) &&
        is_same(&unread->file, &code->file) && is_same(&unread->lines, &code->lines))
        python_send_code(&outside->walk);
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
    python_begin(walk, thread->pthread, thread->inner_tid);
    for (int steps = 0; steps < PYTHON_STEPS_MAX && python_step(walk);)
        steps++;
    python_finish(walk);
}
