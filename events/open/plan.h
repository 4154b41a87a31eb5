/* Turns the events that the user asked for into perf_event_attrs that are known to open. Each is
 * parsed and tried on the real target, with fallbacks, and without features that the kernel lacks.
 */
#pragma once

#include "libsample/base/cpulist.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct perf_event_attr;

#define NOTICE_JOINT ". Also, " /* between the facts of one notice */

/* Where events are tried out. */
struct event_target {
    pid_t pid;                  /* a thread; 0 for ourselves; -1 for whole CPUs */
    bool in_cgroup;             /* whole CPUs, but only the tasks of cgroup_fd */
    int cgroup_fd;              /* an open cgroup folder */
    const struct cpulist *cpus; /* online CPUs that will be used; NULL or empty: all */
};

struct event_request {
    const string_vec *lists; /* each -e argument; NULL or empty asks for the default */
    bool counting;
    uint64_t frequency;   /* for sampled events that state no count */
    bool frequency_given; /* by the user: above the kernel's limit it is refused, not lowered */
    bool no_fallback;
    bool dry_run; /* an event that does not open stays as it was asked, with `problem` set */
    /* Every attr starts as a copy of this (NULL: zeros). The plan decides size, type, config*,
     * period, frequency, PERF_SAMPLE_PERIOD, precise_ip and exclude_*. */
    const struct perf_event_attr *base_attr;
    struct event_target target;
    const char *sysfs; /* NULL: $OPREC_SYSFS, or else /sys */
};

/* An event has one variant, or on a hybrid CPU one for each type of core that has it. */
struct event_variant {
    struct perf_event_attr *attr;
    char *pmu;           /* its name in sysfs, or NULL if that does not matter */
    struct cpulist cpus; /* open it only on these; empty means any */
};

struct planned_event {
    char *name;         /* what is measured: cpu-clock:u */
    char *requested;    /* what the user wrote: PM_CYC:100000 */
    const char *unit;   /* ns, cycles or events */
    char *role;         /* the generic event whose job it does, or "clock"; may be NULL */
    uint64_t period;    /* weight of a sample, if fixed */
    uint64_t frequency; /* samples a second, if the kernel adapts the period */
    uint64_t unit_mask; /* operf's numeric one, if given */
    double scale;       /* a count times this is in scale_unit */
    char *scale_unit;   /* from sysfs: Joules, MiB; usually NULL */
    bool user, kernel;  /* the modes measured */
    bool is_clock;      /* cpu-clock or task-clock: weights are CPU time */
    bool is_cycles;     /* weights are in proportion to CPU time */
    bool is_package;    /* its PMU serves several CPUs at once and no task */
    bool is_tracepoint;
    bool replaced;    /* a clock stands in for cycles */
    bool lost_kernel; /* kernel mode was asked for, and denied */
    char *notice;     /* how and why it is not what was asked, and the remedy; or NULL */
    char *problem;    /* why it does not open (dry runs, and default counted events); or NULL */
    /* The row of its group's leader, which comes first; its own row if it has none. Where the
     * leader has no variant for a CPU, the first member that has one leads there. */
    size_t leader;
    size_t place; /* how many rows before it were asked for in its group */
    VEC(struct event_variant) variants;
};

struct event_plan {
    VEC(struct planned_event) events;
    VEC(int) held; /* an idle event of each tracepoint, which keeps that registered */
};

/* On failure the plan is empty, and error->code is the errno of the open if there was one: ESRCH
 * says that the target is gone. */
MUST_CHECK bool event_plan_make(const struct event_request *request, struct event_plan *plan,
                                struct error *error);
void event_plan_free(struct event_plan *plan);

/* The variant to open on that CPU, or NULL if the event is not to be opened there. */
const struct event_variant *event_variant_on(const struct planned_event *event, struct cpu cpu);

/* For --dry-run and -V: each attr, decoded, with those of `cpus` on which it opens. */
void event_plan_print(FILE *out, const struct event_plan *plan, const struct cpulist *cpus);
