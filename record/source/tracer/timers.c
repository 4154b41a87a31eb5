/* Each thread's POSIX timer, and the choice of the signal that it or a clock sends.
 *
 * The signal must do nothing if oprec is killed, and the program must never see it. SIGURG is
 * ignored by default, but a program that blocks all signals would hold it back, and could take it
 * with sigwait. The C libraries and Go keep signal 33 for themselves, out of every mask that a
 * program sets, and their handlers disregard a stray one. So that signal is used wherever it is
 * handled or ignored, and a program that may block all signals is made to ignore it. */
#include "record/source/tracer/tracer.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    RESERVED_SIGNAL = 33,
    THREAD_CPU_CLOCK = 6,
};

/* What the calls read and write, as the kernel has it. */
struct timer_scratch {
    union {
        struct sigevent event;
        struct itimerspec times;
        uint64_t action[4]; /* the handler comes first */
    };
    int timer;
};

_Static_assert(sizeof(struct timer_scratch) <= TIMERS_SCRATCH, "the loan has room for it");

/* A filter that we have as well allows what we need, as that of a container does. */
static bool is_sandboxed(const struct tracer *tracer, const struct proc_status *status)
{
    return status->seccomp_mode && (status->seccomp_mode != tracer->own.seccomp_mode ||
                                    status->seccomp_filters != tracer->own.seccomp_filters);
}

int timers_harmless_signal(const struct proc_status *status)
{
    return (status->ignored | status->caught) & signal_bit(RESERVED_SIGNAL) ? RESERVED_SIGNAL
                                                                            : SIGURG;
}

/* A random first period gives a brief thread its fair chance of a sample. */
uint64_t timers_first_period(const struct tracer *tracer, const struct tracee *tracee)
{
    uint64_t period = tracee->wanted_period;
    return 1 + (period > tracer->tick ? map_hash(clock_now()) % (period - tracer->tick) : 0);
}

void timers_release(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->timer >= 0)
        vec_push(&tracee->process->spent_timers, tracee->timer);
    tracee->timer = -1;
    tracee->signal = 0;
    clocks_close(tracer, tracee);
}

static bool is_timer_signal(const struct tracer *tracer, const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_int == tracer->magic;
}

/* Ours would come only in the other's handler, or wherever that sends the thread. */
uint64_t timers_pending(const struct tracer *tracer, struct tracee *tracee)
{
    siginfo_t pending[4];
    struct __ptrace_peeksiginfo_args first = {.nr = COUNT_OF(pending)};
    long count = tracee->timer < 0 || tracee->is_sampled_early
                     ? 0
                     : ptrace(PTRACE_PEEKSIGINFO, tracee->task.tid, &first, pending);
    for (long i = 0; i < count; i++)
        if (is_timer_signal(tracer, &pending[i])) {
            tracee->is_sampled_early = true;
            return tracee->period;
        }
    return 0;
}

bool timers_own(struct tracer *tracer, struct tracee *tracee, int signal, uint64_t *weight)
{
    siginfo_t info;
    if ((signal != SIGURG && signal != RESERVED_SIGNAL) ||
        ptrace(PTRACE_GETSIGINFO, tracee->task.tid, NULL, &info) != 0)
        return false;
    if (tracer->stands_in)
        return clocks_own(tracee, &info, weight);
    if (!is_timer_signal(tracer, &info))
        return false;
    if (signal == tracee->signal && info.si_timerid == tracee->timer)
        *weight = (!tracee->is_sampled_early + (uint64_t)info.si_overrun) * tracee->period;
    tracee->is_sampled_early = false;
    return true;
}

static void add_chore(chore_vec *chores, enum chore_kind kind, int about)
{
    vec_push(chores, (struct chore){.kind = kind, .about = about});
}

