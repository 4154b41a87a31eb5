/* A process has one tracer at most, so we let go of those that a debugger names. */
#include "record/source/tracer/tracer.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#define LONGEST_WAIT (500 * NS_PER_MS)

enum {
    NEW_PIDS_MAX = 16 /* that one round looks at */
};

/* Returns whether the command line names any. The pid may follow a -p with no blank. */
static bool release_named(struct tracer *tracer, const char *line, pid_t debugger)
{
    bool has_named = false;
    for (char *rest = (char *)line; rest && *(rest += strcspn(rest, "0123456789"));) {
        bool is_word = rest == line || !isalpha((unsigned char)rest[-1]) || rest[-1] == 'p';
        struct tracee *named = tracees_find(tracer, (pid_t)strtol(rest, &rest, 10));
        if (is_word && named && named->task.pid != debugger) {
            tracees_release(tracer, named, "was wanted by a debugger");
            has_named = true;
        }
    }
    return has_named;
}

void debuggers_make_way(struct tracer *tracer, struct tracee *debugger, const char *line)
{
    if (release_named(tracer, line, debugger->task.pid))
        debugger->waits_until = clock_now() + LONGEST_WAIT;
}

static void resume_waiting(struct tracer *tracer)
{
    /* A thread that is leaving may first have to delete its timer. */
    bool is_clear = true;
    vec_each (tracee, &tracer->tracees)
        is_clear &= !(*tracee)->is_leaving || (*tracee)->waits_until;
    for (size_t i = tracer->tracees.len; i--;) {
        struct tracee *tracee = tracer->tracees.at[i];
        if (tracee->waits_until && tracee->phase == PHASE_NEWBORN &&
            (is_clear || clock_now() > tracee->waits_until)) {
            tracee->waits_until = 0;
            stops_attend(tracer, tracee);
        }
    }
}

/* One that starts outside the recording cannot be held. But gdb and lldb take longer to start than
 * we do to notice. Each process is looked at one round after its fork, when it has called exec. */
static void watch_outside(struct tracer *tracer)
{
    pid_t last = tracer->newest_pids[1];
    for (pid_t pid = MAX(tracer->newest_pids[0], last - NEW_PIDS_MAX) + 1; pid <= last; pid++) {
        struct proc_status status;
        if (tracees_find(tracer, pid) || !proc_status(pid, &status) || status.pid != pid ||
            (fnmatch("gdb*", status.name, 0) && fnmatch("lldb*", status.name, 0)) ||
            (status.uids[1] && status.uids[1] != getuid()))
            continue;
        AUTO_FREE char *line = proc_command_line(pid);
        release_named(tracer, line, pid);
    }
    tracer->newest_pids[0] = last;
    tracer->newest_pids[1] = proc_newest_pid();
}

void debuggers_attend(struct tracer *tracer)
{
    resume_waiting(tracer);
    if (tracer->tracees.len)
        watch_outside(tracer);
}
