/* Who ended a wait, and who started a thread: as recorded, or else as exits and turns on a CPU
 * suggest. */
#include "report/query/path/walker.h"

#include "libsample/base/text.h"

#include <fnmatch.h>

/* The file keeps some times in whole microseconds. */
#define ROUNDING (2 * NS_PER_US)
/* A thread that hands work to another and blocks does so about this close to the other's start. */
#define HANDOFF (200 * NS_PER_US)
/* Without a waker, a wait includes the wait for a CPU after it, and the end of an exit. So its
 * cause may be this long before its end, or else a tenth of its length. */
#define LATEST (30 * NS_PER_MS)

enum {
    NEIGHBOURS = 8, /* how many turns or exits are looked at, on either side of a time */
    GENERATIONS = 8,
    LIKE_WAITS = 4,
};

/* What can end a wait. */
enum nature {
    NATURE_UNREAD,
    NATURE_ALONE,   /* it is the thread's own: a wait for a CPU, or a collector's pause */
    NATURE_DISK,    /* no thread, unless a waker shows that the file was a named pipe */
    NATURE_TIMER,   /* it is a sleep for a time */
    NATURE_SIGNAL,  /* it is a sleep until a signal */
    NATURE_CHILD,   /* a child's exit or exec */
    NATURE_THREAD,  /* another thread, as a rule of the same program */
    NATURE_GIL,     /* the same, even if it timed out, for the thread then waits again */
    NATURE_PIPE,    /* a related process */
    NATURE_LOCAL,   /* a process on this host, whose wake-ups can come in an interrupt */
    NATURE_REMOTE,  /* another host; a signal may cut it short */
    NATURE_UNKNOWN, /* anything */
};

enum waking {
    WAKING_UNREAD,
    WAKING_BY_TIMER,
    WAKING_BY_SIGNAL,
    WAKING_OTHER,
};

#define STAYS ((struct cause){NO_ID})

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Whether one of the innermost functions has such a name. */
static bool has_function(const struct profile *profile, uint32_t stack, const char *pattern)
{
    for (int depth = 0; stack != NO_ID && depth < 12; depth++) {
        if (fits(pattern, profile->functions.at[profile_leaf(profile, stack)->function].name))
            return true;
        stack = profile->stacks.at[stack].parent;
    }
    return false;
}

static enum nature nature_of_descriptor(const struct profile *profile, uint32_t stack,
                                        enum wait_kind kind, struct profile_call call)
{
    bool is_socket = fits("@(accept*|connect|recv*|send*(to|msg|mmsg))", call.name);
    if (starts_with(call.target, "pipe:") || has_function(profile, stack, "*pipe_@(read|write)"))
        return NATURE_PIPE;
    if (fits("@(socket:*|127.*:*|?::1?:*|?::ffff:127.*|@*)", call.target) ||
        (*call.target == '/' && (is_socket || kind == WAIT_POLL)))
        return NATURE_LOCAL;
    if (fits("*:+([0-9])", call.target) && *call.target != '/')
        return NATURE_REMOTE;
    return *call.target == '/' || fits("*sync*", call.name) ||
                   has_function(profile, stack, "io_schedule*")
               ? NATURE_DISK
               : NATURE_UNKNOWN;
}

static enum nature read_nature(const struct walker *walker, uint32_t id)
{
    const struct profile_sum *sum = &walker->profile->sums.at[id];
    struct profile_cell cell = {.wait = waits_read(walker->shaper, sum).kind, .sum = id};
    struct profile_call call = cell_call(walker->shaper->selection, &cell);
    switch (cell.wait) {
    case WAIT_RUNNABLE:
    case WAIT_THROTTLED:
    case WAIT_GC:
        return NATURE_ALONE;
    case WAIT_SLEEP:
        return fits("@(pause|rt_sig*)", call.name) ? NATURE_SIGNAL : NATURE_TIMER;
    case WAIT_CHILD:
        return NATURE_CHILD;
    case WAIT_GIL:
        return NATURE_GIL;
    case WAIT_LOCK:
    case WAIT_IDLE:
        return NATURE_THREAD;
    default:
        return nature_of_descriptor(walker->profile, sum->stack, cell.wait, call);
    }
}

static enum nature nature_of(struct walker *walker, const struct past_wait *wait)
{
    if (wait->is_ready)
        return NATURE_ALONE;
    if (!walker->natures[wait->sum])
        walker->natures[wait->sum] = (uint8_t)read_nature(walker, wait->sum);
    return walker->natures[wait->sum];
}

static enum waking waking_of(struct walker *walker, uint32_t waker)
{
    const struct profile *profile = walker->profile;
    uint32_t stack = profile->wakers.at[waker].stack;
    if (!walker->wakings[waker])
        walker->wakings[waker] =
            has_function(profile, stack, "@(hrtimer_wakeup|process_timeout|*hrtimer_interrupt)")
                ? WAKING_BY_TIMER
            : has_function(profile, stack, "@(*signal*|?(*_|tg|t)kill|pthread_kill*)")
                ? WAKING_BY_SIGNAL
                : WAKING_OTHER;
    return walker->wakings[waker];
}

