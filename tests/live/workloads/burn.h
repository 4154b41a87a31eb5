/* Workloads spend stated amounts of CPU time, so that their shares hold on a busy machine. */
#pragma once

#include <time.h>

/* A hypervisor's pause can pass for CPU time, but has no samples, so no turn of burn's loop counts
 * for more seconds than this. */
#ifndef LONGEST_TURN
#define LONGEST_TURN 0.005
#endif

/* The steps between two looks at the clock. Each look is a system call, which on a busy machine
 * takes some microseconds that the function is not sampled in. */
#ifndef TURN_STEPS
#define TURN_STEPS 1000000
#endif

static inline __attribute__((always_inline)) double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Spins in the calling function itself, and returns for how long. */
static inline __attribute__((always_inline)) double burn(double seconds)
{
    double spent = 0, now = cpu_seconds();
    int steps = seconds < 0.003 ? 200000 : TURN_STEPS;
    double longest = seconds < 0.003 ? LONGEST_TURN / 5.0 : LONGEST_TURN;
    do {
        for (volatile int i = 0; i < steps; i++) {
        }
        double before = now;
        now = cpu_seconds();
        spent += now - before < longest ? now - before : longest;
    } while (spent < seconds);
    return spent;
}

static inline __attribute__((always_inline)) double wall_seconds(void)
{
    struct timespec wall;
    clock_gettime(CLOCK_MONOTONIC, &wall);
    return (double)wall.tv_sec + (double)wall.tv_nsec / 1e9;
}

/* As burn, for use under CPU timers. A look at the CPU clock lets a busy kernel switch
 * threads between two ticks, and the timer then misses this one. So most looks are at the wall
 * clock, which is never the slower one. */
static inline __attribute__((always_inline)) double burn_through_ticks(double seconds)
{
    double end = cpu_seconds() + seconds, left = seconds;
    while (left > 0) {
        for (double until = wall_seconds() + left; wall_seconds() < until;)
            for (volatile int step = 0; step < 100000; step++) {
            }
        left = end - cpu_seconds();
    }
    return seconds - left;
}

/* A function that the compiler may not inline, clone or merge with its twin. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif
