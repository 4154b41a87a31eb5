/* Workloads spend stated amounts of CPU time, so that their shares hold on a busy machine. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline)) double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Spins in the calling function itself. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
    double until = cpu_seconds() + seconds;
    do {
        for (volatile int i = 0; i < 200000; i++) {
        }
    } while (cpu_seconds() < until);
}

/* A function that the compiler may not inline, clone or merge with its twin. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif
