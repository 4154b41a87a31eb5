/* Sampled blocks and pages get their stacks here, and go into the ledger. */
#include "libsample/stream/state.h"

/* A sample stands for its weight over its size in calls. That is rounded up or down at random, so
 * that the sum of many is fair. */
static uint64_t calls_of(const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    return (sample->weight + map_hash(event->time) % sample->block_size) / sample->block_size;
}

static void add_allocation(struct stream *stream, const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    struct thread *thread = tasks_thread(&stream->tasks, event->pid, event->tid);
    samples_resolve(stream, thread, event);
    ledger_add(&stream->ledger, thread,
               (struct allocation){.time = stream->now,
                                   .event = sample->event,
                                   .stack = samples_stack(stream, thread),
                                   .span = marks_innermost_span(stream, thread),
                                   .address = sample->data_address,
                                   .size = sample->block_size,
                                   .weight = sample->weight,
                                   .calls = sample->is_page ? 0 : calls_of(event)});
}

void allocations_convert(struct stream *stream, const struct timed_event *event)
{
    struct ledger *ledger = &stream->ledger;
    struct process *process = tasks_find_process(&stream->tasks, event->pid);
    if (!process || process->over || process->in_exec)
        return;
    if (event->type == TIMED_RSS) {
        struct thread *thread = tasks_find_thread(&stream->tasks, event->tid);
        if (thread && thread->process == process)
            ledger_put_rss(ledger, thread, event->rss, stream->now);
    } else if (event->type == TIMED_RELEASE && event->release.is_all) {
        ledger_release_all(ledger, process, event->release.event, stream->now);
    } else if (event->type == TIMED_RELEASE) {
        ledger_release(ledger, process, event->release.event, event->release.address, stream->now);
    } else if (!stream->paused) {
        add_allocation(stream, event);
    }
}
