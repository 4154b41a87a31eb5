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
    struct cpu cpu;
    pid_t pid, tid;
    char name[16];
    struct sum *sums;
};

struct count_parts {
    VEC(struct count_part) rows;
    struct map by_number;
};

/* One run, or one interval of it. */
struct count_table {
    size_t events;
    uint64_t elapsed;
    struct sum *totals;
    struct count_parts cpus, threads;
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

void count_table_init(struct count_table *table, size_t events);
/* The row, which is made on first use, and moves when another is made. */
struct count_part *count_table_cpu(struct count_table *table, struct cpu cpu);
struct count_part *count_table_thread(struct count_table *table, pid_t pid, pid_t tid);
/* Puts the rows in order of their numbers. */
void count_table_sort(struct count_table *table);
void count_table_free(struct count_table *table);
