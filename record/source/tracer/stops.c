/* Waits for the tracees' stops, and decides how each thread goes on. */
#include "record/source/tracer/tracer.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum {
    CALL_STOP = SIGTRAP | 0x80,
    STOPS_AT_ONCE = 256, /* so that the rounds and the main thread get their turn */
};

void stops_want(struct tracee *tracee)
{
    tracee->is_wanted = true;
    if (!tracee->loan && !tracee->second_exec && tracee->phase != PHASE_NEWBORN)
        trace_request(PTRACE_INTERRUPT, tracee->task.tid, 0);
}

static void resume(struct tracee *tracee, int signal)
{
    /* Any stop uses an interrupt up. */
    if (tracee->is_wanted)
        stops_want(tracee);
    bool follows_calls =
        tracee->loan || tracee->redo || tracee->second_exec || tracee->phase == PHASE_IN_EXEC;
    tracee->held += clock_now() - tracee->stopped_at;
    trace_request(follows_calls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->task.tid, (uint64_t)signal);
}

static void release_creator(struct tracer *tracer, struct tracee *tracee)
{
    struct tracee *creator = tracee->holds_creator ? tracees_find(tracer, tracee->creator) : NULL;
    tracee->holds_creator = false;
    if (creator)
        resume(creator, 0);
}

static void let_go(struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->task.tid;
    tracees_remove(tracer, tracee);
    trace_request(PTRACE_DETACH, tid, 0);
}

void stops_attend(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->loan || tracee->second_exec)
        return resume(tracee, 0);
    bool was_wanted = tracee->is_wanted;
    chore_vec chores = {0};
    tracee->is_wanted = false;
    timers_plan(tracer, tracee, &chores);
    if (chores.len)
        loan_begin(tracee, chores);
    if (tracee->loan)
        return resume(tracee, 0);
    release_creator(tracer, tracee);
    /* A timer's signal is otherwise raised after a call. But the stop at the start of a resumed
     * call raises it too, and it then cuts that call short. */
    bool may_be_cut = was_wanted || tracer->signals_cut_calls ||
                      (tracee->sleep.since && tracee->sleep.was_redone);
    if (tracee->phase == PHASE_RUNNING && may_be_cut)
        redo_consider(tracer, tracee, 0);
    if (tracee->phase != PHASE_HELD_COMMAND)
        tracee->phase = PHASE_RUNNING;
    if (tracee->is_leaving && !redo_holds(tracee))
        return let_go(tracer, tracee);
    resume(tracee, 0);
}

static void end_exec(struct tracer *tracer, struct tracee *tracee)
{
    tracee->phase = PHASE_NEWBORN;
    if (!tracee->waits_until)
        stops_attend(tracer, tracee);
}

static void take_call_stop(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->phase == PHASE_IN_EXEC)
        return end_exec(tracer, tracee);
    if (tracee->second_exec && privileged_step(tracee))
        return let_go(tracer, tracee);
    if (tracee->loan && loan_step(tracer, tracee)) {
        if (tracee->phase == PHASE_NEWBORN)
            return stops_attend(tracer, tracee);
        /* The kernel restarts the thread's own call only on its way out of a signal's stop. */
        tracee->is_wanted = true;
    } else if (tracee->redo) {
        redo_step(tracer, tracee);
        tracee->is_wanted |= tracee->is_leaving && !tracee->redo;
    }
    resume(tracee, 0);
}

static void take_birth(struct tracer *tracer, struct tracee *creator, int event)
{
    unsigned long tid = 0;
    ptrace(PTRACE_GETEVENTMSG, creator->task.tid, NULL, &tid);
    /* A program often starts its threads and then puts a seccomp filter on them all, which must not
     * come between our look at a thread and its calls. */
    bool holds = event == PTRACE_EVENT_CLONE && !tracer->stands_in;
    if (!holds)
        resume(creator, 0);
    struct tracee *child =
        tracees_find(tracer, (pid_t)tid) ? NULL : tracees_add_child(tracer, creator, (pid_t)tid);
    if (!child) {
        if (holds)
            resume(creator, 0);
        return;
    }
    child->holds_creator = holds;
    if (event == PTRACE_EVENT_VFORK)
        child->phase = PHASE_VFORKED;
    vec_each (early, &tracer->early_stops)
        if (early->tid == child->task.tid) {
            int status = early->status;
            *early = tracer->early_stops.at[--tracer->early_stops.len];
            return stops_take(tracer, child, status);
        }
}

/* The thread stays stopped until SIGCONT. */
static void take_group_stop(struct tracer *tracer, struct tracee *tracee, int signal)
{
    struct command *command = &tracer->sources->target->command;
    if (tracee->task.tid == command->pid)
        command_note_stop(command, signal);
    release_creator(tracer, tracee);
    if (tracee->is_leaving && !tracee->loan)
        let_go(tracer, tracee);
    else
        trace_request(PTRACE_LISTEN, tracee->task.tid, 0);
}

static void take_trap(struct tracer *tracer, struct tracee *tracee, int signal)
{
    if (signal == SIGTRAP && tracee->phase == PHASE_VFORKED && !tracee->is_leaving) {
        tracee->phase = PHASE_RUNNING;
        sample_totals(tracer, tracee, false);
        resume(tracee, 0);
    } else if (signal == SIGTRAP) {
        if (tracee->phase == PHASE_NEWBORN && !tracee->loan)
            sample_totals(tracer, tracee, false);
        /* If we did not ask for it, a SIGCONT has caused it, and has woken the thread too. */
        tracee->is_wanted = true;
        stops_attend(tracer, tracee);
    } else {
        take_group_stop(tracer, tracee, signal);
    }
}

static void take_signal(struct tracer *tracer, struct tracee *tracee, int signal)
{
    pid_t tid = tracee->task.tid;
    uint64_t weight = 0;
    bool is_ours = timers_own(tracer, tracee, signal, &weight);
    bool is_itself = !tracee->loan && !tracee->second_exec;
    if (!is_ours)
        redo_cancel(tracee);
    if (!is_ours && is_itself)
        weight = timers_pending(tracer, tracee);
    struct held_sample sample;
    bool has_sample = weight && sample_take(tracer, tracee, weight, &sample);
    if (!is_ours && is_itself)
        redo_consider(tracer, tracee, signal);
    if (is_ours && !tracee->redo)
        stops_attend(tracer, tracee);
    else
        resume(tracee, is_ours ? 0 : signal);
    if (has_sample)
        sample_put(tracer, tid, &sample);
    tracer->watermark = NEVER;
}

void stops_take(struct tracer *tracer, struct tracee *tracee, int status)
{
    int signal = WSTOPSIG(status), event = status >> 16;
    if (event == PTRACE_EVENT_EXEC)
        tracee = tracees_take_over(tracer, tracee);
    tracee->stopped_at = clock_now();
    tracee->stops++;
    if (signal == CALL_STOP)
        return take_call_stop(tracer, tracee);
    if (event)
        redo_cancel(tracee);
    if (event == PTRACE_EVENT_EXEC) {
        tracees_exec(tracer, tracee);
        resume(tracee, 0);
    } else if (event == PTRACE_EVENT_STOP) {
        take_trap(tracer, tracee, signal);
    } else if (event) {
        take_birth(tracer, tracee, event);
    } else {
        take_signal(tracer, tracee, signal);
    }
}

/* A task's totals can be read only until it is reaped. The signal that its parent then gets may
 * interrupt a call, which we must know beforehand to resume it. */
static void take_exit(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = tracees_find(tracer, tid);
    struct tracee *parent =
        tracee && tracee->task.pid == tid ? tracees_find(tracer, tracee->creator) : NULL;
    if (parent && host_cpu.loses_first_argument)
        rounds_examine(tracer, parent, &(struct proc_status){0});
    if (tracee) {
        release_creator(tracer, tracee);
        sample_totals(tracer, tracee, true);
        tracees_remove(tracer, tracee);
    }
}

/* Returns false if there is no news. */
static bool serve(struct tracer *tracer, idtype_t which, pid_t id)
{
    siginfo_t news = {0};
    if (waitid(which, (id_t)id, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !news.si_pid)
        return false;
    pid_t tid = news.si_pid;
    /* gVisor reports a stop as a death by the signal 127. */
    bool has_exited = news.si_code == CLD_EXITED || news.si_code == CLD_DUMPED ||
                      (news.si_code == CLD_KILLED && news.si_status < NSIG);
    if (has_exited)
        take_exit(tracer, tid);
    int status;
    struct command *command = &tracer->sources->target->command;
    if (has_exited && tid == command->pid)
        command_read_io(command);
    /* To sum its usage, the kernel goes through all of a process's threads. */
    struct rusage usage = {0};
    if (wait4(tid, &status, WNOHANG | __WALL, has_exited && tid == command->pid ? &usage : NULL) !=
        tid)
        return true;
    struct tracee *tracee = tracees_find(tracer, tid);
    if (WIFSTOPPED(status) && tracee)
        stops_take(tracer, tracee, status);
    else if (WIFSTOPPED(status))
        vec_push(&tracer->early_stops,
                 (struct early_stop){.tid = tid, .status = status, .time = clock_now()});
    else if (!has_exited)
        take_exit(tracer, tid); /* it was killed between the two calls */
    if (!WIFSTOPPED(status) && tid == command->pid && !command->ended)
        command_end(command, status, &usage);
    return true;
}

/* To ask for any task's news, the kernel goes through them all. So the task that the signal names
 * is served first, and has gone on by then. */
void stops_serve(struct tracer *tracer)
{
    struct signalfd_siginfo signal;
    tracer->busy_since = clock_now();
    struct command *command = &tracer->sources->target->command;
    if (read(tracer->children, &signal, sizeof signal) == sizeof signal && signal.ssi_pid) {
        if (signal.ssi_code == CLD_STOPPED && (pid_t)signal.ssi_pid == command->pid &&
            !tracees_find(tracer, command->pid))
            command_note_stop(command, signal.ssi_status);
        serve(tracer, P_PID, (pid_t)signal.ssi_pid);
    }
    for (int stops = 0; serve(tracer, P_ALL, 0);)
        if (++stops == STOPS_AT_ONCE) {
            kill(getpid(), SIGCHLD);
            break;
        }
}
