/* The traced threads and processes as they start, call exec and end, and those that we let go. */
#include "record/source/tracer/tracer.h"

#include <errno.h>

enum {
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
              PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
    EXCUSES_MAX = 5,
};

struct tracee *tracees_find(const struct tracer *tracer, pid_t tid)
{
    uint32_t row = map_get(&tracer->by_tid, (uint64_t)tid);
    return row == NO_ID ? NULL : tracer->tracees.at[row];
}

void tracees_post(struct tracer *tracer, const struct tracee *tracee, struct timed_event event)
{
    event.pid = (uint32_t)tracee->task.pid;
    event.tid = (uint32_t)tracee->task.tid;
    /* The perf source has the tasks' lives already. */
    if (!tracer->is_letting_go && (!tracer->stands_in || event.type == TIMED_STAND_IN))
        queue_post(&tracer->sources->queue, &event);
}

void tracees_excuse(struct tracer *tracer, const struct tracee *tracee, const char *what)
{
    AUTO_FREE char *text = must_asprintf("'%s' was not sampled%s, as it %s", tracee->name,
                                         tracee->samples ? " to its end" : "", what);
    size_t given = tracer->excuses.items.len;
    if (tracer->stands_in || given > EXCUSES_MAX || intern_string(&tracer->excuses, text) < given)
        return;
    queue_warn(&tracer->sources->queue,
               given < EXCUSES_MAX ? must_asprintf("%s. Nor was anything that it started", text)
                                   : must_strdup("still more programs were not sampled"));
}

static struct traced_process *find_process(const struct tracer *tracer, pid_t pid)
{
    const struct tracee *leader = tracees_find(tracer, pid);
    if (leader)
        return leader->process;
    vec_each (tracee, &tracer->tracees)
        if ((*tracee)->task.pid == pid)
            return (*tracee)->process;
    return NULL;
}

/* With no `process`, the thread is the first of a new one. */
static struct tracee *add(struct tracer *tracer, pid_t tid, const struct proc_status *status,
                          struct traced_process *process)
{
    if (!process) {
        process = must_calloc(1, sizeof *process);
        process->pid = status->pid;
    }
    process->threads++;
    struct tracee *tracee = must_malloc(sizeof *tracee);
    *tracee = (struct tracee){.task = {.pid = status->pid, .tid = tid},
                              .inner_tid = status->inner_tid,
                              .process = process,
                              .creator = status->parent,
                              .is_leaving = tracer->is_letting_go,
                              .timer = -1,
                              .clock = -1,
                              .wanted_period = tracer->period};
    memcpy(tracee->name, status->name, sizeof tracee->name);
    map_set(&tracer->by_tid, (uint64_t)tid, (uint32_t)tracer->tracees.len);
    vec_push(&tracer->tracees, tracee);
    return tracee;
}

static uint64_t cpu_time(const struct tracee *tracee)
{
    struct proc_schedule totals;
    return proc_schedule(tracee->task, &totals) && totals.ran > tracee->ran_before
               ? totals.ran - tracee->ran_before
               : 0;
}

uint64_t tracees_cpu_time(const struct tracer *tracer)
{
    uint64_t total = tracer->cpu_of_ended;
    vec_each (tracee, &tracer->tracees)
        total += cpu_time(*tracee);
    return total;
}

static void forget_program(struct traced_process *process)
{
    vec_free(&process->code);
    vec_free(&process->spent_timers);
    vec_free(&process->unarmed);
    *process = (struct traced_process){.pid = process->pid,
                                       .threads = process->threads,
                                       .ignores_for_us = process->ignores_for_us};
}

static void forget(struct tracer *tracer, struct tracee *tracee)
{
    timers_release(tracer, tracee);
    loan_free(tracee);
    free(tracee->redo);
    free(tracee->second_exec);
    uint32_t row = map_get(&tracer->by_tid, (uint64_t)tracee->task.tid);
    tracer->tracees.at[row] = tracer->tracees.at[--tracer->tracees.len];
    map_set(&tracer->by_tid, (uint64_t)tracer->tracees.at[row]->task.tid, row);
    map_remove(&tracer->by_tid, (uint64_t)tracee->task.tid);
    if (!--tracee->process->threads) {
        forget_program(tracee->process);
        free(tracee->process);
    }
    free(tracee);
}

