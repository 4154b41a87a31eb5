/* An exiting thread records no wake-up, even with root. So exits are matched to waits by time. */
#include "report/query/path/causes.h"

/* A process can be reaped only some time after its exit is recorded. */
#define EXITING (4 * NS_PER_MS)

enum {
    MOST_LATE_LOOKS = 64
};

/* Pipes are inherited, so the other end is with the parent or with one of its descendants. */
bool may_be_peers(const struct walker *walker, const struct question *asked, uint32_t other)
{
    const struct past_program *programs = walker->programs;
    uint32_t parent = programs[asked->program].parent;
    if (parent == NO_ID)
        return true;
    for (int i = 0; i < GENERATIONS && other != NO_ID; i++, other = programs[other].parent)
        if (programs[other].process == programs[parent].process)
            return true;
    return false;
}

static uint64_t birth_of(const struct walker *walker, uint32_t program)
{
    return walker->programs[walker->programs[program].process].from;
}

static struct cause go_to_end(struct walker *walker, const struct question *asked,
                              const struct task_end *end)
{
    return end ? go_to(asked, index_finisher(walker, end->id), end->time) : STAYS;
}

/* The last exit of a child between the question's times; or with `by_exec`, the last exec. */
static const struct task_end *find_child(const struct walker *walker, const struct question *asked,
                                         bool by_exec)
{
    const task_end_vec *ends = &walker->children;
    const struct task_end *end =
        index_last_end(ends, walker->programs[asked->program].process, asked->latest);
    for (int i = 0; end && i < NEIGHBOURS && end->time >= asked->earliest; i++) {
        const struct past_program *child = &walker->programs[end->id];
        if (birth_of(walker, end->id) < asked->time && (child->after != NO_ID) == by_exec &&
            (child->ended || asked->wait->is_unfinished))
            return end;
        end = index_beside(ends, end, -1);
    }
    return NULL;
}

struct cause exit_of_child(struct walker *walker, const struct question *asked)
{
    return go_to_end(walker, asked, find_child(walker, asked, false));
}

/* Estimates can put a parent's wait around the fork that followed it. An exit long before is then
 * not what the path came for. A wait in vfork ends with an exec. */
struct cause exit_of_awaited_child(struct walker *walker, const struct question *asked)
{
    struct question whole = *asked;
    whole.earliest = asked->latest >= asked->wait->to ? asked->wait->from : asked->earliest;
    const struct task_end *end = find_child(walker, &whole, false);
    whole.latest = sum_of(asked->wait->to, walker->reach);
    end = end ?: find_child(walker, &whole, false);
    whole.latest = asked->latest;
    return go_to_end(walker, asked, end ?: find_child(walker, &whole, true));
}

/* The exit of one stage of a pipeline closes the pipe of the next. */
struct cause exit_of_relative(struct walker *walker, const struct question *asked)
{
    const struct task_end *end = index_last_end(&walker->exits, walker->run, asked->latest);
    for (int i = 0; end && i < NEIGHBOURS && end->time >= asked->earliest; i++) {
        if (end->id != asked->program && walker->programs[end->id].from < asked->time &&
            may_be_peers(walker, asked, end->id))
            return go_to_end(walker, asked, end);
        end = index_beside(&walker->exits, end, -1);
    }
    return STAYS;
}

/* A sleep is taken to be cut short if the two before it were longer. An estimate can give one a
 * part of the next. */
static bool is_cut(const struct walker *walker, const struct past_thread *thread,
                   const struct past_wait *last)
{
    uint64_t shortest = UINT64_MAX;
    const struct past_wait *before = index_last_block(thread, last);
    for (int i = 0; i < 2 && before && are_alike(walker->profile, before, last); i++) {
        shortest = MIN(shortest, before->to - before->from);
        before = index_last_block(thread, before);
    }
    return shortest != UINT64_MAX && last->to - last->from < shortest / 10 * 9;
}

uint64_t exit_killed_since(struct walker *walker, uint32_t id)
{
    const struct past_thread *thread = &walker->threads[id];
    const struct past_program *program = &walker->programs[thread->program];
    uint64_t near_end = time_before(program->to, LATEST);
    const struct past_wait *last = index_wait_before(thread, near_end);
    size_t samples = thread->samples.len;
    if (!program->ended || !last || last->is_ready || last->to < near_end ||
        (samples > 1 && thread->samples.at[samples - 2].time > last->to))
        return UINT64_MAX;
    enum nature nature = nature_of(walker, last);
    return is_cut(walker, thread, last) || nature == NATURE_IDLE || nature == NATURE_SIGNAL ||
                   nature == NATURE_THREAD || nature == NATURE_JOIN
               ? last->to
               : UINT64_MAX;
}

