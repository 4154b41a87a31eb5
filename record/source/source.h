/* A source is something that a recording listens to. Each run opens all of them, and then drives
 * them through their operations, always from the main thread.
 *
 * A source yields timed events by adding itself to the converter's queue as a producer, and
 * warnings through converter_post. Totals that the kernel keeps for it are read when a file ends.
 * To add one, write an open function and list it in record/pipeline/session.c. */
#pragma once

#include "libsample/proc/proc.h"
#include "record/target/target.h"

struct converter;
struct setup;

/* The kernel's own totals since the run began. What is not known is 0. */
struct source_totals {
    struct cpu_time cpu;  /* used by the target while the sources were enabled */
    uint64_t clock_ns;    /* the same without the exits, which come after events have ended */
    double first_missed;  /* the share of that time in which the first event had no counter */
    uint64_t first_count; /* of the first event */
    uint64_t lost;        /* records */
};

/* A source's own state is a struct that has this as a member. */
struct source {
    const struct source_ops *ops;
};

/* Those marked as optional may be NULL. */
struct source_ops {
    /* Optional. Starts to yield. The converter's thread does not run yet, so that the source may
     * tell its stream what exists already. */
    bool (*start)(struct source *source, struct converter *converter, struct error *error);
    /* Resumes or pauses. The same value can come several times over. */
    void (*enable)(struct source *source, bool enabled);
    /* Optional. Called about ten times a second. */
    void (*tick)(struct source *source);
    /* Stops for good, and hands in the last batch. */
    void (*stop)(struct source *source);
    /* Optional. Fills in those totals that it knows. Sources are asked in the order of their list.
     */
    void (*read_totals)(struct source *source, struct source_totals *totals);
    void (*close)(struct source *source);
};

/* Each of these opens a source that is paused, unless timetable_starts_on_exec, or returns NULL. */
typedef struct source *source_open_function(struct target *target, struct setup *setup,
                                            struct error *error);
/* The kernel's samples, and its records of tasks and mappings, from one ring for each CPU. */
source_open_function perf_source_open;
/* The CPU time that the target uses, which is what the samples should add up to. */
source_open_function cpu_time_source_open;
/* With --off-cpu: the stacks of sleeping threads, where the kernel gave none. */
source_open_function sleeper_source_open;