/* A wait, and the time at which the path has reached it. */
struct question {
    uint32_t thread, program;
    const struct past_wait *wait;
    uint64_t time;
    uint64_t earliest; /* at which something can have happened, and yet have ended it only then */
    bool is_birth;     /* the wait stands for the time before the thread existed */
};

static struct cause go_to(const struct question *asked, uint32_t thread, uint64_t time)
{
    return (struct cause){thread, MAX(MIN(time, asked->time), asked->wait->from)};
}

/* Whether one is the other's parent or ancestor, or descends from its parent. */
static bool are_related(const struct walker *walker, uint32_t one, uint32_t other)
{
    const struct past_program *programs = walker->programs;
    uint32_t parent = programs[one].parent;
    if (parent == NO_ID)
        return true;
    for (int i = 0; i < GENERATIONS && other != NO_ID; i++, other = programs[other].parent)
        if (programs[other].process == programs[parent].process)
            return true;
    return false;
}

/* The child that exited last during the wait, and not before `earliest`. Failing that, one that ran
 * exec will do for a wait in vfork. */
static uint32_t find_child(const struct walker *walker, const struct question *asked,
                           uint64_t earliest, bool or_exec)
{
    const task_end_vec *ends = &walker->children;
    uint32_t scope = walker->programs[asked->program].process, found = NO_ID;
    const struct task_end *end = index_last_end(ends, scope, sum_of(asked->time, walker->slack));
    for (int i = 0; end && i < NEIGHBOURS && end->scope == scope && end->time >= earliest; i++) {
        const struct past_program *child = &walker->programs[end->id];
        bool exits = child->after == NO_ID && (child->ended || asked->wait->is_unfinished);
        if (child->from < asked->time && exits)
            return end->id;
        if (child->from < asked->time && child->after != NO_ID && or_exec && found == NO_ID)
            found = end->id;
        end = end == ends->at ? NULL : end - 1;
    }
    return found;
}

/* The exit of one stage of a pipeline closes the pipe of the next. */
static uint32_t find_relative(const struct walker *walker, const struct question *asked)
{
    const struct task_end *end =
        index_last_end(&walker->exits, walker->run, sum_of(asked->time, walker->slack));
    for (int i = 0;
         end && i < NEIGHBOURS && end->scope == walker->run && end->time >= asked->earliest; i++) {
        if (end->id != asked->program && walker->programs[end->id].from < asked->time &&
            are_related(walker, asked->program, end->id))
            return end->id;
        end = end == walker->exits.at ? NULL : end - 1;
    }
    return NO_ID;
}

static struct cause go_to_end(struct walker *walker, const struct question *asked, uint32_t program)
{
    return program == NO_ID
               ? STAYS
               : go_to(asked, index_finisher(walker, program), walker->programs[program].to);
}

static bool are_alike(const struct profile *profile, const struct past_wait *a,
                      const struct past_wait *b)
{
    return a && b && profile->sums.at[a->sum].stack == profile->sums.at[b->sum].stack;
}

/* A parent that polls for its child sleeps again and again until that has exited. It then does
 * something else, if only to start the next child. */
static uint32_t find_polled_child(struct walker *walker, const struct question *asked)
{
    const struct past_thread *thread = &walker->threads[asked->thread];
    uint32_t child = find_child(walker, asked, asked->wait->from, false);
    if (child == NO_ID)
        return NO_ID;
    const struct past_wait *before = index_last_block(thread, asked->wait), *next = asked->wait + 1;
    uint64_t born = walker->programs[walker->programs[child].process].from;
    if (!before || before->to < born || nature_of(walker, before) != nature_of(walker, asked->wait))
        return NO_ID;
    while (next <= vec_last(&thread->waits) && next->is_ready)
        next++;
    if (next > vec_last(&thread->waits) || !are_alike(walker->profile, next, asked->wait))
        return child;
    const task_end_vec *ends = &walker->children;
    uint32_t scope = walker->programs[asked->program].process;
    const struct task_end *end = index_last_end(ends, scope, walker->programs[child].to);
    for (int i = 0; i < NEIGHBOURS && ++end <= vec_last(ends) && end->scope == scope; i++) {
        born = walker->programs[walker->programs[end->id].process].from;
        if (born > walker->programs[child].to && born <= sum_of(next->from, walker->slack))
            return child;
    }
    return NO_ID;
}

static struct cause find_joined(const struct walker *walker, const struct question *asked)
{
    const struct task_end *end =
        index_last_end(&walker->joinable, asked->program, sum_of(asked->time, walker->slack));
    if (end && end->id == asked->thread)
        end = end != walker->joinable.at && end[-1].scope == end->scope ? end - 1 : NULL;
    const struct past_thread *thread = end ? &walker->threads[end->id] : NULL;
    if (!thread || thread->to < asked->earliest || thread->from >= asked->time)
        return STAYS;
    struct cause cause = go_to(asked, end->id, thread->to);
    cause.is_join = true;
    return cause;
}

