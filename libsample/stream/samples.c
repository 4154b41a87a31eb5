#include "libsample/stream/state.h"

#include "libsample/stream/prefault.h"

enum {
    EARLY_MAX = 4096
};

static void put_now(struct stream *stream, struct thread *thread, struct record *record)
{
    uint32_t row = tasks_thread_row(&stream->tasks, thread);
    *(record->type == RECORD_SAMPLE ? &record->sample.thread : &record->wait.thread) = row;
    stream->config.sink->put(stream->config.sink, record);
}

static bool must_wait(const struct stream *stream, const struct thread *thread)
{
    const struct process *process = thread->process;
    return process->in_exec ||
           (process->row == NO_ID && !process->ran_exec && !process->over &&
            thread->tid == process->pid && tasks_is_starting(thread, stream->now));
}

uint32_t samples_stack(struct stream *stream, struct thread *thread)
{
    const struct resolver *resolver = &stream->resolver;
    return frames_stack(&stream->frames, resolver->list, resolver->count, &thread->last_stack);
}

void samples_emit(struct stream *stream, struct thread *thread, struct record *record)
{
    if (must_wait(stream, thread))
        vec_push(&stream->early, (struct early_sample){thread, *record});
    else
        put_now(stream, thread, record);
}

void samples_release_all(struct stream *stream)
{
    vec_each (early, &stream->early)
        put_now(stream, early->thread, &early->record);
    stream->early.len = 0;
}

void samples_release_early(struct stream *stream, const struct process *process)
{
    if (stream->early.len > EARLY_MAX)
        samples_release_all(stream);
    size_t kept = 0;
    vec_each (early, &stream->early) {
        if (early->thread->process == process || !must_wait(stream, early->thread))
            put_now(stream, early->thread, &early->record);
        else
            stream->early.at[kept++] = *early;
    }
    stream->early.len = kept;
}

/* The idle task never leaves the kernel, so a task with its id that does is one that we cannot see.
 */
static bool is_outside_namespace(const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    return !event->pid &&
           (event->mode == MODE_USER || event->mode == MODE_GUEST ||
            (sample->wants_unwinding && sample->user.registers) ||
            (sample->chain_parts && sample->chain[sample->chain_parts - 1].mode == MODE_USER));
}

/* A thread that starts while we attach can inherit an event and get one of its own as well. */
static bool is_duplicate(struct thread *thread, const struct timed_event *event)
{
    if (event->sample.counter == thread->last_counter)
        return false;
    uint32_t id = (uint32_t)(event->sample.counter % NO_ID);
    if (map_intern(&thread->counters, map_pair(event->cpu, event->sample.attr), id) != id)
        return true;
    thread->last_counter = event->sample.counter;
    return false;
}

enum amendment samples_resolve(struct stream *stream, struct thread *thread,
                               const struct timed_event *event)
{
    resolve(&stream->resolver, thread->process, event);
    thread->process->loading = stream->resolver.loading;
    if (stream->resolver.cut == CUT_UNTOUCHED && stream->config.live) {
        const struct unwind_sample *user = &event->sample.user;
        uint64_t top =
            unwind_stack_pointer(unwind_abi(stream->config.machine, event->sample.is_64bit), user);
        prefault_stack(thread, top + user->valid, top + user->requested, &stream->next_prefault);
    }
    struct sample_hook *hook = stream->config.hook;
    if (!hook || event->type == TIMED_WAKE)
        return AMEND_NEEDLESS; /* a wake comes from a tracepoint, at which nothing is read */
    stream->part_samples++;
    return hook->amend(hook, &stream->resolver, event);
}

static void add_data(struct stream *stream, const struct process *process,
                     const struct timed_sample *sample, struct record_sample *record)
{
    const struct unwind_abi *abi = unwind_abi(stream->config.machine, sample->is_64bit);
    uint64_t sp = abi && sample->user.registers ? unwind_stack_pointer(abi, &sample->user) : 0;
    if (sample->data_address)
        regions_place(&stream->regions, &stream->tasks, process, sample->data_address, sp, record);
    record->level = sample->level;
    record->latency = sample->latency;
}

void samples_convert(struct stream *stream, const struct timed_event *event)
{
    uint32_t row = event->sample.event;
    bool is_switch = row == stream->config.off_cpu_event;
    if (row == NO_ID || (is_switch && !event->pid))
        return;
    bool outside = is_outside_namespace(event);
    struct thread *thread = outside ? tasks_outside(&stream->tasks)
                                    : tasks_thread(&stream->tasks, event->pid, event->tid);
    struct sample_hook *hook = stream->config.hook;
    enum sample_origin origin =
        hook && hook->classify ? hook->classify(hook, thread->process, event) : SAMPLE_ORDINARY;
    if (origin == SAMPLE_SUPERSEDED ||
        (origin == SAMPLE_ORDINARY && stream->config.own_tasks && is_duplicate(thread, event)))
        return;
    thread->waiting = false; /* in case the switch was among lost records */
    bool is_complete = samples_resolve(stream, thread, event) != AMEND_MISSING;
    if (is_switch) {
        thread->wait_lacks_frames = !is_complete;
        offcpu_keep_stack(stream, thread);
        return;
    }
    if (event->sample.has_chain || event->sample.wants_unwinding)
        stream->totals.cuts[stream->resolver.cut]++;
    if (!row && (event->pid || outside))
        stream->totals.first_weight += event->sample.weight;
    else if (!row)
        stream->totals.first_idle_weight += event->sample.weight;
    stream->totals.samples++;
    thread->samples++;
    struct record record;
    record.type = RECORD_SAMPLE;
    record.sample = (struct record_sample){.cpu = event->cpu,
                                           .event = row,
                                           .time = tasks_run_time(&stream->tasks, event->time),
                                           .weight = event->sample.weight,
                                           .stack = samples_stack(stream, thread),
                                           .span = marks_innermost_span(stream, thread)};
    if (stream->config.has_wall_clock && row == stream->config.wall_clock && event->pid)
        record.sample.weight = oncpu_weigh(stream, thread, event->sample.weight);
    if (event->sample.has_data && stream->config.data_addresses)
        add_data(stream, thread->process, &event->sample, &record.sample);
    if (event->sample.branches.left && !thread->process->in_exec)
        branch_counts_add(&stream->branches, &stream->resolver, &event->sample,
                          (struct record_branch){tasks_thread_row(&stream->tasks, thread), row,
                                                 record.sample.time});
    samples_emit(stream, thread, &record);
}
