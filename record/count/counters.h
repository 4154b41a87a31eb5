/* The open counters of one run. */
#pragma once

#include "record/count/options.h"
#include "record/count/table.h"
#include "record/target/target.h"

#include <linux/perf_event.h>

struct counter {
    int fd;                           /* -1 where the event does not exist */
    size_t leader;                    /* the event that leads its group at this site */
    uint64_t id;                      /* of group members, which are read together */
    struct counter_value now, before; /* since the start: at the last read, and at the one before */
    struct sum departed;              /* the part of `now` that has moved to other rows */
};

/* One task on any CPU, one task on one CPU, or one whole CPU. */
struct counter_site {
    struct task_id task; /* tid -1 for a whole CPU */
    struct cpu cpu;
    char name[16];
    int clock_fd;             /* for one task on one CPU: tells how long it was there; else -1 */
    struct counter *counters; /* one for each event */
};

struct counters {
    const struct count_options *options;
    const struct event_plan *plan;
    VEC(struct counter_site) sites;
    bool by_cpu; /* every site is tied to a CPU */
    bool raced;  /* tasks kept appearing while we attached, so some may be missing */
};

/* What all counting attrs have in common. */
struct perf_event_attr counters_base_attr(const struct count_options *options);
/* Whether threads that start during the run get rows of their own when they end. */
bool counters_follow_exits(const struct count_options *options);

/* Opens them disabled. */
MUST_CHECK bool counters_open(struct counters *counters, const struct count_options *options,
                              const struct event_plan *plan, struct target *target,
                              struct error *error);
void counters_enable(struct counters *counters, bool enable);
void counters_read(struct counters *counters);
/* Adds what was counted between the last two reads, or else since the start. */
void counters_tabulate(const struct counters *counters, bool interval, struct count_table *table);
/* After the last read: the CPUs that came or went, and so were not counted for all of `elapsed`. */
void counters_missed_cpus(const struct counters *counters, const struct target *target,
                          uint64_t elapsed, struct cpulist *missed);
void counters_close(struct counters *counters);
