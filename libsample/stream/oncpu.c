/* Switch records tell how long a thread ran, and a clock's samples only estimate it. The kernel
 * hands one clock from a thread to the next on a CPU, so either may get the other's ticks, and a
 * hypervisor's pause has one tick at most. Weights make up the difference. */
#include "libsample/stream/state.h"

#include <sys/param.h>

/* The periods by which a thread's samples may stray uncorrected. So a steady thread's samples all
 * weigh the same, and one sample of a brief thread still stands for others that got none. */
#define SLACK 2

static bool is_timed(const struct stream *stream, const struct thread *thread)
{
    return !stream->paused && thread->running_since > stream->resumed;
}

void oncpu_switch(struct stream *stream, struct thread *thread, bool out)
{
    if (out && is_timed(stream, thread))
        thread->ran += stream->now - thread->running_since;
    thread->running_since = out ? 0 : stream->now;
}

/* The time of samples that went missing must not be given to other code. */
static bool lacks_samples(const struct stream *stream)
{
    const uint64_t *tallies = stream->totals.tallies;
    return tallies[TALLY_LOST] || tallies[TALLY_SHED] || tallies[TALLY_THROTTLES] ||
           tallies[TALLY_MALFORMED];
}

uint64_t oncpu_weigh(struct stream *stream, struct thread *thread, uint64_t period)
{
    uint64_t weight = period, slack = SLACK * period;
    if (is_timed(stream, thread) && !lacks_samples(stream)) {
        thread->ran += stream->now - thread->running_since;
        uint64_t reached = thread->weighed + period;
        if (thread->ran > reached + slack)
            weight += thread->ran - reached - slack;
        else if (reached > thread->ran + slack)
            weight -= MIN(reached - thread->ran - slack, period / 2);
        thread->weighed += weight;
    }
    thread->running_since = stream->now;
    return weight;
}
