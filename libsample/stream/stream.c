#include "libsample/stream/state.h"

#include "libsample/base/clock.h"
#include "libsample/proc/proc.h"
#include "libsample/stream/merge.h"

#include <sys/param.h>

/* The kernel lifts a throttle at its next tick, but tells us only when the task next runs. */
#define LONGEST_TICK (10 * NS_PER_MS)
#define NAMING_INTERVAL (150 * NS_PER_MS)

struct stream *stream_new(const struct stream_config *config)
{
    struct stream *stream = must_calloc(1, sizeof *stream);
    stream->config = *config;
    stream->now = config->origin;
    stream->paused = config->starts_paused;
    stream->paused_since = config->starts_late ? config->origin : 0;
    uint64_t namespace = config->live ? proc_pid_namespace(0) : 0;
    stream->tasks = (struct tasks){.sink = config->sink,
                                   .catalog = config->catalog,
                                   .every_process = config->own_tasks,
                                   .live = config->live,
                                   .origin = config->origin,
                                   .in_namespace = namespace && namespace != INITIAL_PID_NAMESPACE};
    stream->frames = (struct frames){.sink = config->sink, .catalog = config->catalog};
    stream->ledger = (struct ledger){.tasks = &stream->tasks, .frames = &stream->frames};
    resolver_init(&stream->resolver, &stream->frames);
    stream->resolver.live = config->live;
    stream->resolver.kernel_version = (uint32_t)++stream->tasks.space_versions;
    stream->resolver.machine = config->machine;
    stream->resolver.kernel_depth = config->kernel_depth;
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    buffer_free(&stream->resolver.kept_stack);
    frames_clear(&stream->frames);
    while (stream->coroutines.len)
        coroutines_remove(stream, stream->coroutines.at[0]);
    vec_free(&stream->coroutines);
    map_free(&stream->coroutine_by_key);
    map_free(&stream->tid_by_call);
    map_free(&stream->tid_by_global);
    ledger_free(&stream->ledger);
    tasks_free(&stream->tasks);
    calls_free(&stream->calls);
    branch_counts_free(&stream->branches);
    interner_free(&stream->regions.names);
    map_free(&stream->regions.id_by_key);
    vec_free(&stream->early);
    map_free(&stream->throttled_at);
    free(stream->expected_command);
    free(stream);
}

void stream_expect_command(struct stream *stream, uint32_t pid, const char *line)
{
    stream->expected_pid = pid;
    stream->expected_command = must_strdup(line);
}

void stream_map(struct stream *stream, const struct catalog_mapping *mapping, bool is_data)
{
    if (!is_data)
        tasks_map(&stream->tasks, mapping);
    if (stream->config.data_addresses && is_data)
        regions_map_data(&stream->regions, &stream->tasks, mapping);
    else if (stream->config.data_addresses)
        regions_map_code(&stream->regions, &stream->tasks, mapping);
    if (stream->gaps)
        tasks_forget_mappings(tasks_process(&stream->tasks, mapping->pid));
}

/* Returns the catalog, once no frame in the kernel is cached any more. */
static struct catalog *change_kernel(struct stream *stream)
{
    stream->resolver.kernel_version = (uint32_t)++stream->tasks.space_versions;
    return stream->config.catalog;
}

static void convert_map(struct stream *stream, const struct timed_event *event)
{
    struct catalog_mapping mapping = {.pid = event->pid,
                                      .tid = event->tid,
                                      .start = event->map.start,
                                      .size = event->map.size,
                                      .pgoff = event->map.offset,
                                      .path = event->map.path,
                                      .build_id = event->map.build_id,
                                      .inode = event->map.inode,
                                      .time = event->time,
                                      .is_read_only = event->map.is_read_only};
    if (event->map.is_data || event->mode == MODE_USER)
        stream_map(stream, &mapping, event->map.is_data);
    else if (event->mode == MODE_KERNEL)
        catalog_map_kernel(change_kernel(stream), &mapping);
    samples_release_early(stream, NULL);
}

/* The thread's program is about to end. */
static void settle_last(struct stream *stream, uint32_t tid)
{
    struct thread *thread = tasks_find_thread(&stream->tasks, tid);
    if (thread)
        oncpu_settle(stream, thread, true);
}

