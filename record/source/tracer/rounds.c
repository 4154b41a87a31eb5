/* What no stop tells of, the tracer learns from /proc, a few threads at a time: names, sleeps, and
 * signals that a thread holds back. */
#include "record/source/tracer/tracer.h"

#include <sys/param.h>

#define LONGEST_BIRTH (100 * NS_PER_MS)

enum {
    THREADS_PER_ROUND = 8
};

static void take_name(struct tracer *tracer, struct tracee *tracee, const char *name)
{
    if (strcmp(tracee->name, name) == 0 || tracee->phase == PHASE_HELD_COMMAND)
        return;
    if (*name == '@') {
        if (!tracer->stands_in && !tracer->has_seen_mark)
            queue_warn(&tracer->sources->queue,
                       must_strdup("marks in a thread's name need perf events, and were missed. "
                                   "Those of <oprec.h> need none"));
        tracer->has_seen_mark = true;
        return;
    }
    memcpy(tracee->name, name, sizeof tracee->name);
    tracees_post(tracer, tracee, (struct timed_event){.type = TIMED_NAME, .name.text = name});
}

/* Returns whether the thread has run since the last time. */
static bool note_sleep(struct tracee *tracee, const struct proc_status *status)
{
    struct known_sleep *sleep = &tracee->sleep;
    uint64_t blocks = own_blocks(tracee, status);
    if (tracee->redo || tracee->loan || status->state == 't' ||
        (sleep->since && sleep->blocks == blocks && status->state == 'S'))
        return false;
    /* A thread that has just been woken has yet to stop, and may need what we knew. */
    if (status->state != 'S')
        return status->state == 'R';
    sleep->blocks = blocks;
    sleep->was_redone = false;
    sleep->since = proc_syscall(tracee->task, &sleep->call) ? clock_now() : 0;
    return true;
}

bool rounds_examine(struct tracer *tracer, struct tracee *tracee, struct proc_status *status)
{
    if (!proc_status(tracee->task.tid, status))
        return false;
    take_name(tracer, tracee, status->name);
    tracee->has_run = note_sleep(tracee, status);
    return true;
}

bool rounds_ask_any(struct tracer *tracer, const struct traced_process *process)
{
    struct tracee *best = NULL;
    enum disturbance least = DISTURBS_TRANSFER;
    for (size_t i = 0; i < tracer->tracees.len && least != DISTURBS_NOTHING; i++) {
        struct tracee *tracee = tracer->tracees.at[i];
        struct proc_status status;
        if (tracee->process != process || !rounds_examine(tracer, tracee, &status) ||
            status.state == 'Z')
            continue;
        if (tracee->is_wanted)
            return true;
        enum disturbance cost = status.state == 'R'   ? DISTURBS_TIMEOUT
                                : tracee->redo        ? MAX(redo_holds(tracee), DISTURBS_TIMEOUT)
                                : status.state == 'S' ? redo_cost(tracee->sleep.call.number)
                                                      : DISTURBS_TIMEOUT;
        if (cost < least) {
            best = tracee;
            least = cost;
        }
    }
    if (best)
        stops_want(best);
    return best;
}

static void visit(struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    struct proc_status status;
    if (tracee->phase != PHASE_RUNNING || tracee->loan || !rounds_examine(tracer, tracee, &status))
        return;
    /* A leader's exit is not reported while other threads live. */
    if (status.state == 'Z' && process->threads > 1 && !tracee->has_ended) {
        tracee->has_ended = true;
        tracee->is_wanted = false;
        sample_totals(tracer, tracee, true);
        tracees_post(tracer, tracee, (struct timed_event){.type = TIMED_EXIT});
    }
    if (tracee->is_leaving || status.state == 'Z')
        return;
    if (redo_is_overdue(tracee->redo))
        stops_want(tracee);
    if (process->unarmed.len && tracee->has_run)
        rounds_ask_any(tracer, process);
    if (tracee->signal == SIGURG && status.pending & status.blocked & signal_bit(SIGURG) &&
        !process->keeps_signal && !tracee->is_sandboxed) {
        process->traits |= TRAIT_BLOCKS_SIGNALS;
        stops_want(tracee);
    }
}

/* The maker of such a thread was killed before it could tell us. */
static void adopt_orphans(struct tracer *tracer, uint64_t now)
{
    for (size_t i = tracer->early_stops.len; i--;) {
        struct early_stop early = tracer->early_stops.at[i];
        if (now < early.time + LONGEST_BIRTH)
            continue;
        tracer->early_stops.at[i] = tracer->early_stops.at[--tracer->early_stops.len];
        struct tracee *child = tracees_add_child(tracer, NULL, early.tid);
        if (child)
            stops_take(tracer, child, early.status);
        return;
    }
}

void rounds_make(struct tracer *tracer)
{
    uint64_t now = clock_now();
    adopt_orphans(tracer, now);
    debuggers_attend(tracer);
    for (size_t i = 0; i < MIN(tracer->tracees.len, THREADS_PER_ROUND); i++)
        visit(tracer, tracer->tracees.at[tracer->next_in_round++ % tracer->tracees.len]);
}
