/* What the critical path is found in: each thread's waits and samples in order of time, and which
 * program started which. Nothing here is merged, and neither --time nor a specification by number
 * leaves anything out. All times are in ns since the run started. */
#pragma once

#include "report/model/timed.h"

/* Its pieces are joined, and it does not overlap the thread's next. */
struct past_wait {
    uint64_t from, to;
    uint32_t sum, waker, span; /* as in struct timed */
    bool is_ready;             /* the thread only lacked a CPU */
    bool is_unfinished;
    bool begins_row; /* it is the first of one of the file's THREAD rows */
};

/* One that was stamped within a wait has the time at which the thread last ran before that. */
struct past_sample {
    uint64_t time, weight;
    uint32_t sum, span;
};

/* One of the kernel's threads, under all of its names, for as long as it ran one program. */
struct past_thread {
    uint32_t tid, program;
    uint32_t next;     /* of the program, or NO_ID */
    uint32_t heir;     /* the program's next thread with the same tid, or NO_ID */
    uint32_t last_row; /* the part's number of the thread, in its last wait */
    /* Empty sums of the thread, whose stacks are [unsampled] and [unrecorded]. */
    uint32_t unsampled, unrecorded;
    VEC(struct past_wait) waits;
    VEC(struct past_sample) samples;
    /* No record marks a thread's exit. It was last seen at `last`, and may have run on unsampled
     * until `to`. */
    uint64_t from, last, to;
    uint64_t period; /* the mean weight of its samples, or a guess */
    uint64_t ran;    /* the sum of those weights */
};

/* One program in one process, under all of its names. Links are NO_ID where there is none. */
struct past_program {
    const char *name; /* its first; equal names are one pointer */
    uint32_t run, pid, parent_pid;
    uint32_t first_thread, main_thread;
    uint32_t before, after; /* the programs that its process ran before and after it */
    uint32_t process;       /* the first of them all, which stands for the process */
    uint32_t parent;        /* the program that forked that one */
    uint64_t from, to;      /* `to` is the run's end unless it `ended` */
    uint32_t input, output; /* the inodes of its stdin and stdout if those are pipes; else 0 */
    bool ended;
};

/* All zeros is empty. */
struct history {
    VEC(struct past_thread) threads;
    VEC(struct past_program) programs;
    VEC(uint32_t) of_thread; /* for each of the profile's threads: its number here plus one, or 0 */
};

/* The number here of one of the profile's threads at a time, or NO_ID. */
static inline uint32_t history_thread(const struct history *history, uint32_t row, uint64_t time)
{
    uint32_t id = row < history->of_thread.len ? history->of_thread.at[row] - 1 : NO_ID;
    const struct past_thread *threads = history->threads.at;
    while (id != NO_ID && threads[id].heir != NO_ID && threads[threads[id].heir].from <= time)
        id = threads[id].heir;
    return id;
}
