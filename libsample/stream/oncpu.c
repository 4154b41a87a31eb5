/* Switch records tell how long a thread ran, and a clock's samples only estimate it. The kernel
 * hands one clock from a thread to the next on a CPU, so either may get the other's ticks, and a
 * hypervisor's pause has one tick at most. Weights make up the difference. A clock of user mode
 * has no ticks in the kernel, so there the difference is put as samples of the kernel. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

/* The periods by which a thread's samples may stray uncorrected. So a steady thread's samples all
 * weigh the same, and one sample of a brief thread still stands for others that got none. */
#define SLACK 2
/* The clock runs from before a thread's switch in is stamped until after its switch out is. So
 * where the samples of all threads are ahead by more than chance explains, switches took that time.
 */
#define EXCESS_BY_CHANCE ((int64_t)(4 * NS_PER_MS))
#define LARGEST_SHORTFALL ((int64_t)(32 * NS_PER_MS))
#define LONGEST_SWITCH (10 * NS_PER_US)

static bool is_timed(const struct stream *stream, const struct thread *thread)
{
    return !stream->paused && thread->running_since &&
           (thread->running_since > stream->resumed || stream->config.kernel_period);
}

static void put_remainder(struct stream *stream, struct thread *thread, uint32_t handle,
                          uint64_t weight, uint64_t time)
{
    struct timed_event sample = {.time = time,
                                 .cpu = NO_ID,
                                 .sample = {.event = stream->config.wall_clock, .weight = weight}};
    uint32_t frame = frames_intern(&stream->frames, (struct catalog_place){.handle = handle});
    thread->weighed += weight;
    samples_add(stream, thread, &sample,
                frames_stack(&stream->frames, &frame, 1, &thread->last_stack));
}

/* `due` is the weight of a sample that is about to be put. */
static void settle(struct stream *stream, struct thread *thread, uint64_t due)
{
    uint64_t period = stream->config.kernel_period;
    if (is_timed(stream, thread)) {
        /* The time of samples that went missing must not be given to other code. */
        uint64_t since = MAX(thread->running_since, stream->resumed);
        uint64_t ran = since <= stream->lacks_until ? due : stream->now - since;
        thread->ran += ran;
        stream->clock_excess = MAX(stream->clock_excess - (int64_t)ran, -LARGEST_SHORTFALL);
        thread->running_since = stream->now;
    }
    /* Up to one period in user mode is still to be sampled. */
    uint64_t slack = MAX(due, period + MAX(period, thread->stand_in_period));
    while (period && thread->ran > thread->weighed + slack)
        put_remainder(stream, thread, CATALOG_KERNEL_TIME, period,
                      stream->now - (thread->ran - thread->weighed - slack));
}

void oncpu_settle(struct stream *stream, struct thread *thread, bool is_last)
{
    if (!stream->config.kernel_period || thread->over || thread->process->over)
        return;
    settle(stream, thread, 0);
    if (is_last && thread->ran > thread->weighed + (thread->ran + thread->waited) / 100)
        put_remainder(stream, thread, CATALOG_UNSAMPLED, thread->ran - thread->weighed,
                      stream->now);
}

void oncpu_switch(struct stream *stream, struct thread *thread, bool out)
{
    if (out)
        settle(stream, thread, 0);
    thread->running_since = out ? 0 : stream->now;
}

uint64_t oncpu_switch_cost(const struct stream *stream, const struct thread *thread)
{
    if (!thread->waiting || stream->paused || stream->config.kernel_period ||
        stream->clock_excess <= EXCESS_BY_CHANCE)
        return 0;
    return MIN(LONGEST_SWITCH, (stream->now - thread->since) / 2);
}

uint64_t oncpu_weigh(struct stream *stream, struct thread *thread, uint64_t period)
{
    uint64_t weight = period, slack = SLACK * MAX(period, thread->stand_in_period);
    /* A stand-in is taken while its thread is switched out. */
    bool is_held = thread->waiting && thread->stand_in_period;
    if (is_held || is_timed(stream, thread)) {
        stream->clock_excess += (int64_t)period;
        settle(stream, thread, period);
        uint64_t reached = thread->weighed + period;
        if (thread->ran > reached + slack)
            weight += thread->ran - reached - slack;
        else if (reached > thread->ran + slack)
            weight -= MIN(reached - thread->ran - slack, period / 2);
        thread->weighed += weight;
    }
    thread->running_since = is_held ? 0 : stream->now;
    return weight;
}
