/* What is measured in one run: a command that we start, tasks that we attach to, or whole CPUs.
 * Sampling and counting both go through here. */
#pragma once

#include "events/open/plan.h"
#include "libsample/base/map.h"
#include "record/target/command.h"
#include "record/target/options.h"

#include <stdatomic.h>

/* A process or thread that we attach to. The run is over when all of these have ended. */
struct watched {
    struct task_id id; /* tid 0: the whole process */
    uint64_t started;  /* tells it from a later task with the same number */
};

struct target {
    const struct target_options *options;
    uint64_t run;              /* which run of --repeat this is, counted from 1 */
    struct command command;    /* pid 0 if there is none */
    int exec_failure;          /* the status to exit with if the command could not be run */
    bool input_is_spent;       /* an earlier run may have taken some of a pipe on standard input */
    bool ended;                /* by itself: the command, or all that was attached to */
    bool cpu_wide;             /* events are opened on CPUs, not on tasks */
    bool uses_timers;          /* in place of perf events; or rusage, when counting */
    atomic_bool is_traced;     /* some of it stops at each sample, until oprec lets it go on */
    bool has_orphans;          /* a tracer saw processes outlive it */
    int cgroup_fd;             /* -1 if none */
    struct cpulist cpus;       /* the online ones that --cpu allows */
    VEC(struct task_id) tasks; /* the threads to open events on; none if `cpu_wide` */
    struct map seen;           /* their tids */
    VEC(struct watched) watched;
    int family_fd; /* an event that hangs up when the last descendant has ended; or -1 */
    void *family_page;
};

/* Does the runs that --repeat and --baseline ask for, and prints any error. For each it opens a
 * target, calls `measure`, which is to call target_start, and closes it. `status` is what oprec
 * exits with. Returns false if oprec itself failed. */
typedef bool measure_function(void *context, struct target *target, struct error *error);
bool target_repeat(const struct target_options *options, measure_function *measure, void *context,
                   int *status);

/* Checks the pids, CPUs and cgroup, and forks the command, which is held before its exec. */
MUST_CHECK bool target_open(struct target *target, const struct target_options *options,
                            struct error *error);
/* Waits for a command that still runs. Returns its status as a shell would give it, else 0. */
int target_close(struct target *target);
/* Adds to `tasks` the threads of the target, and of its descendants, that are not there yet. Call
 * it after opening events, to learn of the threads that started meanwhile. */
void target_scan(struct target *target);
/* Plans the events that the options ask for by trying them on the target, starting from
 * `base_attr`. `implied`, unless NULL, replaces the default event. Prints the plan for --dry-run
 * and --verbose. */
MUST_CHECK bool target_plan(const struct target *target, const struct perf_event_attr *base_attr,
                            const char *implied, struct event_plan *plan, struct error *error);
/* Sets the error to why the target's timers cannot do `what`, and the remedy. Yields false. */
bool target_needs_perf(const char *what, struct error *error);
/* As event_open, on the target's cgroup if it has one, or else on the thread (-1 for all). */
int target_open_event(const struct target *target, const struct perf_event_attr *attr, pid_t tid,
                      struct cpu cpu, int group_fd);
/* Lets the command exec. */
MUST_CHECK bool target_start(struct target *target, struct error *error);

/* Whether the target has ended, and processes that it started still run. */
bool target_left_children(const struct target *target);
/* What to tell the user of that, and of `input_is_spent`. */
extern const char target_children_warning[], target_input_warning[];

enum target_event {
    TARGET_TIMEOUT, /* the deadline has come, or we were woken to look at something else */
    TARGET_TOGGLE,  /* SIGUSR2 */
    TARGET_STOPPED, /* SIGINT, SIGTERM or SIGHUP, unless only a command is measured */
    TARGET_ENDED,   /* the command, or all that was attached to */
};

/* Waits until something happens, or until `deadline` on clock_now()'s clock. Signals are passed on
 * to a command, to act on as it likes. */
enum target_event target_wait(struct target *target, uint64_t deadline);
