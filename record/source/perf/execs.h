/* Command lines, which the kernel's records lack and /proc has only while a process lives. So each
 * is read as soon as its exec is seen, ahead of the stream. */
#pragma once

#include "libsample/proc/proc.h"
#include "record/source/queue.h"

struct exec_seen {
    pid_t pid;
    uint64_t time;
};

typedef VEC(struct exec_seen) exec_vec;

/* Any thread may use it. */
struct execs {
    pthread_mutex_t lock;
    exec_vec waiting;
};

void execs_add(struct execs *execs, pid_t pid, uint64_t now);
/* Posts the lines that can be read. Returns whether some are to be tried again, because their exec
 * has yet to set up the arguments. */
bool execs_read(struct execs *execs, struct queue *queue);
