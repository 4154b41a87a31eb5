/* A cgroup that has used up its CPU quota is held until its next period. The scheduler counts that
 * as waiting for a CPU. A source tells when each hold was released, to within a few milliseconds,
 * and how long it can have lasted. A thread that was ready across the release was throttled. */
#include "libsample/stream/state.h"

#include "libsample/base/clock.h"

#include <sys/param.h>

/* A hold's length is an estimate, so a remainder of less than this is not real queueing. */
#define LEAST_QUEUED NS_PER_MS
#define LONGEST_PERIOD NS_PER_S /* that the kernel allows */

void holds_note(struct stream *stream, const struct timed_event *event)
{
    stream->holds[stream->hold_count++ % HOLDS_KEPT] = event->hold;
}

/* How much of this time can have been in the holds that were released in it. */
static uint64_t held_within(const struct stream *stream, uint64_t from, uint64_t to)
{
    uint64_t held = 0;
    for (size_t age = 1; age <= MIN(stream->hold_count, HOLDS_KEPT); age++) {
        const struct timed_hold *hold = &stream->holds[(stream->hold_count - age) % HOLDS_KEPT];
        if (hold->before <= from)
            break;
        if (hold->after < to)
            held += MIN(hold->length, MIN(to, hold->before) - from);
    }
    return held;
}

bool holds_may_have(const struct stream *stream, const struct thread *thread)
{
    return stream->hold_count && thread->waiting && thread->wait_kind == WAIT_RUNNABLE &&
           stream->now - thread->since < LONGEST_PERIOD;
}

void holds_take_poll(const struct stream *stream, struct poll_account *account)
{
    account->held = MIN(account->held, account->waking + account->preempted) +
                    held_within(stream, account->time, stream->now);
}

uint64_t holds_share(const struct stream *stream, struct thread *thread,
                     const struct record_wait *wait)
{
    /* A polled thread's waits have no exact times. */
    struct poll_account *account = &thread->polls;
    uint64_t held =
        account->time ? account->held : held_within(stream, wait->time, wait->time + wait->length);
    account->held -= MIN(account->held, wait->length);
    return held && held + LEAST_QUEUED > wait->length ? wait->length : held;
}
