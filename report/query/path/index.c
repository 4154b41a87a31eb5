/* Finds exits, turns on a CPU and waits by their times. */
#include "report/query/path/walker.h"

#include "libsample/base/text.h"

/* A thread that was seen this shortly before its program's end is taken to have lived to it. */
#define LAST_SEEN (20 * NS_PER_MS)
#define LONGEST_DYING (100 * NS_PER_MS)

static int by_scope_and_time(const void *left, const void *right)
{
    const struct task_end *a = left, *b = right;
    return COMPARE(a->scope, b->scope) ?: COMPARE(a->time, b->time) ?: COMPARE(a->id, b->id);
}

void index_begin(struct walker *walker)
{
    const struct profile *profile = walker->profile;
    const struct history *history = &profile->history;
    walker->natures = must_calloc(profile->sums.len + 1, sizeof *walker->natures);
    walker->wakings = must_calloc(profile->wakers.len + 1, sizeof *walker->wakings);
    walker->pipes = must_calloc(profile->calls.len + 1, sizeof *walker->pipes);
    vec_each (call, &profile->calls)
        if (starts_with(call->target, "pipe:["))
            walker->pipes[call - profile->calls.at] =
                (uint32_t)strtoul(call->target + strlen("pipe:["), NULL, 10);
    walker->habits = must_calloc(history->threads.len + 1, sizeof *walker->habits);
    walker->finishers = no_ids(history->programs.len);
    walker->last_left = no_ids(history->programs.len);
    walker->left_waits = must_calloc(history->threads.len + 1, sizeof(struct past_wait *));
    walker->turns =
        must_calloc(history->programs.len + profile->runs.len + 1, sizeof *walker->turns);
    for (uint32_t id = 0; id < history->programs.len; id++) {
        const struct past_program *program = &walker->programs[id];
        if (program->first_thread == NO_ID)
            continue;
        if (program->parent != NO_ID)
            vec_push(&walker->children,
                     (struct task_end){program->to, walker->programs[program->parent].process, id});
        if (program->input)
            vec_push(&walker->readers, (struct task_end){program->from, program->input, id});
        if (program->output)
            vec_push(&walker->writers, (struct task_end){program->from, program->output, id});
        if (program->ended && program->after == NO_ID)
            vec_push(&walker->exits, (struct task_end){program->to, program->run, id});
    }
    for (uint32_t id = 0; id < history->threads.len; id++) {
        const struct past_thread *thread = &walker->threads[id];
        if (id != walker->programs[thread->program].main_thread &&
            exit_killed_since(walker, id) == UINT64_MAX)
            vec_push(&walker->joinable, (struct task_end){thread->last, thread->program, id});
    }
    vec_sort(&walker->children, by_scope_and_time);
    vec_sort(&walker->readers, by_scope_and_time);
    vec_sort(&walker->writers, by_scope_and_time);
    vec_sort(&walker->exits, by_scope_and_time);
    vec_sort(&walker->joinable, by_scope_and_time);
}

void index_free(struct walker *walker)
{
    const struct profile *profile = walker->profile;
    for (size_t i = 0; i < profile->history.programs.len + profile->runs.len; i++)
        vec_free(&walker->turns[i]);
    free(walker->turns);
    free(walker->natures);
    free(walker->wakings);
    free(walker->habits);
    free(walker->finishers);
    free(walker->last_left);
    free(walker->left_waits);
    vec_free(&walker->children);
    vec_free(&walker->exits);
    vec_free(&walker->readers);
    vec_free(&walker->writers);
    free(walker->pipes);
    vec_free(&walker->joinable);
}

const struct task_end *index_last_end(const task_end_vec *ends, uint32_t scope, uint64_t time)
{
    size_t low = 0, high = ends->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_scope_and_time(&ends->at[middle], &(struct task_end){time, scope, NO_ID}) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low && ends->at[low - 1].scope == scope ? &ends->at[low - 1] : NULL;
}

const struct task_end *index_beside(const task_end_vec *ends, const struct task_end *end, int step)
{
    return end != (step < 0 ? ends->at : vec_last(ends)) && end[step].scope == end->scope
               ? end + step
               : NULL;
}

/* A turn may be too short to have a length. By timers, nothing shows just when a thread lacked a
 * CPU, so that is a part of its turn. */
static void add_turns(turn_vec *turns, struct walker *walker, uint32_t id)
{
    const struct past_thread *thread = &walker->threads[id];
    uint64_t from = thread->from, killed = exit_killed_since(walker, id);
    vec_each (wait, &thread->waits) {
        if (from >= killed)
            return;
        if (wait->is_ready && walker->by_timers)
            continue;
        if (wait->from > from || (!wait->is_ready && wait != thread->waits.at))
            vec_push(turns, (struct turn){from, wait->from, id, .blocks = !wait->is_ready});
        from = wait->to;
    }
    if (from < MIN(thread->to, killed))
        vec_push(turns, (struct turn){from, thread->to, id});
}