static void convert_name(struct stream *stream, const struct timed_event *event)
{
    struct tasks *tasks = &stream->tasks;
    const struct process *before = tasks_find_process(tasks, event->pid);
    bool may_be_exec =
        event->name.may_be_exec && event->pid == event->tid && before && before->space.tree;
    if (!event->name.exec && !may_be_exec) {
        struct thread *thread = tasks_thread(tasks, event->pid, event->tid);
        if (marks_from_name(stream, thread, event->name.text, event->time))
            return;
        if (!tasks_is_starting(thread, event->time))
            samples_release_early(stream, thread->process);
        tasks_rename(tasks, thread, event->name.text, event->time);
        samples_release_early(stream, NULL);
        return;
    }
    settle_last(stream, event->tid);
    tasks_exec(tasks, event);
    ledger_close_ended(&stream->ledger);
    if (stream->config.kernel_period) /* the events began while the thread ran */
        oncpu_switch(stream, tasks_find_thread(tasks, event->tid), false);
    if (stream->expected_command && event->pid == stream->expected_pid) {
        struct process *process = tasks_find_process(tasks, event->pid);
        free(process->command);
        process->command = stream->expected_command;
        process->of_command = true;
        stream->expected_command = NULL;
    }
}

static void convert_exit(struct stream *stream, const struct timed_event *event)
{
    /* An exit during an exec, before anything is mapped, is the kernel closing our events. */
    const struct process *process = tasks_find_process(&stream->tasks, event->pid);
    if (stream->config.own_tasks && !stream->config.is_traced && process && process->in_exec &&
        !stream->has_had_gap && !stream->warned_of_stripping) {
        AUTO_FREE char *text = must_asprintf(
            "'%s' was not sampled: the kernel stops profiling a program that is set-uid, "
            "set-gid or unreadable to us. "
            "Profile a plain copy of it, or record --system-wide as root",
            process->name);
        SINK_PUT(stream->config.sink, RECORD_WARNING, .warning = {text});
        stream->warned_of_stripping = true;
    }
    if (process && process->living_threads == 1)
        allocations_check_seen(stream, process);
    settle_last(stream, event->tid);
    offcpu_exit(stream, event->tid);
    tasks_exit(&stream->tasks, event);
    ledger_close_ended(&stream->ledger);
}

static void convert_throttle(struct stream *stream, const struct timed_event *event)
{
    uint32_t now_us = (uint32_t)(event->time / NS_PER_US) & INT32_MAX;
    if (event->type == TIMED_THROTTLE) {
        stream_tally(stream, TALLY_THROTTLES, 1);
        stream->lacks_until = MAX(stream->lacks_until, event->time + LONGEST_TICK);
        map_set(&stream->throttled_at, event->throttled, now_us);
        return;
    }
    stream->lacks_until = MAX(stream->lacks_until, event->time);
    uint32_t since_us = map_get(&stream->throttled_at, event->throttled);
    if (since_us == NO_ID)
        return;
    uint64_t length = ((now_us - since_us) & INT32_MAX) * NS_PER_US;
    stream_tally(stream, TALLY_THROTTLED_NS, MIN(length, LONGEST_TICK));
    map_remove(&stream->throttled_at, event->throttled);
}

static void convert_loss(struct stream *stream, const struct timed_event *event)
{
    if (event->lost.kind == LOSS_SHED) {
        stream_tally(stream, TALLY_SHED, event->lost.count);
        stream->lacks_until = MAX(stream->lacks_until, event->lost.until);
    } else if (event->lost.kind == LOSS_SPANS) {
        stream_tally(stream, TALLY_SPANS_DROPPED, event->lost.count);
    } else if (event->lost.kind == LOSS_MEMORY) {
        stream_tally(stream, TALLY_MEMORY_DROPPED, event->lost.count);
    } else if (event->lost.kind == LOSS_DISCARDED) {
        stream_tally(stream, TALLY_LOST, event->lost.count);
        stream_tally(stream, TALLY_DISCARDED, event->lost.count);
    } else {
        uint64_t *sum = event->lost.kind == LOSS_TOTAL ? &stream->losses_by_counters
                                                       : &stream->losses_announced;
        stream_lost_at_least(stream, *sum += event->lost.count);
        stream->lacks_until = MAX(stream->lacks_until, stream->now);
    }
}

static void tally_pause(struct stream *stream)
{
    if (!stream->paused_since)
        return;
    stream_tally(stream, TALLY_PAUSED_NS, stream->now - stream->paused_since);
    stream->paused_since = stream->now;
}

static void set_paused(struct stream *stream, bool paused)
{
    offcpu_flush(stream, false);
    tally_pause(stream);
    stream->paused_since = paused ? stream->now : 0;
    if (!paused && stream->paused)
        stream->resumed = stream->now;
    stream->paused = paused;
    marks_follow_pause(stream);
}

/* The kernel gives the id 0 to the idle task, and to every task outside our PID namespace. */
static bool changes_unknown_task(const struct timed_event *event)
{
    return !event->pid &&
           (event->type == TIMED_NAME || event->type == TIMED_FORK || event->type == TIMED_EXIT ||
            (event->type == TIMED_MAP && event->mode == MODE_USER));
}

