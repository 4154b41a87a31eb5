/* The anonymous RSS of the recorded processes. It is read often, so that no spike is missed, and
 * put only when the total has changed enough for the age of the run.
 *
 * Processes that were forked from one program are a family. The eldest counts in full, and the
 * others only for what they add to it, so that a total has each page once. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/proc/proc.h"
#include "record/source/queue.h"

struct sized_process {
    struct task_id task;    /* a thread that shows its memory */
    struct task_id creator; /* the thread that forked it, if that was seen */
    uint64_t family, began;
    bool is_fork;      /* it has not called exec */
    bool is_held;      /* it is the command, and is still a copy of oprec */
    bool is_read;      /* the last reading succeeded */
    uint64_t rss;      /* as the kernel counts it */
    uint64_t borrowed; /* the part of that which others count; UINT64_MAX before a reading */
    uint64_t put;
};

/* Set the first two members, and leave the rest as zeros. */
struct sizes {
    struct queue *queue;
    uint64_t began;
    VEC(struct sized_process) processes; /* the eldest first */
    struct map by_pid;
    uint64_t families;
    uint64_t next_reading, next_sharing;
    uint64_t put_at, peak;
};

/* Adds a process whose fork was not seen, unless it is known. Its parent should come first. */
void sizes_adopt(struct sizes *sizes, pid_t pid, bool is_held);
void sizes_fork(struct sizes *sizes, pid_t pid, struct task_id creator, uint64_t now);
/* Takes a reading, unless the processes are too many for one so soon. Its events are stamped `now`,
 * which is past, so that a program's size is never put down to the next one in its process. */
void sizes_read(struct sizes *sizes, uint64_t now);
/* Returns NULL for a process that is unknown or has ended. */
const struct sized_process *sizes_find(const struct sizes *sizes, pid_t pid);
void sizes_free(struct sizes *sizes);