/* Returns the signal that will be harmless once the chores are done. */
static int plan_signal(struct tracee *tracee, const struct proc_status *status, chore_vec *chores)
{
    struct traced_process *process = tracee->process;
    bool is_needed = process->traits & TRAIT_BLOCKS_SIGNALS && !tracee->is_leaving;
    if (!status->shows_signals && !process->is_new) /* it may have a handler by now */
        return process->ignores_for_us ? RESERVED_SIGNAL : SIGURG;
    if (is_needed && timers_harmless_signal(status) == SIGURG) {
        add_chore(chores, CHORE_IGNORE_SIGNAL, 0);
        return RESERVED_SIGNAL;
    }
    /* A new program that has no need of it gets the disposition that it would have had. */
    if (!is_needed && process->ignores_for_us && process->is_new &&
        !(status->pending & signal_bit(RESERVED_SIGNAL))) {
        add_chore(chores, CHORE_RESTORE_SIGNAL, 0);
        return SIGURG;
    }
    return timers_harmless_signal(status);
}

static void plan_timer(struct tracer *tracer, struct tracee *tracee, int signal, chore_vec *chores)
{
    if (tracee->is_leaving || tracee->signal == signal)
        return;
    timers_release(tracer, tracee);
    tracee->signal = signal;
    tracee->period = tracee->wanted_period;
    add_chore(chores, CHORE_CREATE_TIMER, tracee->task.tid);
    add_chore(chores, CHORE_START_TIMER, tracee->task.tid);
}

static void plan_all_timers(struct tracer *tracer, struct tracee *tracee, int signal,
                            chore_vec *chores)
{
    struct traced_process *process = tracee->process;
    plan_timer(tracer, tracee, signal, chores);
    if (tracee->timer >= 0 && tracee->period != tracee->wanted_period)
        add_chore(chores, CHORE_START_TIMER, tracee->task.tid);
    vec_each (tid, &process->unarmed)
        if (tracees_find(tracer, *tid))
            plan_timer(tracer, tracees_find(tracer, *tid), signal, chores);
    vec_each (timer, &process->spent_timers)
        add_chore(chores, CHORE_DELETE_TIMER, *timer);
    process->unarmed.len = process->spent_timers.len = 0;
}

static bool has_chores(const struct tracer *tracer, const struct tracee *tracee)
{
    const struct traced_process *process = tracee->process;
    if (tracee->is_leaving)
        return process->spent_timers.len || (process->is_new && process->ignores_for_us);
    return !tracee->signal || process->unarmed.len ||
           (tracee->signal == SIGURG && process->traits & TRAIT_BLOCKS_SIGNALS &&
            !process->keeps_signal) ||
           (!tracer->stands_in && tracee->period != tracee->wanted_period);
}

static void give_up(struct tracer *tracer, struct tracee *tracee)
{
    tracees_excuse(tracer, tracee,
                   tracee->process->gate
                       ? "has a seccomp filter of its own, which might kill it for making a timer"
                       : "has no code by which to make a timer");
    tracee->is_leaving = true;
}

void timers_plan(struct tracer *tracer, struct tracee *tracee, chore_vec *chores)
{
    struct traced_process *process = tracee->process;
    struct proc_status status;
    if (tracee->is_leaving)
        timers_release(tracer, tracee);
    if (tracee->phase == PHASE_HELD_COMMAND || tracee->is_sandboxed ||
        !has_chores(tracer, tracee) || !proc_status(tracee->task.tid, &status))
        return;
    tracee->is_sandboxed = is_sandboxed(tracer, &status) || !process->gate;
    int signal = tracee->is_sandboxed ? timers_harmless_signal(&status)
                                      : plan_signal(tracee, &status, chores);
    process->is_new = false;
    process->keeps_signal |= !status.shows_signals;
    if (tracer->stands_in) {
        /* The clock changes to the other signal at the stop that follows the chores. */
        if (!tracee->is_leaving && !chores->len)
            clocks_open(tracer, tracee, &status);
        process->keeps_signal |= !chores->len && tracee->signal != signal;
    } else if (!tracee->is_sandboxed) {
        plan_all_timers(tracer, tracee, signal, chores);
    } else if (tracee->timer < 0 && !tracee->is_leaving) {
        give_up(tracer, tracee);
    }
}

