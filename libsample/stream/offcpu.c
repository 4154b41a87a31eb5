/* Time between a thread's switch out and its switch back in becomes a sample of that weight. */
#include "libsample/stream/state.h"

void offcpu_remember(struct stream *stream, struct thread *thread)
{
    /* Places, unlike frames, outlive the part, and so may the wait. */
    const struct resolver *resolver = &stream->resolver;
    thread->blocked_in.len = 0;
    for (size_t i = 0; i < resolver->count; i++)
        vec_push(&thread->blocked_in, stream->frames.rows.at[resolver->list[i]].place);
}

static void put_wait(struct stream *stream, struct thread *thread, uint64_t length)
{
    struct resolver *resolver = &stream->resolver;
    if (!thread->blocked_in.len)
        vec_push(&thread->blocked_in, (struct catalog_place){CATALOG_BLOCKED});
    resolver->count = resolver->stem.depth = 0;
    vec_each (place, &thread->blocked_in)
        resolver->list[resolver->count++] = frames_intern(&stream->frames, *place);
    samples_emit(
        stream, thread,
        (struct record_sample){NO_ID, stream->config.off_cpu_event, 0, thread->since, length});
}

static void account(struct stream *stream, struct thread *thread)
{
    bool waiting = thread->state != THREAD_RUNNING && !thread->over && !thread->process->over;
    if (waiting && !stream->paused && stream->now > thread->since) {
        if (thread->state == THREAD_BLOCKED)
            put_wait(stream, thread, stream->now - thread->since);
        else
            stream_tally(stream, TALLY_PREEMPTED_NS, stream->now - thread->since);
    }
    thread->since = stream->now;
}

void offcpu_switch(struct stream *stream, const struct kernel_record *record)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, record->tid);
    if (stream->config.off_cpu_event == NO_ID || !thread || !record->tid)
        return;
    if (record->change.out) {
        thread->state = record->change.preempted ? THREAD_PREEMPTED : THREAD_BLOCKED;
        thread->since = stream->now;
    } else {
        account(stream, thread);
        thread->state = THREAD_RUNNING;
        thread->blocked_in.len = 0;
    }
}

void offcpu_catch_up(struct stream *stream)
{
    if (stream->config.off_cpu_event != NO_ID)
        vec_each (thread, &stream->tasks.threads)
            account(stream, *thread);
}