struct cause exit_of_thread(const struct walker *walker, const struct question *asked)
{
    const struct task_end *end = index_last_end(&walker->joinable, asked->program, asked->latest);
    for (int i = 0; end && i < NEIGHBOURS; i++) {
        const struct past_thread *thread = &walker->threads[end->id];
        if (end->id != asked->thread && thread->to >= asked->earliest &&
            thread->from < asked->time && !is_left(walker, end->id, asked->time))
            return go_to(asked, end->id, thread->to);
        end = index_beside(&walker->joinable, end, -1);
    }
    return STAYS;
}

/* When the parent started its next child after this exit, or UINT64_MAX. */
static uint64_t birth_after(const struct walker *walker, const struct task_end *exit)
{
    uint64_t first = UINT64_MAX;
    const struct task_end *later = exit;
    for (int i = 0; i < NEIGHBOURS && (later = index_beside(&walker->children, later, 1)); i++)
        if (birth_of(walker, later->id) > exit->time)
            first = MIN(first, birth_of(walker, later->id));
    return first;
}

/* A parent that polls for its child sleeps again and again until that has exited. It then does
 * something else, if only to start the next child. */
static bool polls_for(struct walker *walker, const struct question *asked,
                      const struct task_end *exit)
{
    const struct past_thread *thread = &walker->threads[asked->thread];
    const struct past_wait *before = index_last_block(thread, asked->wait), *next = asked->wait + 1;
    /* A short wait may have no stack to tell its kind by. */
    if (!before || before->to < birth_of(walker, exit->id) ||
        (nature_of(walker, before) != nature_of(walker, asked->wait) &&
         nature_of(walker, before) != NATURE_UNKNOWN))
        return false;
    uint64_t birth = birth_after(walker, exit);
    uint64_t reapable = sum_of(exit->time, walker->by_timers ? LATEST : EXITING);
    while (next <= vec_last(&thread->waits) && next - asked->wait < MOST_LATE_LOOKS &&
           (next->is_ready || (next->from <= reapable && next->from < birth)))
        next++;
    return next > vec_last(&thread->waits) || !are_alike(walker->profile, next, asked->wait) ||
           birth <= sum_of(next->from, walker->reach);
}

/* The exit of the same program, if the parent ran that just before or just after this one. */
static const struct task_end *find_repeat(const struct walker *walker, const struct task_end *own,
                                          int step)
{
    const struct task_end *end = own;
    for (int i = 0; i < NEIGHBOURS && (end = index_beside(&walker->children, end, step)); i++) {
        const struct task_end *first = step < 0 ? end : own, *second = step < 0 ? own : end;
        uint64_t born = birth_of(walker, second->id);
        if (walker->programs[end->id].name == walker->programs[own->id].name &&
            born >= first->time && born - first->time <= LATEST)
            return end;
    }
    return NULL;
}

/* A shell polls in the same way, but each sleep is a process. */
static const struct task_end *find_polled_sibling(const struct walker *walker,
                                                  const struct question *asked)
{
    const struct past_program *sleeper = &walker->programs[asked->program];
    if (sleeper->parent == NO_ID || strcmp(sleeper->name, "sleep") != 0)
        return NULL;
    const task_end_vec *ends = &walker->children;
    const struct task_end *own =
        index_last_end(ends, walker->programs[sleeper->parent].process, sleeper->to);
    if (!own || own->id != asked->program || find_repeat(walker, own, 1))
        return NULL;
    const struct task_end *last = find_repeat(walker, own, -1);
    for (const struct task_end *end = own - 1; last && end > last; end--)
        if (walker->programs[end->id].after == NO_ID && end->time > asked->wait->from &&
            birth_of(walker, end->id) < birth_of(walker, last->id))
            return end;
    return NULL;
}

struct cause exit_of_polled_child(struct walker *walker, const struct question *asked)
{
    struct question whole = *asked;
    whole.earliest = asked->wait->from;
    const struct task_end *exit = find_child(walker, &whole, false);
    return go_to_end(walker, asked,
                     exit && polls_for(walker, asked, exit) ? exit
                                                            : find_polled_sibling(walker, asked));
}
