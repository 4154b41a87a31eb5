/* What kind of thing can end a wait, by its kind, system call and target. */
#include "report/query/path/causes.h"

#include "libsample/base/text.h"

#include <fnmatch.h>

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
        return strcmp(call.name, "futex") == 0 ? NATURE_JOIN : NATURE_CHILD;
    case WAIT_GIL:
        return NATURE_GIL;
    case WAIT_LOCK:
        /* A file's lock is passed between processes, as a pipe's bytes are. */
        return fits("@(flock|fcntl)", call.name) ? NATURE_PIPE : NATURE_THREAD;
    case WAIT_IDLE:
        return NATURE_IDLE;
    default:
        return nature_of_descriptor(walker->profile, sum->stack, cell.wait, call);
    }
}

enum nature nature_of(struct walker *walker, const struct past_wait *wait)
{
    if (wait->is_ready)
        return NATURE_ALONE;
    if (!walker->natures[wait->sum])
        walker->natures[wait->sum] = (uint8_t)read_nature(walker, wait->sum);
    return walker->natures[wait->sum];
}

bool lacks_goroutine(const struct walker *walker, const struct past_wait *wait)
{
    const struct profile *profile = walker->profile;
    return has_function(profile, profile->sums.at[wait->sum].stack, "runtime.find[Rr]unnable");
}

static enum habit read_habit(struct walker *walker, const struct past_thread *thread)
{
    enum {
        LEAST_TICKS = 3,
        RUNNING_PART = 20,
    };
    uint64_t ticks = 0, ticking = 0;
    vec_each (wait, &thread->waits)
        if (walker->profile->wakers.at[wait->waker].gap == WAKER_TIMEOUT &&
            nature_of(walker, wait) == NATURE_IDLE) {
            ticks++;
            ticking = sum_of(ticking, wait->to - wait->from);
        }
    return ticks >= LEAST_TICKS && thread->ran < ticking / RUNNING_PART ? HABIT_TICKS : HABIT_OTHER;
}

enum habit habit_of(struct walker *walker, uint32_t thread)
{
    if (!walker->habits[thread])
        walker->habits[thread] = (uint8_t)read_habit(walker, &walker->threads[thread]);
    return walker->habits[thread];
}

enum waking waking_of(struct walker *walker, uint32_t waker)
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
