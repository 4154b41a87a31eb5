#include "libsample/stream/state.h"

#include "libsample/base/clock.h"
#include "libsample/base/crew.h"

/* The kernel lifts a throttle at its next tick, but tells us only when the task next runs. */
#define LONGEST_TICK (10 * NS_PER_MS)

struct stream *stream_new(const struct stream_config *config)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    stream->config = *config;
    stream->now = config->origin;
    stream->decoder.swap = config->swap;
    stream->order.decoder = &stream->decoder;
    stream->tasks = (struct tasks){config->sink, config->catalog, config->own_tasks, config->live};
    stream->frames = (struct frames){config->sink, config->catalog};
    stream->resolver.frames = &stream->frames;
    stream->resolver.machine = config->machine;
    stream->resolver.kernel_depth = config->kernel_depth;
    stream->resolver.trimmed = config->live;
    if (config->unwinders > 1) {
        stream->crew = crew_new(config->unwinders, "oprec-unwind");
        stream->window = xcalloc(WINDOW, sizeof *stream->window);
    }
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    crew_free(stream->crew);
    free(stream->window);
    resolver_clear(&stream->resolver);
    frames_clear(&stream->frames);
    commands_free(&stream->commands);
    tasks_free(&stream->tasks);
    order_free(&stream->order);
    decoder_free(&stream->decoder);
    vec_free(&stream->early);
    map_free(&stream->throttled_at);
    free(stream->expected_command);
    free(stream);
}

uint32_t stream_add_source(struct stream *stream, const struct perf_event_attr *attr,
                           uint32_t event)
{
    return decoder_add_source(&stream->decoder, attr, event);
}

void stream_add_id(struct stream *stream, uint64_t id, uint32_t source)
{
    map_set(&stream->decoder.source_by_id, id, source);
}

void stream_adopt_thread(struct stream *stream, uint32_t pid, uint32_t tid, const char *name,
                         bool blocked)
{
    struct thread *thread = tasks_thread(&stream->tasks, pid, tid);
    tasks_rename(&stream->tasks, thread, name);
    thread->state = blocked ? THREAD_BLOCKED : THREAD_RUNNING;
    thread->since = stream->now;
}

void stream_adopt_mapping(struct stream *stream, const struct catalog_mapping *mapping)
{
    tasks_map(&stream->tasks, mapping);
}

void stream_adopt_command(struct stream *stream, uint32_t pid)
{
    struct process *process = tasks_find_process(&stream->tasks, pid);
    if (process && !process->command)
        process->command = command_line_of(pid);
}

void stream_expect_command(struct stream *stream, uint32_t pid, const char *line)
{
    stream->expected_pid = pid;
    stream->expected_command = xstrdup(line);
}

void stream_push(struct stream *stream, struct buffer *records)
{
    if (stream->config.live) {
        uint32_t pid;
        for (struct cursor in = cursor_over(records->at, records->len); in.left;)
            if (decode_is_exec(decode_next(&stream->decoder, &in), &pid))
                commands_want(&stream->commands, pid);
        commands_read(&stream->commands);
    }
    if (!order_add(&stream->order, records))
        stream_tally(stream, TALLY_MALFORMED, 1);
}

static void convert_name(struct stream *stream, const struct kernel_record *record)
{
    struct tasks *tasks = &stream->tasks;
    const struct process *before = tasks_find_process(tasks, record->pid);
    bool may_be_exec =
        !record->source->marks_execs && record->pid == record->tid && before && before->space.tree;
    if (!record->name.exec && !may_be_exec) {
        tasks_rename(tasks, tasks_thread(tasks, record->pid, record->tid), record->name.text);
        return;
    }
    tasks_exec(tasks, record);
    if (stream->expected_command && record->pid == stream->expected_pid) {
        struct process *process = tasks_find_process(tasks, record->pid);
        free(process->command);
        process->command = stream->expected_command;
        stream->expected_command = NULL;
    }
}

