/* What the user asks of a run's target: whom to measure, with which events, and when. */
#pragma once

#include "libsample/proc/proc.h"

/* Times are in ns, and 0 when not given. */
struct timetable_options {
    uint64_t delay, duration, rotate, interval;
    bool paused;
};

enum sampler_choice {
    SAMPLER_AUTO,
    SAMPLER_PERF,
    SAMPLER_TIMER,
};

struct event_options {
    enum sampler_choice sampler;
    string_vec lists; /* each -e list, unparsed */
    uint64_t frequency;
    bool frequency_given, no_fallback;
    bool counting;
};

struct target_options {
    string_vec command;                    /* followed by a NULL, unless empty */
    bool stdout_is_taken;                  /* by oprec's output, so the command writes to stderr */
    unsigned runtimes;                     /* see runtimes.h */
    uint64_t repeat;                       /* at least 1 */
    const struct target_options *baseline; /* a copy with the command that takes turns; or NULL */

    pid_vec pids, tids;
    bool system_wide;    /* also set by --cgroup, and by --cpu with no other target */
    struct cpulist cpus; /* empty: all */
    char *cgroup;

    struct event_options events;
    struct timetable_options timetable;
    bool dry_run, quiet, verbose;
};
