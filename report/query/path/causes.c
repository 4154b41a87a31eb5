/* Who ended a wait, and who started a thread: as recorded, or else as exits and turns on a CPU
 * suggest. */
#include "report/query/path/causes.h"

/* Of the last few programs whose stdin or stdout is the other end of the wait's pipe, the one that
 * ran last. */
static struct cause find_at_other_end(struct walker *walker, const struct question *asked)
{
    const struct profile *profile = walker->profile;
    uint32_t call = profile->contexts.at[profile->sums.at[asked->wait->sum].context].call;
    uint32_t pipe = call == NO_ID ? 0 : walker->pipes[call];
    bool writes = pipe && (pipe == walker->programs[asked->program].output ||
                           strstr(profile->calls.at[call].name, "write"));
    const task_end_vec *others = writes ? &walker->readers : &walker->writers;
    const struct task_end *other = pipe ? index_last_end(others, pipe, asked->time) : NULL;
    struct cause cause = STAYS;
    for (int i = 0; other && i < NEIGHBOURS; i++) {
        struct cause found = walker->programs[other->id].run == walker->run
                                 ? find_runner(walker, asked, other->id, EVIDENCE_RECENT)
                                 : STAYS;
        if (found.thread != NO_ID && (cause.thread == NO_ID || found.time > cause.time))
            cause = found;
        other = index_beside(others, other, -1);
    }
    return cause;
}

static bool has_threads(const struct walker *walker, uint32_t program)
{
    return walker->threads[walker->programs[program].first_thread].next != NO_ID;
}

/* An exit some time ago is less likely the cause than a handoff just now. */
static struct cause guess_thread(struct walker *walker, const struct question *asked,
                                 enum evidence least)
{
    struct cause exit = exit_of_thread(walker, asked);
    if (exit.thread != NO_ID && (nature_of(walker, asked->wait) == NATURE_JOIN ||
                                 exit.time >= time_before(asked->time, HANDOFF)))
        return exit;
    struct cause runner =
        find_runner(walker, asked, asked->program, exit.thread != NO_ID ? EVIDENCE_TICK : least);
    return runner.thread != NO_ID ? runner : exit;
}

/* Whether the wait may have ended only because another thread ended the program. */
static bool may_die_in(const struct walker *walker, const struct question *asked)
{
    const struct past_program *program = &walker->programs[asked->program];
    return program->ended && asked->time >= time_before(program->to, LATEST) &&
           has_threads(walker, asked->program);
}

/* With `is_blind`, no waker was sought. Otherwise only a few are missed, such as exiting ones. */
static struct cause guess(struct walker *walker, const struct question *asked, enum nature nature,
                          bool is_blind)
{
    bool is_brief = asked->wait->to - asked->wait->from < NS_PER_MS;
    enum evidence least = is_blind || is_brief ? EVIDENCE_RECENT : EVIDENCE_TICK;
    bool is_inside = has_threads(walker, asked->program) &&
                     (nature == NATURE_THREAD || nature == NATURE_IDLE || nature == NATURE_JOIN);
    struct cause cause = is_inside ? guess_thread(walker, asked, least) : STAYS;
    if (cause.thread == NO_ID && nature == NATURE_PIPE)
        cause = find_at_other_end(walker, asked);
    if (cause.thread == NO_ID)
        cause = exit_of_child(walker, asked);
    if (cause.thread != NO_ID || is_inside || nature == NATURE_SIGNAL || nature == NATURE_REMOTE)
        return cause;
    if (nature == NATURE_PIPE || nature == NATURE_LOCAL)
        cause = exit_of_relative(walker, asked);
    if (nature == NATURE_UNKNOWN && may_die_in(walker, asked))
        cause = exit_of_thread(walker, asked);
    if (cause.thread != NO_ID || (nature == NATURE_UNKNOWN && !is_blind))
        return cause;
    return find_runner(walker, asked, NO_ID, nature == NATURE_PIPE ? least : EVIDENCE_TICK);
}

/* A thread that waited briefly for another has as a rule just woken that one, however long either
 * lacked a CPU. So it is when a program tells its helpers to end, and joins them. If the guess is
 * wrong, the asker was all but critical too. */
static struct cause find_asker(struct walker *walker, const struct question *asked,
                               enum nature nature)
{
    enum waker_gap gap = walker->profile->wakers.at[asked->wait->waker].gap;
    if (gap == WAKER_TIMEOUT || gap == WAKER_OUTSIDE || asked->wait->is_unfinished ||
        nature == NATURE_TIMER || nature == NATURE_DISK || nature == NATURE_REMOTE ||
        nature == NATURE_CHILD)
        return STAYS;
    for (const struct left_wait *asker = walker->askers; asker < walker->askers + ASKERS; asker++)
        if (asker->from > asked->earliest && asker->from <= sum_of(asked->time, LATEST) &&
            asker->thread != asked->thread &&
            walker->threads[asker->thread].program == asked->program &&
            walker->threads[asker->thread].from < asked->time) {
            walker->doubts |= DOUBT_GUESSED;
            struct cause cause = go_to(asked, asker->thread, asker->from);
            cause.has_woken = !walker->by_timers;
            return cause;
        }
    return STAYS;
}

