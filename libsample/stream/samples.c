#include "libsample/stream/state.h"

static void put_sample(struct stream *stream, struct thread *thread, struct record_sample sample)
{
    sample.thread = tasks_thread_row(&stream->tasks, thread);
    SINK_PUT(stream->config.sink, RECORD_SAMPLE, .sample = sample);
}

void samples_emit(struct stream *stream, struct thread *thread, struct record_sample sample)
{
    const struct resolver *resolver = &stream->resolver;
    uint64_t origin = stream->config.origin;
    sample.time = sample.time > origin ? sample.time - origin : 0;
    sample.stack =
        resolver->stem.depth
            ? frames_grow(&stream->frames, resolver->list, resolver->count, resolver->stem)
            : frames_stack(&stream->frames, resolver->list, resolver->count, &thread->last_stack);
    stream->totals.samples++;
    if (thread->process->in_exec)
        vec_push(&stream->early, (struct early_sample){thread, sample});
    else
        put_sample(stream, thread, sample);
}

void samples_release_early(struct stream *stream, bool all)
{
    size_t kept = 0;
    all |= stream->early.len > 4096;
    vec_each (early, &stream->early) {
        if (all || !early->thread->process->in_exec)
            put_sample(stream, early->thread, early->sample);
        else
            stream->early.at[kept++] = *early;
    }
    stream->early.len = kept;
}

/* A thread that starts while we attach can inherit an event and get one of its own as well. */
static bool is_double(struct thread *thread, const struct kernel_record *record)
{
    if (record->id == thread->last_counter)
        return false;
    uint32_t id = (uint32_t)(record->id % NO_ID);
    if (map_intern(&thread->counters, map_pair(record->cpu, record->source->event), id) != id)
        return true;
    thread->last_counter = record->id;
    return false;
}

void samples_convert(struct stream *stream, const struct kernel_record *record,
                     const struct walk_ahead *ahead)
{
    uint32_t event = record->source->event;
    bool is_switch = event == stream->config.off_cpu_event;
    if (event == NO_ID || (is_switch && !record->pid))
        return;
    struct thread *thread = tasks_thread(&stream->tasks, record->pid, record->tid);
    if (stream->config.own_tasks && is_double(thread, record))
        return;
    thread->state = THREAD_RUNNING; /* in case the switch was among lost records */
    resolve(&stream->resolver, thread->process, record, ahead);
    if (is_switch) {
        offcpu_remember(stream, thread);
        return;
    }
    if (record->sample.has_chain || record->sample.wants_unwinding)
        stream->totals.cuts[stream->resolver.cut]++;
    if (!event && record->pid)
        stream->totals.first_weight += record->sample.weight;
    samples_emit(
        stream, thread,
        (struct record_sample){record->cpu, event, 0, record->time, record->sample.weight});
}
