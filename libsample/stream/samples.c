#include "libsample/stream/state.h"

#include "libsample/stream/prefault.h"

enum {
    EARLY_MAX = 4096
};

static inline void put_now(struct stream *stream, struct thread *thread, struct record *record)
{
    uint32_t row = tasks_has_row(thread) ? thread->row : tasks_thread_row(&stream->tasks, thread);
    *(record->type == RECORD_SAMPLE ? &record->sample.thread : &record->wait.thread) = row;
    if (record->type == RECORD_WAIT && record->wait.call)
        calls_define(&stream->calls, &record->wait);
    stream->config.sink->put(stream->config.sink, record);
}

static inline bool must_wait(const struct stream *stream, const struct thread *thread)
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

/* The idle task never leaves the kernel, so a task with its id that does is hidden from us. */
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

static bool is_ours(const struct resolver *resolver, size_t position)
{
    return position < resolver->count &&
           catalog_is_own_library(resolver->frames->catalog,
                                  resolver_place(resolver, position).handle);
}

/* A frame of our library between two of the program's is a hook that only passes a call on. It
 * would be charged with the work of an interpreter's allocator, whose own frames are not shown. */
static void drop_hooks(struct resolver *resolver)
{
    size_t kept = 1;
    bool follows_ours = is_ours(resolver, 0);
    for (size_t i = 1; i < resolver->count; i++) {
        bool is_hook = is_ours(resolver, i);
        if (!is_hook || follows_ours || is_ours(resolver, i + 1))
            resolver->list[kept++] = resolver->list[i];
        follows_ours = is_hook;
    }
    resolver->count = kept;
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
    enum amendment result = hook->amend(hook, &stream->resolver, event);
    if (result != AMEND_NEEDLESS && catalog_offers_own_library(stream->config.catalog))
        drop_hooks(&stream->resolver);
    return result;
}

static void add_data(struct stream *stream, struct process *process,
                     const struct timed_event *event, struct record_sample *record)
{
    const struct timed_sample *sample = &event->sample;
    const struct unwind_abi *abi = unwind_abi(stream->config.machine, sample->is_64bit);
    uint64_t sp = abi && sample->user.registers ? unwind_stack_pointer(abi, &sample->user) : 0;
    if (sample->data_address)
        regions_place(&stream->regions, &stream->tasks, process, event, sp, record);
    record->level = sample->level;
    record->latency = sample->latency;
}

/* Returns false if another sample stands for this one. */
static inline bool admit(struct stream *stream, struct thread *thread,
                         const struct timed_event *event)
{
    if ((stream->config.own_tasks && is_duplicate(thread, event)) ||
        (thread->replaceable && stand_in_replaces(stream, thread, event)))
        return false;
    thread->waiting = false; /* in case the switch was among lost records */
    return true;
}

void samples_add(struct stream *stream, struct thread *thread, const struct timed_event *event,
                 uint32_t stack)
{
    uint32_t row = event->sample.event;
    if (!row && thread->process->pid)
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
                                           .stack = stack,
                                           .span = marks_innermost_span(stream, thread)};
    thread->sampled_stack = stack + 1;
    /* The samples that oncpu.c makes up have no pid, and their weights are final. */
    if (stream->config.has_wall_clock && row == stream->config.wall_clock && event->pid)
        record.sample.weight = oncpu_weigh(stream, thread, event->sample.weight);
    if (event->sample.has_data && stream->config.data_addresses)
        add_data(stream, thread->process, event, &record.sample);
    if (event->sample.branches.left && !thread->process->in_exec)
        branch_counts_add(&stream->branches, &stream->resolver, &event->sample,
                          (struct record_branch){.thread = tasks_thread_row(&stream->tasks, thread),
                                                 .event = row,
                                                 .time = record.sample.time});
    samples_emit(stream, thread, &record);
    if (thread->polls.time)
        polls_take_sample(stream, thread);
}

void samples_convert(struct stream *stream, const struct timed_event *event)
{
    bool is_switch = event->sample.event == stream->config.off_cpu_event;
    if (event->sample.event == NO_ID || (is_switch && !event->pid))
        return;
    struct thread *thread = is_outside_namespace(event)
                                ? tasks_outside(&stream->tasks)
                                : tasks_thread(&stream->tasks, event->pid, event->tid);
    if (!admit(stream, thread, event))
        return;
    if (stream->has_probes)
        marks_check_calls(stream, thread, &event->sample);
    enum amendment amendment = samples_resolve(stream, thread, event);
    if (is_switch) {
        thread->wait_lacks_frames = amendment == AMEND_MISSING;
        offcpu_keep_stack(stream, thread);
        calls_take_switch(stream, thread, event);
        return;
    }
    if (event->sample.has_chain || event->sample.wants_unwinding)
        stream->totals.cuts[stream->resolver.cut]++;
    samples_add(stream, thread, event, samples_stack(stream, thread));
}

/* What a flat sample needs looked up, once. */
struct flat_lookup {
    struct thread *thread;
    struct cached_frame *slot;
    uint32_t version;
};

static uint32_t flat_stack(struct stream *stream, struct flat_lookup lookup,
                           const struct timed_event *event)
{
    struct cached_frame *slot = lookup.slot;
    if (slot->stands_alone && cached_frame_is(slot, lookup.version, event->sample.ip)) {
        stream->part_samples++;
        return frames_alone(&stream->frames, slot->frame);
    }
    bool is_native = samples_resolve(stream, lookup.thread, event) == AMEND_NEEDLESS;
    if (cached_frame_is(slot, lookup.version, event->sample.ip))
        slot->stands_alone = is_native && !slot->is_generated;
    return samples_stack(stream, lookup.thread);
}

/* The workload has pushed our tables out of the CPU's caches since the last pass. So the samples
 * ask for their rows together, and wait for memory only once. */
FLATTEN void samples_convert_flat(struct stream *stream, const struct timed_event *events,
                                  size_t count)
{
    struct resolver *resolver = &stream->resolver;
    struct flat_lookup lookups[WINDOW];
    for (size_t i = 0; i < count; i++) {
        const struct timed_event *event = &events[i];
        struct thread *thread = tasks_thread(&stream->tasks, event->pid, event->tid);
        uint32_t version =
            event->sample.skidded ? 0 : resolver_version(resolver, thread->process, event->mode);
        lookups[i] =
            (struct flat_lookup){.thread = thread,
                                 .slot = resolver_slot(resolver, version, event->sample.ip),
                                 .version = version};
        __builtin_prefetch(lookups[i].slot);
    }
    for (size_t i = 0; i < count; i++)
        if (!cached_frame_is(lookups[i].slot, lookups[i].version, events[i].sample.ip))
            resolver_prefetch(resolver, lookups[i].thread->process, events[i].mode,
                              events[i].sample.ip);
    for (size_t i = 0; i < count; i++) {
        stream_reach(stream, &events[i]);
        if (admit(stream, lookups[i].thread, &events[i]))
            samples_add(stream, lookups[i].thread, &events[i],
                        flat_stack(stream, lookups[i], &events[i]));
    }
}
