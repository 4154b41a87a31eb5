/* What a run will open: the user's events, and ours for forks, mappings and context switches. */
#pragma once

#include "libsample/format/record.h"
#include "record/target/target.h"

#include <linux/perf_event.h>

enum {
    SPARSE_PERIOD = 61 /* a prime, so as not to keep step with a loop of waits */
};

enum role {
    ROLE_SIDE_BAND,    /* always on, on every CPU */
    ROLE_SWITCHES,     /* always on, so that a wait that starts in a pause is seen */
    ROLE_EVERY_SWITCH, /* gives each wait its stack; off while switches are too frequent for that */
    ROLE_WAKERS, /* the tracepoint at which a thread wakes another; off then too, and in a pause */
    ROLE_SAMPLER,
};

/* One perf_event_attr. The stream knows it by its position in the setup. */
struct event_config {
    struct perf_event_attr attr;
    enum role role;
    const char *name;
    uint32_t event;             /* the row of its samples, or NO_ID */
    size_t group;               /* samplers with the same number are scheduled together */
    const struct cpulist *cpus; /* the only ones that have it; NULL or empty: all */
};

/* Records that carry this id come from an event that was opened with this config. */
struct event_id {
    uint64_t id;
    uint32_t config;
};

struct setup {
    struct event_plan plan;
    VEC(struct event_config) configs;
    VEC(struct record_event) events;
    uint32_t off_cpu_event; /* or NO_ID */
    uint32_t wall_clock;    /* the row of the clock of --wall, if it samples both modes; or NO_ID */
    bool switches_have_stacks;
    /* Even so, a wait's kind or a runtime's frames can be learnt only by a look at the sleeper. */
    bool switches_need_look;
    int waking_fd; /* keeps that tracepoint registered, as closing its last event is slow; or -1 */
    uint32_t woken_offset; /* of the tid in its raw data */
    uint32_t stack_size;   /* of the copies; 0 if none are taken */
    bool by_tables;        /* stacks are unwound from the copies, not by frame pointers */
    uint32_t after_stack;  /* bytes of every sample that follow its copy */
    uint32_t kernel_depth;
    char *fallback;      /* in a few words, how the default event differs from cycles; or NULL */
    char *kernel_denial; /* why the first event was denied kernel mode, or NULL */
    int bpf_program; /* to run at each sample, or 0; a source sets it before events are opened */
    struct source *python; /* once that source is open */
    struct map ring_fds;   /* by CPU, once the perf source is open, for other events to write to */
    string_vec notices;    /* where the run is not what was asked for */
};

/* Tries the events out on the target. Free the setup either way. */
MUST_CHECK bool setup_make(struct setup *setup, const struct target *target, struct error *error);
/* Enough for a second of flat samples, or a tenth of a second of stack copies, if the CPUs are few
 * enough for that. */
size_t setup_ring_size(const struct setup *setup, const struct options *options, size_t cpus);
/* How many threads should drain, and how many unwind. */
size_t setup_threads(const struct setup *setup, const struct options *options, size_t cpus);
void setup_free(struct setup *setup);