static void convert_exit(struct stream *stream, const struct kernel_record *record)
{
    /* An exit right after an exec, before anything is mapped, is the kernel taking our events away.
     */
    const struct process *process = tasks_find_process(&stream->tasks, record->pid);
    if (stream->config.own_tasks && process && process->in_exec && !stream->warned_of_stripping) {
        AUTO_FREE char *text =
            xasprintf("'%s' was not sampled: the kernel stops profiling a program that is set-uid, "
                      "set-gid or unreadable to us. "
                      "Profile a plain copy of it, or record --system-wide as root",
                      process->name);
        SINK_PUT(stream->config.sink, RECORD_WARNING, .warning = {text});
        stream->warned_of_stripping = true;
    }
    tasks_exit(&stream->tasks, record);
}

static void convert_throttle(struct stream *stream, const struct kernel_record *record)
{
    uint32_t now_us = (uint32_t)(record->time / NS_PER_US) & INT32_MAX;
    if (record->type == KERNEL_THROTTLE) {
        stream_tally(stream, TALLY_THROTTLES, 1);
        map_set(&stream->throttled_at, record->throttled, now_us);
        return;
    }
    uint32_t since_us = map_get(&stream->throttled_at, record->throttled);
    if (since_us == NO_ID)
        return;
    uint64_t length = ((now_us - since_us) & INT32_MAX) * NS_PER_US;
    stream_tally(stream, TALLY_THROTTLED_NS, length < LONGEST_TICK ? length : LONGEST_TICK);
    map_remove(&stream->throttled_at, record->throttled);
}

static void convert(struct stream *stream, const struct kernel_record *record,
                    const struct walk_ahead *ahead)
{
    switch (record->type) {
    case KERNEL_SAMPLE:
        samples_convert(stream, record, ahead);
        break;
    case KERNEL_MAP:
        if (record->mode == MODE_KERNEL)
            catalog_map_kernel(stream->config.catalog, &record->map);
        else if (record->mode == MODE_USER)
            tasks_map(&stream->tasks, &record->map);
        samples_release_early(stream, false);
        break;
    case KERNEL_NAME:
        convert_name(stream, record);
        break;
    case KERNEL_FORK:
        tasks_fork(&stream->tasks, record);
        break;
    case KERNEL_EXIT:
        convert_exit(stream, record);
        break;
    case KERNEL_LOST:
        if (record->lost.in_ring)
            stream_lost_at_least(stream, stream->losses_announced += record->lost.count);
        else
            stream_tally(stream, TALLY_LOST, record->lost.count);
        break;
    case KERNEL_THROTTLE:
    case KERNEL_UNTHROTTLE:
        convert_throttle(stream, record);
        break;
    case KERNEL_SWITCH:
        offcpu_switch(stream, record);
        break;
    case KERNEL_SYMBOL:
        catalog_ksymbol(stream->config.catalog, record->symbol.address, record->symbol.size,
                        record->symbol.name, record->symbol.gone);
        break;
    case KERNEL_MALFORMED:
        stream_tally(stream, TALLY_MALFORMED, 1);
        break;
    case KERNEL_OTHER:
        break;
    }
}

static void reach(struct stream *stream, uint64_t time)
{
    if (time > stream->now)
        stream->now = time;
    if (commands_are_due(&stream->commands, stream->now))
        commands_deliver(&stream->commands, &stream->tasks, stream->now);
}

static void sweep(struct stream *stream, uint64_t now)
{
    samples_release_early(stream, true);
    tasks_sweep(&stream->tasks, now);
}

static void take_in(struct stream *stream, const struct kernel_record *record,
                    const struct walk_ahead *ahead)
{
    if (record->type != KERNEL_OTHER && record->type != KERNEL_MALFORMED) {
        if (!stream->config.origin && record->type == KERNEL_SAMPLE)
            stream->config.origin = record->time;
        reach(stream, record->time);
    }
    convert(stream, record, ahead);
    if (tasks_need_sweep(&stream->tasks))
        sweep(stream, stream->now);
}

