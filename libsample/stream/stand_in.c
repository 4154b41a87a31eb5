/* A stand-in is a sample that a source takes of a thread that it holds, so that an interpreter's
 * frames can be read with it. Stand-ins come less often than the first event's samples in user
 * mode, and replace them. Should they stop coming, those samples count again. */
#include "libsample/stream/state.h"

bool stand_in_replaces(struct stream *stream, struct thread *thread,
                       const struct timed_event *event)
{
    if (event->sample.event || event->mode != MODE_USER)
        return false;
    thread->replaceable--;
    stream->replaced_weight += event->sample.weight;
    return true;
}

/* An event without an address only announces stand-ins, or with `replaces` 0, their end. */
void stand_in_convert(struct stream *stream, const struct timed_event *event)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
    if (!thread)
        return;
    bool has_replaced = thread->replaceable;
    thread->replaceable = event->sample.replaces;
    thread->stand_in_period = event->sample.weight;
    if (!event->sample.ip || !has_replaced)
        return;
    struct timed_event sample = *event;
    stream->stand_in_time += event->sample.weight;
    if (stream->config.counts_cycles)
        sample.sample.weight =
            (uint64_t)((double)event->sample.weight * (double)stream->replaced_weight /
                       (double)stream->stand_in_time);
    samples_resolve(stream, thread, &sample);
    if (sample.sample.wants_unwinding)
        stream->totals.cuts[stream->resolver.cut]++;
    samples_add(stream, thread, &sample, samples_stack(stream, thread));
    /* The thread has not blocked of its own accord. */
    thread->wait_kind = WAIT_RUNNABLE;
    thread->wait_stack.len = 0;
}