/* How well a turn on a CPU explains the end of a wait. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_RECENT,  /* it ended shortly before */
    EVIDENCE_RUNNING, /* it was going on */
    EVIDENCE_HANDOFF, /* it ended in a wait at just that time */
};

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
    if (!own || asked->is_birth || nature_of(walker, own) == NATURE_THREAD ||
        nature_of(walker, own) == NATURE_GIL)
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
        !are_related(walker, asked->program, walker->threads[turn->thread].program))
        return EVIDENCE_NONE;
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
    struct cause cause = find_joined(walker, asked);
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
    const struct past_program *program = &walker->programs[asked->program];
    bool has_threads = walker->threads[program->first_thread].next != NO_ID;
    bool is_brief = asked->wait->to - asked->wait->from < NS_PER_MS;
    enum evidence least = is_blind || is_brief ? EVIDENCE_RECENT : EVIDENCE_HANDOFF;
    struct cause cause = STAYS;
    if (nature == NATURE_THREAD && has_threads)
        cause = guess_thread(walker, asked, least);
    if (cause.thread == NO_ID)
        cause = go_to_end(walker, asked, find_child(walker, asked, asked->earliest, false));
    if (cause.thread != NO_ID || nature == NATURE_SIGNAL || nature == NATURE_REMOTE)
        return cause;
    if (nature == NATURE_THREAD)
        return has_threads ? cause : find_runner(walker, asked, NO_ID, least);
    if (nature == NATURE_PIPE || nature == NATURE_LOCAL)
        cause = go_to_end(walker, asked, find_relative(walker, asked));
    if (cause.thread == NO_ID && nature == NATURE_UNKNOWN && has_threads && dies_in(walker, asked))
        cause = guess_thread(walker, asked, EVIDENCE_HANDOFF);
    if (cause.thread == NO_ID && (is_blind || nature != NATURE_UNKNOWN))
        cause = find_runner(walker, asked, NO_ID, nature == NATURE_PIPE ? least : EVIDENCE_HANDOFF);
    return cause;
}

struct cause cause_of_wait(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                           uint64_t time)
{
    enum nature nature = nature_of(walker, wait);
    if (nature == NATURE_ALONE)
        return STAYS;
    const struct profile_waker *waker = &walker->profile->wakers.at[wait->waker];
    uint64_t late = MAX(LATEST, (time - wait->from) / 10);
    struct question asked = {thread, walker->threads[thread].program, wait, time,
                             MAX(wait->from, time_before(time, late))};
    bool is_at_end = sum_of(time, ROUNDING + walker->slack) >= wait->to;
    uint32_t known = history_thread(&walker->profile->history, waker->thread);
    if (known != NO_ID && known != thread && is_at_end) {
        enum waking waking = waking_of(walker, wait->waker);
        if (waking != WAKING_BY_TIMER && (nature != NATURE_TIMER || waking == WAKING_BY_SIGNAL))
            return go_to(&asked, known, time);
    }
    if (nature == NATURE_CHILD)
        return go_to_end(walker, &asked,
                         find_child(walker, &asked, is_at_end ? wait->from : asked.earliest, true));
    if (nature == NATURE_GIL)
        return find_runner(walker, &asked, asked.program, EVIDENCE_RECENT);
    if (nature == NATURE_TIMER || waker->gap == WAKER_TIMEOUT || known != NO_ID)
        return go_to_end(walker, &asked, find_polled_child(walker, &asked));
    if (waker->gap == WAKER_OUTSIDE && nature == NATURE_LOCAL)
        return find_runner(walker, &asked, NO_ID, EVIDENCE_HANDOFF);
    if (waker->gap == WAKER_OUTSIDE || wait->is_unfinished || nature == NATURE_DISK)
        return STAYS;
    return guess(walker, &asked, nature, waker->gap != WAKER_UNKNOWN);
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
    if (time <= own->from || (own->first_thread == thread && walker->threads[thread].next == NO_ID))
        program = own->before != NO_ID ? own->before : own->parent;
    for (int i = 0; i < GENERATIONS && program != NO_ID; i++) {
        const struct past_program *maker = &walker->programs[program];
        if (maker->first_thread == NO_ID) {
            program = maker->before != NO_ID ? maker->before : maker->parent;
            continue;
        }
        if (walker->threads[maker->first_thread].next == NO_ID)
            return maker->first_thread;
        if (may_have_created(walker, walker->last_left[program], thread))
            return walker->last_left[program];
        if (may_have_created(walker, maker->main_thread, thread))
            return maker->main_thread;
        struct past_wait unborn = {time_before(time, LATEST), time};
        struct question asked = {thread, program, &unborn, time, unborn.from, true};
        uint32_t runner = find_runner(walker, &asked, program, EVIDENCE_RECENT).thread;
        return runner != NO_ID ? runner : maker->main_thread;
    }
    return NO_ID;
}