/* Another thread can put a filter on this one at any moment. */
bool timers_may_call(struct tracer *tracer, struct tracee *tracee)
{
    struct proc_status status;
    if (tracee->process->threads == 1 || !proc_status(tracee->task.tid, &status) ||
        !is_sandboxed(tracer, &status))
        return true;
    tracee->is_sandboxed = true;
    if (!tracee->is_leaving)
        give_up(tracer, tracee);
    return false;
}

struct system_call timers_call(struct tracer *tracer, struct tracee *worker, struct chore chore,
                               uint64_t scratch)
{
    struct tracee *owner = tracees_find(tracer, chore.about);
    struct timer_scratch data = {0};
    struct system_call call = {.number = SYS_getpid};
    if (chore.kind == CHORE_DELETE_TIMER)
        return (struct system_call){SYS_timer_delete, {(uint64_t)chore.about}};
    if (chore.kind == CHORE_IGNORE_SIGNAL || chore.kind == CHORE_RESTORE_SIGNAL) {
        data.action[0] = (uintptr_t)(chore.kind == CHORE_IGNORE_SIGNAL ? SIG_IGN : SIG_DFL);
        call =
            (struct system_call){SYS_rt_sigaction, {RESERVED_SIGNAL, scratch, 0, sizeof(uint64_t)}};
    } else if (chore.kind == CHORE_CREATE_TIMER && owner && owner->signal) {
        data.event = (struct sigevent){.sigev_value.sival_int = tracer->magic,
                                       .sigev_signo = owner->signal,
                                       .sigev_notify = SIGEV_THREAD_ID,
                                       ._sigev_un._tid = (pid_t)owner->inner_tid};
        uint64_t clock = ~(uint64_t)owner->inner_tid << 3 | THREAD_CPU_CLOCK;
        call = (struct system_call){
            SYS_timer_create, {clock, scratch, scratch + offsetof(struct timer_scratch, timer)}};
    } else if (chore.kind == CHORE_START_TIMER && owner && owner->timer >= 0) {
        owner->period = owner->wanted_period;
        uint64_t first = owner->samples ? owner->period : timers_first_period(tracer, owner);
        data.times = (struct itimerspec){.it_interval = clock_timespec(owner->period),
                                         .it_value = clock_timespec(first)};
        call = (struct system_call){SYS_timer_settime, {(uint64_t)owner->timer, 0, scratch}};
    }
    return trace_write(worker->task.tid, scratch, &data, sizeof data)
               ? call
               : (struct system_call){.number = SYS_getpid};
}

void timers_take_result(struct tracer *tracer, struct tracee *worker, struct chore chore,
                        uint64_t scratch, int64_t result)
{
    struct traced_process *process = worker->process;
    if (chore.kind == CHORE_IGNORE_SIGNAL || chore.kind == CHORE_RESTORE_SIGNAL)
        process->ignores_for_us = chore.kind == CHORE_IGNORE_SIGNAL && !result;
    if (chore.kind == CHORE_IGNORE_SIGNAL && result) {
        process->keeps_signal = true;
        process->traits &= ~(unsigned)TRAIT_BLOCKS_SIGNALS;
        vec_each (tracee, &tracer->tracees)
            if ((*tracee)->process == process && (*tracee)->timer < 0 && (*tracee)->signal)
                (*tracee)->signal = SIGURG;
    }
    struct tracee *owner = tracees_find(tracer, chore.about);
    struct timer_scratch data;
    if (chore.kind != CHORE_CREATE_TIMER)
        return;
    if (result || proc_read(worker->task.tid, scratch, &data, sizeof data) != sizeof data) {
        if (!owner || !owner->signal || result == -EINVAL)
            return; /* the thread has ended meanwhile */
        tracees_excuse(tracer, owner,
                       result == -EAGAIN ? "could not have a timer (see ulimit -i)"
                                         : "may not be written to, or may not make a timer");
        owner->is_leaving = true;
    } else if (owner && owner->signal) {
        owner->timer = data.timer;
    } else {
        vec_push(&process->spent_timers, data.timer);
    }
}