void tracees_remove(struct tracer *tracer, struct tracee *tracee)
{
    if (!tracer->stands_in && !tracer->is_letting_go)
        tracer->cpu_of_ended += cpu_time(tracee);
    if (tracee->phase != PHASE_HELD_COMMAND)
        tracees_post(tracer, tracee, (struct timed_event){.type = TIMED_EXIT});
    forget(tracer, tracee);
}

/* What the process does that a tracer would break, or NULL. */
static const char *conflict_of(const struct traced_process *process)
{
    return process->traits & TRAIT_CHECKS_LEAKS ? "has LeakSanitizer, which a tracer would break"
           : process->traits & TRAIT_TRACES     ? "may trace programs itself"
                                                : NULL;
}

void tracees_release(struct tracer *tracer, const struct tracee *one, const char *what)
{
    if (!one->is_leaving)
        tracees_excuse(tracer, one, what);
    vec_each (tracee, &tracer->tracees)
        if ((*tracee)->process == one->process && !(*tracee)->is_leaving) {
            (*tracee)->is_leaving = true;
            stops_want(*tracee);
        }
}

void tracees_heed_traits(struct tracer *tracer, struct tracee *tracee)
{
    if (conflict_of(tracee->process))
        tracees_release(tracer, tracee, conflict_of(tracee->process));
}

bool tracees_seize(struct tracer *tracer, struct task_id task)
{
    struct proc_status status;
    bool is_new = !tracees_find(tracer, task.tid) && proc_status(task.tid, &status) &&
                  status.pid == task.pid && status.tracer != tracer->thread && status.state != 'Z';
    errno = 0;
    if (!is_new)
        return false;
    struct tracee *tracee = add(tracer, task.tid, &status, find_process(tracer, task.pid));
    bool is_held = !tracer->stands_in && task.tid == tracer->sources->target->command.pid;
    bool is_unread = !is_held && tracee->process->threads == 1;
    if (is_unread)
        mappings_read(tracer, tracee, 0);
    const char *conflict = conflict_of(tracee->process);
    if (conflict || !trace_request(PTRACE_SEIZE, task.tid, OPTIONS)) {
        int failure = conflict ? 0 : errno;
        if (conflict)
            tracees_excuse(tracer, tracee, conflict);
        forget(tracer, tracee);
        errno = failure;
        return false;
    }
    /* An exec just before the seizure is never reported, and would leave the gate in no code. */
    if (is_unread) {
        forget_program(tracee->process);
        mappings_read(tracer, tracee, 0);
    }
    if (tracer->stands_in) {
        clocks_open(tracer, tracee, &status);
    } else if (is_held) {
        tracee->phase = PHASE_HELD_COMMAND;
    } else {
        tracee->ran_before = cpu_time(tracee);
        vec_push(&tracee->process->unarmed, task.tid);
    }
    return true;
}

static void inherit(struct traced_process *child, const struct traced_process *parent)
{
    child->traits = parent->traits;
    vec_each (range, &parent->code)
        vec_push(&child->code, *range);
    child->stack = parent->stack;
    child->swaps_code = parent->swaps_code;
    child->gate = parent->gate;
    child->gate_returns = parent->gate_returns;
    child->ignores_for_us = parent->ignores_for_us;
}