static void advance_alone(struct stream *stream, uint64_t time)
{
    struct kernel_record record;
    for (struct cursor bytes; order_take(&stream->order, time, &bytes);) {
        decode(&stream->decoder, bytes, &record);
        take_in(stream, &record, NULL);
    }
}

static void prepare(void *context, size_t turn)
{
    const struct stream *stream = context;
    struct upcoming *next = &stream->window[turn];
    decode(&stream->decoder, next->bytes, &next->record);
    ahead_walk(&stream->resolver, tasks_find_process(&stream->tasks, next->record.pid),
               &next->record, &next->walk);
}

static void advance_with_crew(struct stream *stream, uint64_t time)
{
    for (size_t count = WINDOW; count == WINDOW;) {
        count = 0;
        while (count < WINDOW && order_take(&stream->order, time, &stream->window[count].bytes))
            count++;
        if (count)
            crew_run(stream->crew, prepare, stream, count);
        for (struct upcoming *next = stream->window; next < stream->window + count; next++)
            take_in(stream, &next->record, &next->walk);
    }
}

void stream_advance(struct stream *stream, uint64_t time)
{
    (stream->crew ? advance_with_crew : advance_alone)(stream, time);
    order_forget_taken(&stream->order);
    if (time != UINT64_MAX)
        reach(stream, time);
}

void stream_round(struct stream *stream)
{
    stream_advance(stream, stream->round_mark);
    stream->round_mark = stream->order.latest;
}

static void flush(struct stream *stream, uint64_t now)
{
    offcpu_catch_up(stream);
    sweep(stream, now);
    stream_tally(stream, TALLY_COMMANDS_MISSED, stream->tasks.commands_missed);
    stream->tasks.commands_missed = 0;
    for (uint32_t kind = 0; kind < TALLY_KINDS; kind++) {
        uint64_t grown = stream->totals.tallies[kind] - stream->tallies_put[kind];
        if (grown)
            SINK_PUT(stream->config.sink, RECORD_TALLY, .tally = {kind, grown});
        stream->tallies_put[kind] += grown;
    }
}

void stream_flush(struct stream *stream)
{
    flush(stream, stream->now);
    catalog_flush(stream->config.catalog);
}

void stream_end_part(struct stream *stream)
{
    flush(stream, stream->now);
    catalog_finish(stream->config.catalog);
}

uint64_t stream_finish(struct stream *stream)
{
    stream_advance(stream, UINT64_MAX);
    commands_deliver(&stream->commands, &stream->tasks, UINT64_MAX);
    flush(stream, UINT64_MAX);
    catalog_finish(stream->config.catalog);
    return stream->config.origin ? stream->now - stream->config.origin : 0;
}

bool stream_is_full(const struct stream *stream)
{
    return stream->frames.stack_rows > LIMIT_STACKS / 8 ||
           stream->frames.rows.len > LIMIT_FRAMES / 8 ||
           stream->frames.images.len > LIMIT_IMAGES / 2 ||
           stream->tasks.thread_rows > LIMIT_TASKS / 4 ||
           stream->tasks.process_rows > LIMIT_TASKS / 4;
}

void stream_restart(struct stream *stream)
{
    resolver_clear(&stream->resolver);
    frames_clear(&stream->frames);
    tasks_restart(&stream->tasks);
    catalog_restart(stream->config.catalog);
}

void stream_set_paused(struct stream *stream, bool paused)
{
    offcpu_catch_up(stream);
    stream->paused = paused;
}

void stream_tally(struct stream *stream, enum tally_kind kind, uint64_t amount)
{
    stream->totals.tallies[kind] += amount;
}

void stream_lost_at_least(struct stream *stream, uint64_t records)
{
    if (records <= stream->losses_counted)
        return;
    stream_tally(stream, TALLY_LOST, records - stream->losses_counted);
    stream->losses_counted = records;
}

const struct stream_totals *stream_totals(const struct stream *stream)
{
    return &stream->totals;
}