static void convert(struct stream *stream, const struct timed_event *event)
{
    if (event->type != TIMED_IGNORED && event->type != TIMED_MALFORMED)
        stream_reach(stream, event);
    if (changes_unknown_task(event))
        return;
    switch (event->type) {
    case TIMED_SAMPLE:
        samples_convert(stream, event);
        break;
    case TIMED_MAP:
        convert_map(stream, event);
        break;
    case TIMED_UNMAP:
        regions_unmap(&stream->regions, &stream->tasks, event);
        break;
    case TIMED_NAME:
        convert_name(stream, event);
        break;
    case TIMED_FORK:
        tasks_fork(&stream->tasks, event);
        marks_inherit(stream, event);
        /* Elsewhere the new task may run on a CPU that we do not watch. */
        if (stream->config.own_tasks)
            offcpu_begin(stream, tasks_find_thread(&stream->tasks, event->tid), WAIT_RUNNABLE);
        break;
    case TIMED_EXIT:
        convert_exit(stream, event);
        break;
    case TIMED_LOST:
        convert_loss(stream, event);
        break;
    case TIMED_THROTTLE:
    case TIMED_UNTHROTTLE:
        convert_throttle(stream, event);
        break;
    case TIMED_SWITCH:
        offcpu_switch(stream, event);
        break;
    case TIMED_KERNEL_SYMBOL:
        catalog_ksymbol(change_kernel(stream), event->symbol.address, event->symbol.size,
                        event->symbol.name, event->symbol.gone);
        break;
    case TIMED_WAKE:
        offcpu_wake(stream, event);
        break;
    case TIMED_SLEEPER:
        offcpu_sleeper(stream, event);
        break;
    case TIMED_CALL:
        offcpu_call(stream, event);
        break;
    case TIMED_STAND_IN:
        stand_in_convert(stream, event);
        break;
    case TIMED_POLL:
        polls_convert(stream, event);
        break;
    case TIMED_HOLD:
        holds_note(stream, event);
        break;
    case TIMED_ALLOCATION:
    case TIMED_RELEASE:
    case TIMED_RSS:
        allocations_convert(stream, event);
        break;
    case TIMED_SPAN_BEGIN:
    case TIMED_SPAN_END:
        marks_convert(stream, event);
        break;
    case TIMED_COMMAND:
        tasks_command(&stream->tasks, event);
        break;
    case TIMED_WARNING:
        SINK_PUT(stream->config.sink, RECORD_WARNING, .warning = {event->warning});
        break;
    case TIMED_PAUSE:
    case TIMED_RESUME:
        set_paused(stream, event->type == TIMED_PAUSE);
        break;
    case TIMED_ASKED_PAUSE:
    case TIMED_ASKED_RESUME:
        marks_note_request(stream, event->type == TIMED_ASKED_PAUSE, event->time);
        break;
    case TIMED_SPARSE:
    case TIMED_DENSE:
        stream->sparse = event->type == TIMED_SPARSE;
        break;
    case TIMED_GAP_BEGIN:
        gap_begin(stream);
        break;
    case TIMED_GAP_END:
        gap_end(stream);
        break;
    case TIMED_MALFORMED:
        stream_tally(stream, TALLY_MALFORMED, 1);
        break;
    case TIMED_IGNORED:
        break;
    }
}

static void sweep(struct stream *stream, uint64_t now)
{
    samples_release_all(stream);
    marks_abandon(stream, now == UINT64_MAX);
    ledger_close_ended(&stream->ledger);
    tasks_sweep(&stream->tasks, now);
}

/* Such a sample points into nothing, so it can wait while later events are taken. */
static bool is_flat_sample(const struct stream *stream, const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    return event->type == TIMED_SAMPLE && event->pid && sample->event != NO_ID &&
           sample->event != stream->config.off_cpu_event && !sample->has_chain &&
           !sample->wants_unwinding && !sample->branches.left;
}

/* Fills the window with flat samples. Returns the event that comes after them, if one was taken. */
static struct timed_event *fill_window(struct stream *stream, uint64_t time, size_t *flat)
{
    for (*flat = 0; *flat < WINDOW; ++*flat) {
        struct timed_event *event = &stream->window[*flat];
        if (!merge_take(stream->config.merge, time, event))
            break;
        stream->resolver.loan = event->loan ?: stream->resolver.loan;
        if (!is_flat_sample(stream, event))
            return event;
    }
    return NULL;
}

