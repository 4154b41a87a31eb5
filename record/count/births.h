/* The threads that start during a run, and the names that all threads take. */
#pragma once

#include "record/count/counters.h"
#include "record/count/mailbox.h"

struct birth_note {
    uint64_t time;
    pid_t tid, parent; /* parent 0: the thread took this name */
    char name[16];
};

/* All zeros is closed. */
struct births {
    VEC(int) fds;
    VEC(struct mailbox) mailboxes;
    VEC(struct birth_note) notes;
};

/* Where the kernel refuses, threads merely stay without names. */
void births_open(struct births *births, const struct counters *counters,
                 const struct cpulist *cpus);
void births_collect(struct births *births);
/* Names the table's threads, and returns how many threads started and yet have no row. */
size_t births_apply(struct births *births, struct count_table *table);
void births_close(struct births *births);
