/* What the files of this folder share. Threads and programs are those of the profile's history. */
#pragma once

#include "libsample/base/clock.h"
#include "report/query/path/path.h"

/* An exit, an exec or a start, in a list that is sorted by scope and then by time. */
struct task_end {
    uint64_t time;
    uint32_t scope, id;
};

typedef VEC(struct task_end) task_end_vec;

/* A stretch in which a thread ran, in a list that is sorted by `to`. */
struct turn {
    uint64_t from, to;
    uint32_t thread;
    uint32_t longest : 31; /* of this turn and those after it, the one that began first */
    uint32_t blocks : 1;   /* it ended in a wait for something other than a CPU */
};

typedef VEC(struct turn) turn_vec;

/* Running time on the path. */
struct stretch {
    uint64_t from, to;
    uint32_t thread, through;
    uint32_t span; /* whose path it is on, or NO_ID */
};

/* A wait that the path left for the thread that ended it. */
struct left_wait {
    uint64_t from;
    uint32_t sum, thread;
};

enum {
    ASKERS = 8
};

enum path_doubt {
    DOUBT_NO_WAKERS = 1, /* a run has none */
    DOUBT_GUESSED = 2,   /* the path went to a thread that is not known to have ended the wait */
    DOUBT_TIMERS = 4,
    DOUBT_NO_ROOT = 8,
    DOUBT_NO_WAITS = 16, /* a run has none, and so has no path */
};

struct walker {
    const struct shaper *shaper;
    const struct profile *profile;
    const struct past_thread *threads;
    const struct past_program *programs;
    struct path *path;
    unsigned doubts; /* enum path_doubt */
    uint32_t run, span;
    bool by_timers;
    uint64_t slack; /* by how much the run's waits may be misplaced */
    uint64_t reach; /* and by how much a long one may end too early */

    VEC(struct stretch) stretches;
    VEC(struct left_wait) left;          /* each began later than the one before it */
    struct left_wait askers[ASKERS];     /* the last few that were brief, the last first */
    uint32_t *last_left;                 /* for each program, the thread whose wait was left last */
    const struct past_wait **left_waits; /* for each thread, that wait; or NULL */

    /* These are filled in as they are needed. */
    uint8_t *natures;      /* for each sum of waits */
    uint32_t *pipes;       /* for each of the profile's calls, the inode of its pipe or 0 */
    uint8_t *wakings;      /* for each waker */
    uint8_t *habits;       /* for each thread */
    uint32_t *finishers;   /* for each program */
    turn_vec *turns;       /* for each program, and then for each run */
    task_end_vec children; /* the programs of child processes, by the parent process */
    task_end_vec exits;    /* the last programs of processes, by run */
    task_end_vec joinable; /* threads other than main ones, by program */
    task_end_vec readers,
        writers; /* the starts of programs, by the pipe that is their stdin or stdout */
};

/* The path goes on in `thread` at `time`. `thread` is NO_ID if it stays in the wait. */
struct cause {
    uint32_t thread;
    uint64_t time;
    bool has_woken; /* the wait was over by then, although its record goes on */
};

/* What ended the wait, which the path has reached at `time`: at its end as a rule. */
struct cause cause_of_wait(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                           uint64_t time);
/* The thread that started this one, or NO_ID. */
uint32_t cause_of_birth(struct walker *walker, uint32_t thread);

/* Notes that the path leaves the wait at `time`, for the thread that ended it. */
void trail_leave(struct walker *walker, uint32_t thread, const struct past_wait *wait,
                 uint64_t time);
/* The nearest wait that was left, and was going on just before `time`; or NULL. */
const struct left_wait *trail_at(struct walker *walker, uint64_t time);

/* When the thread was woken only to die with its program, or UINT64_MAX if it was not. */
uint64_t exit_killed_since(struct walker *walker, uint32_t thread);

void index_begin(struct walker *walker);
void index_free(struct walker *walker);
/* The last of the scope's that is no later than `time`, or NULL. */
const struct task_end *index_last_end(const task_end_vec *ends, uint32_t scope, uint64_t time);
/* The neighbour of an end in its scope, or NULL. `step` is 1 or -1. */
const struct task_end *index_beside(const task_end_vec *ends, const struct task_end *end, int step);
/* The turns of a program's threads, or with NO_ID those of the whole run. */
const turn_vec *index_turns(struct walker *walker, uint32_t program);
/* The number of the first turn that ends at `time` or later. */
size_t index_find_turn(const turn_vec *turns, uint64_t time);
/* The thread's last wait that began before `time`, or NULL. */
const struct past_wait *index_wait_before(const struct past_thread *thread, uint64_t time);
/* The thread's last wait before `wait` for something other than a CPU, or NULL. With NULL for
 * `wait`, its last of all. */
const struct past_wait *index_last_block(const struct past_thread *thread,
                                         const struct past_wait *wait);
/* When the thread is taken to have exited. */
uint64_t index_end_of(const struct walker *walker, uint32_t thread);
/* The thread that is taken to have ended the program, or NO_ID if it has none. */
uint32_t index_finisher(struct walker *walker, uint32_t program);

/* Turns the stretches into pieces of the path, and frees them. */
void charge_stretches(struct walker *walker);

static inline uint64_t time_before(uint64_t time, uint64_t ns)
{
    return time - MIN(time, ns);
}

/* Adds time that has a marker for its stack. */
static inline void add_marker(struct walker *walker, struct stretch stretch, uint32_t sum)
{
    uint64_t length = stretch.to - stretch.from;
    if (stretch.from < stretch.to)
        vec_push(&walker->path->pieces,
                 (struct path_piece){{stretch.from, length, .amount.weight = length, .sum = sum,
                                      .waker = NO_ID, .span = stretch.span},
                                     stretch.through});
}