void stream_advance(struct stream *stream, uint64_t time)
{
    for (bool has_more = true; has_more;) {
        size_t flat;
        struct timed_event *other = fill_window(stream, time, &flat);
        has_more = other || flat == WINDOW;
        bool has_sample = other && (other->type == TIMED_SAMPLE || other->type == TIMED_WAKE ||
                                    other->type == TIMED_ALLOCATION);
        if (!has_sample || !other->sample.is_lent)
            resolver_end_loan(&stream->resolver);
        else if (flat)
            resolver_keep_stack(&stream->resolver, &other->sample.user);
        samples_convert_flat(stream, stream->window, flat);
        if (other)
            convert(stream, other);
        resolver_end_loan(&stream->resolver);
        if (tasks_need_sweep(&stream->tasks))
            sweep(stream, stream->now);
    }
    if (time != UINT64_MAX)
        stream->now = MAX(stream->now, time);
    if (stream->config.live && stream->config.data_addresses)
        regions_check_files(&stream->regions, &stream->tasks);
    if (stream->now >= stream->next_naming) {
        catalog_name_hits(stream->config.catalog);
        stream->next_naming = stream->now + NAMING_INTERVAL;
    }
}

uint64_t stream_time(const struct stream *stream)
{
    return stream->now;
}

uint64_t stream_patience(const struct stream *stream)
{
    return catalog_patience(stream->config.catalog);
}

static void flush(struct stream *stream, uint64_t now, bool part_goes_on)
{
    offcpu_flush(stream, part_goes_on);
    tally_pause(stream);
    ledger_flush(&stream->ledger);
    sweep(stream, now);
    branch_counts_put(&stream->branches, stream->config.sink);
    stream->totals.peak_heap = stream->ledger.peak_heap;
    stream->totals.peak_rss = stream->ledger.peak_rss;
    stream->totals.tallies[TALLY_COMMANDS_MISSED] = stream->tasks.commands_missed;
    for (uint32_t kind = 0; kind < TALLY_KINDS; kind++) {
        uint64_t grown = stream->totals.tallies[kind] - stream->tallies_put[kind];
        if (grown)
            SINK_PUT(stream->config.sink, RECORD_TALLY, .tally = {kind, grown});
        stream->tallies_put[kind] += grown;
    }
}

void stream_flush(struct stream *stream)
{
    flush(stream, stream->now, true);
    catalog_flush(stream->config.catalog);
}

static void finish_part(struct stream *stream)
{
    if (stream->config.hook)
        stream->config.hook->end_part(stream->config.hook, stream->part_samples,
                                      stream->config.sink);
    stream->part_samples = 0;
    catalog_finish(stream->config.catalog);
}

void stream_end_part(struct stream *stream)
{
    flush(stream, stream->now, false);
    marks_end_part(stream);
    finish_part(stream);
}

uint64_t stream_finish(struct stream *stream)
{
    stream_advance(stream, UINT64_MAX);
    flush(stream, UINT64_MAX, false);
    finish_part(stream);
    return stream->tasks.origin ? tasks_run_time(&stream->tasks, stream->now) : 0;
}

bool stream_is_full(const struct stream *stream)
{
    return stream->frames.stacks.len - stream->ledger.carried_stacks > LIMIT_STACKS / 8 ||
           stream->frames.rows.len > LIMIT_FRAMES / 8 ||
           stream->frames.images.len > LIMIT_IMAGES / 2 ||
           stream->calls.texts.items.len > LIMIT_TASKS / 4 ||
           stream->tasks.thread_rows > LIMIT_TASKS / 4 ||
           stream->tasks.process_rows > LIMIT_TASKS / 4;
}

void stream_restart(struct stream *stream)
{
    ledger_restart(&stream->ledger, stream->now);
    resolver_forget(&stream->resolver);
    frames_clear(&stream->frames);
    map_free(&stream->regions.id_by_key);
    calls_restart(stream);
    tasks_restart(&stream->tasks);
    catalog_restart(stream->config.catalog);
}

void stream_tally(struct stream *stream, enum tally_kind kind, uint64_t amount)
{
    stream->totals.tallies[kind] += amount;
    if (kind == TALLY_LOST || kind == TALLY_SHED || kind == TALLY_THROTTLES ||
        kind == TALLY_MALFORMED)
        stream->lacks_until = MAX(stream->lacks_until, stream->now);
}

void stream_lost_at_least(struct stream *stream, uint64_t records)
{
    if (records <= stream->losses_counted)
        return;
    stream_tally(stream, TALLY_LOST, records - stream->losses_counted);
    stream->losses_counted = records;
    stream->resolver.records_lost = true;
}

const struct stream_totals *stream_totals(const struct stream *stream)
{
    return &stream->totals;
}
