/* What a run will open: the user's events, and ours for forks, mappings and context switches. */
#pragma once

#include "record/source/source.h"

#include <linux/perf_event.h>

enum {
    SPARSE_PERIOD = 61, /* a prime, so as not to keep step with a loop of waits */
    THIN_PERIOD = 13,   /* of the page faults that always have a record */
};

enum role {
    ROLE_SIDE_BAND,    /* always on, on every CPU; it writes to a ring of its own */
    ROLE_SWITCHES,     /* always on, so that a wait that starts in a pause is seen */
    ROLE_EVERY_SWITCH, /* gives each wait its stack; off while switches are too frequent for that */
    ROLE_WAKERS, /* the tracepoint at which a thread wakes another; off then too, and in a pause */
    ROLE_GLOBAL_TIDS,   /* in a PID namespace, shows by which id that tracepoint knows a thread */
    ROLE_UNMAPS,        /* with --data, the tracepoint of munmap */
    ROLE_EVERY_FAULT,   /* gives each page fault its stack; off unless huge pages need that */
    ROLE_EVERY_ADDRESS, /* gives each page fault a record in the side band; off while `thin` */
    ROLE_SAMPLER,
};

/* One perf_event_attr. The decoder knows it by its position in the setup. */
struct event_config {
    struct perf_event_attr attr;
    enum role role;
    const char *name;
    uint32_t field_offset; /* of a tracepoint: where its raw data has the field we want; or 0 */
    uint32_t event;        /* the row of its samples, or NO_ID */
    size_t group;          /* samplers with the same number are scheduled together */
    const struct cpulist *cpus; /* the only ones that have it; NULL or empty: all */
};

/* Records that carry this id come from an event that was opened with this config. */
struct event_id {
    uint64_t id;
    uint32_t config;
};

struct setup {
    struct event_plan plan;
    uint32_t first_event; /* the row of the plan's first among the declared events */
    VEC(struct event_config) configs;
    int waking_fd; /* keeps that tracepoint registered, as closing its last event is slow; or -1 */
    int switch_fd; /* the same for ROLE_GLOBAL_TIDS */
    int unmap_fd;  /* and for ROLE_UNMAPS */
    uint32_t stack_size;  /* of the copies; 0 if none are taken */
    bool by_tables;       /* stacks are unwound from the copies, not by frame pointers */
    uint32_t after_stack; /* bytes of every sample that follow its copy */
    bool has_every_fault; /* in the side band, which is then as large as the other ring */
};

/* Tries the events out on the target, and declares them. Free the setup either way. */
MUST_CHECK bool setup_make(struct setup *setup, struct source_set *sources, struct error *error);
/* A setup that has nothing but page faults: their addresses in the side band, and the stacks of
 * some as samples of this row. Only its configs need to be freed. */
MUST_CHECK bool setup_make_faults(struct setup *setup, const struct target *target,
                                  uint32_t stack_size, uint32_t event, struct error *error);
/* Enough for a second of flat samples, or a tenth of a second of stack copies, if the CPUs are few
 * enough for that. */
size_t setup_ring_size(const struct setup *setup, const struct source_set *sources, size_t cpus);
void setup_free(struct setup *setup);