/* Go's timers and sockets hold the program up only while none of its threads has work. */
static struct cause find_worker(struct walker *walker, const struct question *asked)
{
    if (asked->time - asked->wait->from < LATEST || !lacks_goroutine(walker, asked->wait))
        return STAYS;
    struct question midway = *asked;
    midway.time = midway.latest = asked->wait->from + (asked->time - asked->wait->from) / 2;
    midway.earliest = MAX(asked->wait->from, time_before(midway.time, LATEST));
    return find_runner(walker, &midway, asked->program, EVIDENCE_RECENT).thread == NO_ID
               ? STAYS
               : find_runner(walker, asked, asked->program, EVIDENCE_RECENT);
}

/* For a wait whose waker is not known, or is no dependency. */
static struct cause infer(struct walker *walker, const struct question *asked, enum nature nature)
{
    const struct profile_waker *waker = &walker->profile->wakers.at[asked->wait->waker];
    if (nature == NATURE_GIL)
        return find_runner(walker, asked, asked->program, EVIDENCE_RECENT);
    if (nature == NATURE_TIMER || waker->gap == WAKER_TIMEOUT || waker->thread != NO_ID)
        return exit_of_polled_child(walker, asked);
    if (nature == NATURE_CHILD) {
        struct cause cause = exit_of_awaited_child(walker, asked);
        /* Without the name of its call, a join of a thread looks the same. */
        return cause.thread == NO_ID && has_threads(walker, asked->program)
                   ? guess_thread(walker, asked, EVIDENCE_TICK)
                   : cause;
    }
    if (waker->gap == WAKER_OUTSIDE && nature == NATURE_LOCAL)
        return find_runner(walker, asked, NO_ID, EVIDENCE_TICK);
    if (waker->gap == WAKER_OUTSIDE || asked->wait->is_unfinished || nature == NATURE_DISK)
        return STAYS;
    return guess(walker, asked, nature, waker->gap != WAKER_UNKNOWN);
}

/* A thread that a collector has let go may wait briefly for it again. To follow that wait would put
 * the collector's work on the path in place of the pause. */
static bool follows_pause(struct walker *walker, uint32_t thread, const struct past_wait *wait)
{
    const struct past_wait *first = walker->threads[thread].waits.at, *before = wait;
    while (before != first && wait - before < NEIGHBOURS &&
           wait->to - (--before)->to < 10 * HANDOFF + walker->reach)
        if (!before->is_ready && nature_of(walker, before) == NATURE_ALONE)
            return true;
    return false;
}

struct cause cause_of_wait(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                           uint64_t time)
{
    enum nature nature = nature_of(walker, wait);
    /* Rounding and estimates can put the start of a wait before what the thread did last. */
    bool just_began = time - wait->from <= walker->slack && wait->to > sum_of(time, walker->slack);
    if (nature == NATURE_ALONE || just_began || follows_pause(walker, thread, wait))
        return STAYS;
    uint64_t late = MAX(LATEST, (time - wait->from) / 10);
    struct question asked = {
        thread, walker->threads[thread].program,          wait,
        time,   MAX(wait->from, time_before(time, late)), sum_of(time, walker->slack)};
    uint32_t known = history_thread(&walker->profile->history,
                                    walker->profile->wakers.at[wait->waker].thread, time);
    if (known != NO_ID && known != thread) {
        enum waking waking = waking_of(walker, wait->waker);
        if (waking != WAKING_BY_TIMER && (nature != NATURE_TIMER || waking == WAKING_BY_SIGNAL))
            return go_to(&asked, known, time);
    }
    struct cause cause = infer(walker, &asked, nature);
    /* An exit can come after the wait that it ended: a program closes its pipes first, and an
     * estimate ends a long wait too early by as much as the short waits after it took. */
    uint64_t further = sum_of(time, MIN(LATEST, (time - wait->from) / 4));
    if (cause.thread == NO_ID && further > asked.latest) {
        asked.latest = further;
        cause = infer(walker, &asked, nature);
    }
    if (cause.thread == NO_ID)
        cause = find_asker(walker, &asked, nature);
    return cause.thread != NO_ID ? cause : find_worker(walker, &asked);
}

static bool may_have_created(const struct walker *walker, uint32_t creator, uint32_t thread)
{
    uint64_t time = walker->threads[thread].from;
    return creator != NO_ID && creator != thread && walker->threads[creator].from < time &&
           walker->threads[creator].to >= time && ran_near(walker, creator, time);
}

/* The file names only the parent's process. Of its threads that ran at the time, the one that later
 * waited is the likeliest, and then the main one. */
uint32_t cause_of_birth(struct walker *walker, uint32_t thread)
{
    uint32_t program = walker->threads[thread].program;
    const struct past_program *own = &walker->programs[program];
    uint64_t time = walker->threads[thread].from;
    if (time <= own->from || !has_threads(walker, program))
        program = own->before != NO_ID ? own->before : own->parent;
    for (int i = 0; i < GENERATIONS && program != NO_ID; i++) {
        const struct past_program *maker = &walker->programs[program];
        if (maker->first_thread == NO_ID) {
            program = maker->before != NO_ID ? maker->before : maker->parent;
            continue;
        }
        if (!has_threads(walker, program))
            return maker->first_thread;
        if (may_have_created(walker, walker->last_left[program], thread))
            return walker->last_left[program];
        if (may_have_created(walker, maker->main_thread, thread))
            return maker->main_thread;
        struct past_wait unborn = {time_before(time, LATEST), time};
        struct question asked = {thread, program, &unborn, time, unborn.from, time, true};
        uint32_t runner = find_runner(walker, &asked, program, EVIDENCE_RECENT).thread;
        return runner != NO_ID ? runner : maker->main_thread;
    }
    return NO_ID;
}
