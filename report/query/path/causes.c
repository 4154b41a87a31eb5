/* Who ended a wait, and who started a thread: as recorded, or else as exits and turns on a CPU
 * suggest. */
#include "report/query/path/causes.h"

enum {
    LIKE_WAITS = 4
};

/* How well a turn on a CPU explains the end of a wait. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_RECENT,  /* it ended shortly before */
    EVIDENCE_RUNNING, /* it was going on */
    EVIDENCE_HANDOFF, /* it ended in a wait at just that time */
};

static bool needs_another(enum nature nature)
{
    return nature == NATURE_CHILD || nature == NATURE_THREAD || nature == NATURE_GIL ||
           nature == NATURE_PIPE;
}

static bool ran_near(const struct walker *walker, uint32_t thread, uint64_t time)
{
    uint64_t reach = HANDOFF + walker->slack;
    const struct past_wait *wait =
        index_wait_before(&walker->threads[thread], time_before(time, reach));
    return !wait || wait->to <= sum_of(time, reach);
}

/* A thread that a timer or the outside wakes may have run just then by chance, and the path would
 * never come back from it. But chance does not repeat itself at the waiter's like waits. */
static bool is_by_chance(struct walker *walker, const struct question *asked,
                         const struct turn *turn)
{
    const struct past_thread *other = &walker->threads[turn->thread];
    const struct past_wait *own = index_wait_before(other, turn->to), *like = asked->wait;
    own = own && own->is_ready ? index_last_block(other, own) : own;
    if (!own || asked->is_birth || needs_another(nature_of(walker, own)))
        return false;
    int balance = 0;
    for (int i = 0; i < LIKE_WAITS && like; i++) {
        like = index_last_block(&walker->threads[asked->thread], like);
        if (like && like->to > other->from && are_alike(walker->profile, like, asked->wait))
            balance += ran_near(walker, turn->thread, like->to) ? 1 : -1;
    }
    return balance < 0;
}

static enum evidence weigh_turn(struct walker *walker, const struct question *asked,
                                const struct turn *turn)
{
    uint64_t reach = HANDOFF + walker->slack;
    if (turn->thread == asked->thread || turn->to < asked->earliest ||
        turn->from >= sum_of(asked->time, walker->slack) ||
        walker->threads[turn->thread].from >= asked->time ||
        !may_be_peers(walker, asked, walker->threads[turn->thread].program))
        return EVIDENCE_NONE;
    /* Estimates can put a turn just after the wake-up that it made. But a thread that was itself
     * waiting for another is more likely one that was woken too. */
    if (turn->from >= asked->time) {
        const struct past_wait *own =
            index_wait_before(&walker->threads[turn->thread], asked->time);
        if (is_left(walker, turn->thread, asked->time))
            return EVIDENCE_NONE;
        if (own && needs_another(nature_of(walker, own)))
            return EVIDENCE_RECENT;
    }
    if (turn->blocks && turn->to <= sum_of(asked->time, reach) &&
        turn->to >= time_before(asked->time, reach))
        return EVIDENCE_HANDOFF;
    return turn->to >= asked->time ? EVIDENCE_RUNNING : EVIDENCE_RECENT;
}

/* The thread of the program, or with NO_ID of the run, that most plausibly ended the wait. */
static struct cause find_runner(struct walker *walker, const struct question *asked,
                                uint32_t program, enum evidence least)
{
    const turn_vec *turns = index_turns(walker, program);
    size_t middle = index_find_turn(turns, asked->time);
    size_t end = MIN(middle + NEIGHBOURS, turns->len);
    const struct turn *best = NULL;
    enum evidence most = least;
    uint64_t nearest = UINT64_MAX;
    for (size_t i = middle - MIN(middle, NEIGHBOURS); i < end + (middle < turns->len); i++) {
        const struct turn *turn = &turns->at[i < end ? i : turns->at[middle].longest];
        enum evidence evidence = weigh_turn(walker, asked, turn);
        uint64_t apart = MAX(turn->to, asked->time) - MIN(turn->to, asked->time);
        if (evidence < most || (evidence == most && apart >= nearest))
            continue;
        evidence = is_by_chance(walker, asked, turn) ? EVIDENCE_RECENT : evidence;
        if (evidence > most || (evidence == most && apart < nearest)) {
            best = turn;
            most = evidence;
            nearest = apart;
        }
    }
    walker->doubts |= best ? DOUBT_GUESSED : 0;
    return best ? go_to(asked, best->thread, best->to) : STAYS;
}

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

