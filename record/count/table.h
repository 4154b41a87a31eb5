/* Counts, and what they come to once multiplexing is allowed for. */
#pragma once

#include "libsample/base/cpulist.h"
#include "libsample/base/map.h"

#include <sys/types.h>

/* One counter: its value, how long it should have counted, and how long it did. */
struct counter_value {
    uint64_t raw, enabled, running;
};

/* Several counters of one event. Each is scaled by itself, as their rates differ. */
struct sum {
    struct counter_value plain;
    long double scaled;
    uint64_t covered; /* the enabled time of those that ran at all */
    bool idle;        /* there was nothing to count, which among other runs is a zero */
};

/* The counts of one CPU or thread, one for each event. */
struct count_part {
    struct cpu cpu; /* ANY_CPU for a thread */
    pid_t pid, tid; /* 0 for a CPU */
    char name[16];
    struct sum *sums;
};

/* One run, or one interval of it. */
struct count_table {
    size_t events;
    uint64_t elapsed;
    struct sum *totals;
    VEC(struct count_part) parts;
    struct map by_key;
};

/* An event's sums over repeated runs. */
struct count_stats {
    bool counted;               /* else `count` is unknown, which is not zero */
    uint64_t count;             /* the mean of the scaled counts */
    struct counter_value plain; /* means */
    double stddev;
    uint64_t least, most;
};

/* A task's counter on one CPU is "enabled" while the task runs anywhere. This replaces that by
 * `present`, the time that the task spent on that CPU. */
struct counter_value reading_on_cpu(struct counter_value reading, uint64_t present);
/* No field goes below zero. */
struct counter_value reading_minus(struct counter_value reading, struct counter_value other);
void sum_add(struct sum *sum, struct counter_value reading);
/* Runs in which the event was never counted are left out of count, stddev, least and most. */
struct count_stats count_stats_of(const struct sum *runs, size_t count);

struct count_table count_table_new(size_t events, uint64_t elapsed);
/* The part is made on first use. It moves when another is made, but its sums stay in place. */
struct count_part *count_table_part(struct count_table *table, struct cpu cpu, pid_t pid,
                                    pid_t tid);
/* Returns NULL if there is no such part. */
struct count_part *count_table_find(const struct count_table *table, struct cpu cpu, pid_t tid);
/* Puts the CPUs first and then the threads, each in order of their numbers. */
void count_table_sort(struct count_table *table);
void count_table_free(struct count_table *table);
