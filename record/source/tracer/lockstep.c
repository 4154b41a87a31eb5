/* The kernel looks at CPU timers only at its ticks. A thread that wakes at a fixed rate and works
 * briefly can keep step with those, and is then always found at the same few points of its work.
 * Nothing but an interrupt could find it elsewhere, so we tell the user. */
#include "record/source/tracer/tracer.h"

#include <sys/param.h>

enum {
    CYCLE_MAX = 256, /* ticks */
    POINTS_MAX = 3,
    STRAYS = 4, /* samples that a busy machine may have put off */
};

/* Whether nearly all of the ticks fall on a few points of some cycle. */
static bool has_cycle(const uint32_t ticks[LOCKSTEP_SAMPLES])
{
    for (uint32_t cycle = 2; cycle <= CYCLE_MAX; cycle++) {
        uint8_t hits[CYCLE_MAX] = {0};
        for (size_t i = 0; i < LOCKSTEP_SAMPLES; i++)
            hits[ticks[i] % cycle]++;
        size_t taken = 0;
        for (uint32_t point = 0; point < MIN(POINTS_MAX, cycle / 2); point++) {
            uint8_t *most = hits;
            for (uint32_t i = 0; i < cycle; i++)
                most = hits[i] > *most ? &hits[i] : most;
            taken += *most;
            *most = 0;
        }
        if (taken + STRAYS >= LOCKSTEP_SAMPLES)
            return true;
    }
    return false;
}

void lockstep_check(struct tracer *tracer, struct tracee *tracee)
{
    struct lockstep *steps = &tracee->lockstep;
    uint64_t time = clock_read(CLOCK_MONOTONIC_COARSE);
    steps->began = steps->count ? steps->began : time;
    steps->ticks[steps->count++] =
        (uint32_t)((time - steps->began + tracer->tick / 2) / tracer->tick);
    if (steps->count < LOCKSTEP_SAMPLES)
        return;
    steps->count = 0;
    struct proc_status status;
    if (tracer->has_seen_lockstep || !proc_status(tracee->task.tid, &status))
        return;
    uint64_t blocks = own_blocks(tracee, &status);
    bool has_slept = (int64_t)(blocks - steps->blocks) >= LOCKSTEP_SAMPLES / POINTS_MAX;
    steps->blocks = blocks;
    tracer->has_seen_lockstep = has_slept && has_cycle(steps->ticks);
    if (tracer->has_seen_lockstep)
        queue_warn(
            &tracer->sources->queue,
            must_asprintf("'%s' wakes in step with the kernel's tick, so timers always find it "
                          "at the same points, and the shares of its functions are not to be "
                          "trusted. Use perf events, or let it work without pauses",
                          tracee->name));
}