struct tracee *tracees_add_child(struct tracer *tracer, struct tracee *creator, pid_t tid)
{
    struct proc_status status;
    if (!proc_status(tid, &status))
        return NULL;
    bool is_thread = status.pid != tid;
    creator = creator ?: tracees_find(tracer, is_thread ? status.pid : status.parent);
    struct tracee *child =
        add(tracer, tid, &status, is_thread ? find_process(tracer, status.pid) : NULL);
    child->phase = PHASE_NEWBORN;
    if (!creator)
        return child;
    child->creator = creator->task.tid;
    child->is_leaving |= creator->is_leaving;
    if (!is_thread)
        inherit(child->process, creator->process);
    tracees_post(tracer, child,
                 (struct timed_event){.type = TIMED_FORK,
                                      .parent = {.pid = (uint32_t)creator->task.pid,
                                                 .tid = (uint32_t)creator->task.tid,
                                                 .copies_memory = true}});
    if (!tracer->stands_in && !is_thread)
        SOURCES_CALL(tracer->sources, note_fork, tid, creator->task);
    if (!tracer->stands_in)
        SOURCES_CALL(tracer->sources, note_switch, child->task, true);
    return child;
}

/* The other threads have been reaped by now, but the leader's end is never reported. */
struct tracee *tracees_take_over(struct tracer *tracer, struct tracee *leader)
{
    pid_t pid = leader->task.pid;
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    struct tracee *tracee = tracees_find(tracer, (pid_t)former) ?: leader;
    if (tracee == leader)
        return tracee;
    tracees_post(tracer, tracee, (struct timed_event){.type = TIMED_EXIT});
    forget(tracer, leader);
    map_set(&tracer->by_tid, (uint64_t)pid, map_get(&tracer->by_tid, former));
    map_remove(&tracer->by_tid, former);
    tracee->task.tid = pid;
    return tracee;
}

static void announce_exec(struct tracer *tracer, struct tracee *tracee, const char *line)
{
    tracees_post(
        tracer, tracee,
        (struct timed_event){.type = TIMED_NAME, .name = {.text = tracee->name, .exec = true}});
    if (line)
        tracees_post(tracer, tracee,
                     (struct timed_event){.type = TIMED_COMMAND,
                                          .command = {line, clock_now(),
                                                      proc_pipe(tracee->task.tid, STDIN_FILENO),
                                                      proc_pipe(tracee->task.tid, STDOUT_FILENO)}});
    sample_totals(tracer, tracee, false);
    if (!tracer->stands_in)
        SOURCES_CALL(tracer->sources, note_switch, tracee->task, true);
}

void tracees_exec(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->phase != PHASE_HELD_COMMAND)
        sample_totals(tracer, tracee, true);
    timers_release(tracer, tracee);
    forget_program(tracee->process);
    tracee->process->is_new = true;
    tracee->process->began = tracee->stopped_at;
    tracee->phase = PHASE_IN_EXEC;
    tracee->wanted_period = tracer->period;
    tracee->samples = tracee->usual_hold = 0;
    struct proc_status status;
    proc_status(tracee->task.tid, &status);
    tracee->inner_tid = status.inner_tid;
    memcpy(tracee->name, status.name, sizeof tracee->name);
    AUTO_FREE char *line = proc_command_line(tracee->task.tid);
    announce_exec(tracer, tracee, line);

    tracer->watermark = clock_now();
    bool is_readable = mappings_read(tracer, tracee, clock_now());
    tracer->watermark = NEVER;
    struct registers registers;
    const char *obstacle = conflict_of(tracee->process);
    if (!registers_get(tracee->task.tid, &registers))
        obstacle = "is a 32-bit program";
    else if (privileged_begin(tracer, tracee) && is_readable)
        obstacle = "has privileges that it would lose under a tracer";
    else if (!is_readable)
        obstacle = "is set-uid, another user's or unreadable";
    /* One that has just been killed has no registers or mappings either. */
    if (obstacle && ptrace(PTRACE_GETEVENTMSG, tracee->task.tid, NULL, &(unsigned long){0}) == 0)
        tracees_excuse(tracer, tracee, obstacle);
    if (tracee->process->traits & TRAIT_TRACES)
        debuggers_make_way(tracer, tracee, line);
    /* If the new program is an interpreter too, we will be told. */
    tracee->is_leaving |= obstacle || (tracer->stands_in && !tracee->process->has_interpreter);
}