/* Whether the thread did nothing after this wait but end with its program. */
static bool dies_in(const struct walker *walker, const struct question *asked)
{
    const struct past_thread *thread = &walker->threads[asked->thread];
    const struct past_program *program = &walker->programs[asked->program];
    return program->ended && asked->time >= time_before(program->to, LATEST) &&
           index_last_block(thread, NULL) == asked->wait;
}

static struct cause guess_thread(struct walker *walker, const struct question *asked,
                                 enum evidence least)
{
    struct cause cause = exit_of_thread(walker, asked);
    if (cause.thread != NO_ID && dies_in(walker, asked)) {
        uint32_t killer = index_longest_awake(walker, asked->program);
        const struct past_thread *is = &walker->threads[killer];
        if (killer != asked->thread && is->to >= asked->time && is->from < asked->time)
            return (struct cause){killer, asked->time, true};
    }
    /* An exit some time ago is less likely the cause than a handoff just now. */
    if (cause.thread != NO_ID && cause.time >= time_before(asked->time, HANDOFF))
        return cause;
    struct cause runner = find_runner(walker, asked, asked->program,
                                      cause.thread != NO_ID ? EVIDENCE_HANDOFF : least);
    return runner.thread != NO_ID ? runner : cause;
}

/* With `is_blind`, no waker was sought. Otherwise only a few are missed, such as exiting ones. */
static struct cause guess(struct walker *walker, const struct question *asked, enum nature nature,
                          bool is_blind)
{
    bool is_brief = asked->wait->to - asked->wait->from < NS_PER_MS;
    enum evidence least = is_blind || is_brief ? EVIDENCE_RECENT : EVIDENCE_HANDOFF;
    bool is_inside = has_threads(walker, asked->program) && nature == NATURE_THREAD;
    struct cause cause = is_inside ? guess_thread(walker, asked, least) : STAYS;
    if (cause.thread == NO_ID && nature == NATURE_PIPE)
        cause = find_at_other_end(walker, asked);
    if (cause.thread == NO_ID)
        cause = exit_of_child(walker, asked);
    if (cause.thread != NO_ID || is_inside || nature == NATURE_SIGNAL || nature == NATURE_REMOTE)
        return cause;
    if (nature == NATURE_PIPE || nature == NATURE_LOCAL)
        cause = exit_of_relative(walker, asked);
    if (nature == NATURE_UNKNOWN && has_threads(walker, asked->program) && dies_in(walker, asked))
        cause = guess_thread(walker, asked, EVIDENCE_HANDOFF);
    if (cause.thread != NO_ID || (nature == NATURE_UNKNOWN && !is_blind))
        return cause;
    return find_runner(walker, asked, NO_ID, nature == NATURE_PIPE ? least : EVIDENCE_HANDOFF);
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
                   ? guess_thread(walker, asked, EVIDENCE_HANDOFF)
                   : cause;
    }
    if (waker->gap == WAKER_OUTSIDE && nature == NATURE_LOCAL)
        return find_runner(walker, asked, NO_ID, EVIDENCE_HANDOFF);
    if (waker->gap == WAKER_OUTSIDE || asked->wait->is_unfinished || nature == NATURE_DISK)
        return STAYS;
    return guess(walker, asked, nature, waker->gap != WAKER_UNKNOWN);
}

struct cause cause_of_wait(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                           uint64_t time)
{
    enum nature nature = nature_of(walker, wait);
    if (nature == NATURE_ALONE)
        return STAYS;
    uint64_t late = MAX(LATEST, (time - wait->from) / 10);
    struct question asked = {
        thread, walker->threads[thread].program,          wait,
        time,   MAX(wait->from, time_before(time, late)), sum_of(time, walker->slack)};
    uint32_t known =
        history_thread(&walker->profile->history, walker->profile->wakers.at[wait->waker].thread);
    if (known != NO_ID && known != thread) {
        enum waking waking = waking_of(walker, wait->waker);
        if (waking != WAKING_BY_TIMER && (nature != NATURE_TIMER || waking == WAKING_BY_SIGNAL))
            return go_to(&asked, known, time);
    }
    struct cause cause = infer(walker, &asked, nature);
    /* An estimate ends a long wait too early by as much as the short waits after it took. */
    uint64_t further = sum_of(time, MIN(walker->reach, (time - wait->from) / 4));
    if (cause.thread != NO_ID || further <= asked.latest)
        return cause;
    asked.latest = further;
    return infer(walker, &asked, nature);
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
