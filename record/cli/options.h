/* oprec's command line. */
#pragma once

#include "events/list/list.h"
#include "libsample/proc/proc.h"

enum {
    STATUS_FAILED = 125,
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127
};

enum action {
    ACTION_RECORD,
    ACTION_COUNT,
    ACTION_LIST_EVENTS,
    ACTION_NONE /* help was given */
};

/* Times are in ns, and 0 when not given. */
struct options {
    enum action action;
    bool dry_run, quiet, verbose;

    string_vec spans;  /* each --span */
    string_vec events; /* each -e list, unparsed */
    uint64_t frequency;
    bool frequency_given;
    bool no_fallback;
    bool callgraph, off_cpu, wall, branches, data;
    bool frame_pointers; /* --unwind=fp */
    uint32_t stack_size;
    unsigned runtimes;    /* see record/target/runtimes.h */
    uint64_t threads;     /* 0: as the machine needs */
    uint64_t buffer_size; /* 0: oprec chooses */

    string_vec command; /* followed by a NULL, unless empty; with --list-events, the pattern */
    struct options *baseline; /* with --baseline: a copy that differs in command and output */
    bool is_baseline;         /* this is that copy */
    pid_vec pids, tids;
    bool system_wide;    /* also set by --cgroup, and by --cpu with no other target */
    struct cpulist cpus; /* empty: all */
    char *cgroup;

    uint64_t delay, duration;
    bool paused;
    uint64_t repeat; /* at least 1 */

    char *output; /* with --session-dir applied; NULL only when counting to stderr */
    bool append;
    uint64_t rotate, keep;
    string_vec labels; /* key, value, key, value... */
    char *vmlinux;
    bool separate_thread, separate_cpu;

    uint64_t interval;
    enum output_format format;
};

/* Prints help or the version itself. Free the options whether or not it succeeds. */
MUST_CHECK bool options_parse(struct options *options, int argc, const char **argv,
                              struct error *error);
void options_free(struct options *options);
