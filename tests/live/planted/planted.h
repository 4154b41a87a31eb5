/* What the C and C++ programs share. Each has one planted cause of slowness, and lacks it when the
 * variable MENDED is set. */
#pragma once

#include "../workloads/burn.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static inline bool is_mended(void)
{
    return getenv("MENDED");
}

/* Computes in the calling function itself. A unit takes about a microsecond. The work is fixed, and
 * not the time, so that what mending gains is real. */
static inline __attribute__((always_inline, artificial)) void compute(long units)
{
    uint64_t state = (uint64_t)units;
    for (long step = 0; step < units * 800; step++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

/* Runs the function in so many threads, up to 8, and waits for them. */
static inline void in_threads(long count, void *(*function)(void *))
{
    pthread_t threads[8];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, function, NULL) != 0)
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
