/* What is measured, for one run: a command that we start, tasks that we attach to, or whole CPUs.
 *
 * target_open, then open events on the tasks; target_start; target_wait until it is over;
 * target_close. Nothing runs before target_start, and target_close leaves no held child behind. */
#pragma once

#include "libsample/base/map.h"
#include "record/command.h"

#define CPUS_ONLINE "/sys/devices/system/cpu/online"
#define CPUS_PRESENT "/sys/devices/system/cpu/present"

struct task_id {
    pid_t pid, tid;
};

typedef VEC(struct task_id) task_vec;

/* Something being attached to, watched for its end. */
struct watched {
    struct task_id id; /* tid 0: the whole process */
    uint64_t started;  /* tells it from a later task with the same number */
};

struct target {
    const struct options *options;
    struct command command; /* pid 0 if there is none */
    bool cpu_wide;          /* open with pid -1, or with `cgroup_fd`, on each CPU */
    int cgroup_fd;          /* -1 if none */
    struct cpulist cpus;    /* the online ones that --cpu allows */
    struct map seen;        /* tids that target_new_tasks has given */
    VEC(struct watched) watched;
};

/* Checks the pids, CPUs and cgroup, and forks the command, which is held before its exec. */
MUST_CHECK bool target_open(struct target *target, const struct options *options,
                            struct error *error);

/* Appends the threads to open on that it has not given before: the held command, or the attached
 * threads with those of all descendants. Call it again after opening, until it adds none; a thread
 * made meanwhile may have inherited the events as well. Adds nothing if `cpu_wide`. */
void target_new_tasks(struct target *target, task_vec *tasks);

/* Lets the command exec. If that fails, error->code is the status to exit with. */
MUST_CHECK bool target_start(struct target *target, struct error *error);

enum target_event {
    TARGET_TIMEOUT,
    TARGET_TOGGLE,  /* SIGUSR2 */
    TARGET_STOPPED, /* SIGINT, SIGTERM or SIGHUP, unless only a command is measured */
    TARGET_ENDED,   /* the command, or all that was attached to */
};

/* Waits until something happens, or until `deadline` on clock_now()'s clock (UINT64_MAX: none).
 * Signals are passed on to a command, to act on as it likes. */
enum target_event target_wait(struct target *target, uint64_t deadline);

/* Waits for a command that still runs. Returns its status as a shell would give it, else 0. */
int target_close(struct target *target);
