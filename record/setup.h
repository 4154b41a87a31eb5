/* What a run will open: the user's events, and ours for forks, mappings and context switches. */
#pragma once

#include "events/plan.h"
#include "libsample/format/record.h"
#include "record/target.h"

#include <linux/perf_event.h>

enum role {
    ROLE_SIDE_BAND, /* always on, on every CPU */
    ROLE_SWITCHES,  /* always on, so that a wait that starts in a pause is seen */
    ROLE_SAMPLER,
};

/* One perf_event_attr. Its position is also its number as a source of the stream. */
struct recipe {
    struct perf_event_attr attr;
    enum role role;
    const char *name;
    uint32_t event;             /* the row of its samples, or NO_ID */
    size_t group;               /* samplers with the same number are scheduled together */
    const struct cpulist *cpus; /* the only ones that have it; NULL or empty: all */
};

struct setup {
    struct event_plan plan;
    VEC(struct recipe) recipes;
    VEC(struct record_event) events;
    uint32_t off_cpu_event; /* or NO_ID */
    uint32_t stack_size;    /* of the copies; 0 if none are taken */
    uint32_t kernel_depth;
    string_vec notices; /* where the run is not what was asked for */
};

/* Tries the events out on `probe`, a thread, or on whole CPUs. Free the setup either way. */
MUST_CHECK bool setup_make(struct setup *setup, const struct target *target, pid_t probe,
                           struct error *error);
/* Enough for a second of flat samples, or a tenth of a second of stack copies, if the CPUs are few
 * enough for that. */
size_t setup_ring_size(const struct setup *setup, const struct options *options, size_t cpus);
/* How many threads should drain, and how many unwind. */
size_t setup_threads(const struct setup *setup, const struct options *options, size_t cpus);
void setup_free(struct setup *setup);
