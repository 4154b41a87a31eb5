/* A small process that holds the run's files open, so that programs can load them from its folder
 * in /proc. The loader would complain of a library that has gone since its program was started. So
 * however oprec ends, the keeper stops the sampling, and stays until those programs have loaded. */
#pragma once

#include "record/source/heap/shared.h"

#include <sys/types.h>

/* All zeros has not been started. */
struct heap_keeper {
    pid_t pid;
    int channel;
    char number[12]; /* its name in /proc, which may belong to another PID namespace */
};

/* If it fails, errno says why. Call heap_keeper_end either way. */
bool heap_keeper_start(struct heap_keeper *keeper, struct heap_shared *shared, const int *fds,
                       size_t count);
void heap_keeper_end(struct heap_keeper *keeper);
