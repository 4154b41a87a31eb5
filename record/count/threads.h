/* Gives rows and names to the threads that start during a run. Such a thread inherits its maker's
 * counters and adds to them. When it ends, the kernel tells its share, which moves to its own row.
 */
#pragma once

#include "record/count/counters.h"
#include "record/source/perf/ring.h"

/* Threads end on any CPU, and the kernel keeps only one counter's reports from colliding. So each
 * counter has a ring to itself. Forks and names come through one more ring for each CPU. */
struct thread_ring {
    struct ring ring;
    struct counter_site *site; /* NULL in a ring for forks and names */
    size_t row;                /* the event; one past the last for the site's task clock */
};

struct thread_exit {
    const struct thread_ring *ring;
    struct task_id task;
    struct counter_value reading;
};

struct thread_name {
    uint64_t time;
    pid_t tid, parent; /* parent 0: the thread took this name; else it was forked from that one */
    char name[16];
};

/* All zeros is closed. */
struct thread_tracker {
    VEC(int) fds;
    VEC(struct thread_ring) rings;
    VEC(struct thread_exit) exits;
    VEC(struct thread_name) names;
    bool incomplete; /* a counter's ring could not be had, or overflowed */
};

void threads_open(struct thread_tracker *tracker, struct counters *counters,
                  const struct cpulist *cpus);
void threads_collect(struct thread_tracker *tracker);
/* Gives the ended threads their rows, and marks their counts as departed. Call it once. */
void threads_add_rows(struct thread_tracker *tracker, struct count_table *table);
/* Names the table's threads, and returns how many threads started and yet have no row. */
size_t threads_add_names(struct thread_tracker *tracker, struct count_table *table);
void threads_close(struct thread_tracker *tracker);
