/* Keeps the stacks that one runtime's walk has read at samples, until each sample's turn comes. It
 * takes the messages of messages.h, and trusts none of them. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/map.h"
#include "libsample/runtime/instant/interpreter.h"

/* One thread's stacks, oldest first, from `next` on. */
struct capture_queue {
    uint32_t tid;
    struct buffer messages;
    size_t next;
};

struct captures {
    const struct interpreter *interpreter;
    void *state;    /* the interpreter's own */
    uint64_t depth; /* how many frames are wanted */
    VEC(struct capture_queue) queues;
    struct map queue_of_tid;
    size_t bytes; /* in queues */
    VEC(struct walk_plan) plans;
    struct map plan_of_space;
    struct map strangers; /* the spaces that lacked the interpreter when they were looked at */
};

struct captures captures_new(const struct interpreter *interpreter, uint64_t depth);
/* The address space that a process has now, as walk_space names it. */
uint64_t walk_space_of(pid_t pid);
/* The plan for walks in a running process, which has this space. It lasts until the next call. NULL
 * if the process lacks the interpreter. */
const struct walk_plan *captures_locate(struct captures *captures, pid_t pid, uint64_t space);
/* Has the next captures_locate look again at a space that may have loaded the interpreter. */
void captures_doubt(struct captures *captures, uint64_t space);
/* Takes whole messages, and stops at the first that is malformed. */
void captures_add(struct captures *captures, const void *messages, size_t size);
/* Takes out the stack that was read at this sample: the nearest in time with the same address, at
 * most `late` ns after it. It has `count` frames, and lasts until the next call. Or NULL. */
const struct walk_stack *captures_take(struct captures *captures, uint32_t tid, uint64_t time,
                                       uint64_t ip, uint64_t late);
/* Drops the stacks from before this time, for which no sample can come any more. */
void captures_expire(struct captures *captures, uint64_t time);
void captures_free(struct captures *captures);