static int by_end(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return COMPARE(a->to, b->to) ?: COMPARE(a->thread, b->thread);
}

const turn_vec *index_turns(struct walker *walker, uint32_t program)
{
    const struct history *history = &walker->profile->history;
    turn_vec *turns =
        &walker->turns[program == NO_ID ? history->programs.len + walker->run : program];
    if (turns->at)
        return turns;
    vec_reserve(turns, 1);
    for (uint32_t id = 0; program == NO_ID && id < history->threads.len; id++)
        if (walker->programs[walker->threads[id].program].run == walker->run)
            add_turns(turns, walker, id);
    if (program != NO_ID)
        for (uint32_t id = walker->programs[program].first_thread; id != NO_ID;
             id = walker->threads[id].next)
            add_turns(turns, walker, id);
    vec_sort(turns, by_end);
    for (size_t i = turns->len, longest = i - 1; i-- > 0;) {
        longest = turns->at[i].from < turns->at[longest].from ? i : longest;
        turns->at[i].longest = longest & INT32_MAX;
    }
    return turns;
}

size_t index_find_turn(const turn_vec *turns, uint64_t time)
{
    size_t low = 0, high = turns->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (turns->at[middle].to >= time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct past_wait *index_wait_before(const struct past_thread *thread, uint64_t time)
{
    size_t low = 0, high = thread->waits.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (thread->waits.at[middle].from >= time)
            high = middle;
        else
            low = middle + 1;
    }
    return low ? &thread->waits.at[low - 1] : NULL;
}

const struct past_wait *index_last_block(const struct past_thread *thread,
                                         const struct past_wait *wait)
{
    enum {
        MOST_PREEMPTIONS = 64
    };
    size_t end = wait ? (size_t)(wait - thread->waits.at) : thread->waits.len;
    for (size_t i = end; i-- > 0 && end - i <= MOST_PREEMPTIONS;)
        if (!thread->waits.at[i].is_ready)
            return &thread->waits.at[i];
    return NULL;
}

/* The thread that ends a program wakes the others to kill them. So it is the one whose last wait
 * ended first. */
static uint32_t longest_awake(const struct walker *walker, uint32_t program)
{
    uint64_t last_seen = 0, earliest = UINT64_MAX;
    uint32_t first = walker->programs[program].first_thread, found = first;
    for (uint32_t id = first; id != NO_ID; id = walker->threads[id].next)
        last_seen = MAX(last_seen, walker->threads[id].last);
    for (uint32_t id = first; id != NO_ID; id = walker->threads[id].next) {
        const struct past_thread *thread = &walker->threads[id];
        const struct past_wait *block = index_last_block(thread, NULL);
        uint64_t woken = block ? block->to : thread->from;
        if (thread->to >= time_before(last_seen, LAST_SEEN) && woken < earliest) {
            earliest = woken;
            found = id;
        }
    }
    return found;
}

uint64_t index_end_of(const struct walker *walker, uint32_t thread)
{
    uint64_t own = walker->threads[thread].to;
    uint64_t all = walker->programs[walker->threads[thread].program].to;
    return own >= time_before(all, LAST_SEEN) ? all : own;
}

/* On a busy machine, the threads that the main one has killed wait long for a CPU to die on. */
static bool main_finishes(const struct walker *walker, const struct past_program *program)
{
    if (program->main_thread == NO_ID)
        return false;
    uint64_t gone = sum_of(walker->threads[program->main_thread].to, LAST_SEEN);
    if (gone >= program->to || sum_of(gone, LONGEST_DYING) < program->to)
        return gone >= program->to;
    for (uint32_t id = program->first_thread; id != NO_ID; id = walker->threads[id].next) {
        const struct past_thread *thread = &walker->threads[id];
        const struct past_wait *block = index_last_block(thread, NULL);
        if ((thread->samples.len && vec_last(&thread->samples)->time > gone) ||
            (block && block->to > gone &&
             walker->profile->wakers.at[block->waker].gap == WAKER_TIMEOUT))
            return false;
    }
    return true;
}

uint32_t index_finisher(struct walker *walker, uint32_t program)
{
    const struct past_program *is = &walker->programs[program];
    if (walker->finishers[program] == NO_ID)
        walker->finishers[program] =
            main_finishes(walker, is) ? is->main_thread : longest_awake(walker, program);
    return walker->finishers[program];
}
