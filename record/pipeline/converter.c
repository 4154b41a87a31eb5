#include "record/pipeline/converter.h"

#include "libsample/base/clock.h"
#include "libsample/base/privilege.h"
#include "libsample/catalog/catalog.h"
#include "libsample/stream/packed.h"
#include "record/pipeline/header.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#include <sys/param.h>
#include <sys/random.h>

/* With these two, a killed recorder loses little more than one second. */
#define FLUSH_INTERVAL (900 * NS_PER_MS)
#define LONGEST_PATIENCE (200 * NS_PER_MS)
#define SHORTEST_WAIT (8 * NS_PER_MS) /* after a conversion, unless a source asks for less */
/* A backlog is converted in stretches of this length, with room for a flush between them. */
#define STRETCH (200 * NS_PER_MS)
/* An event is visible before anything that it causes is stamped, so a pass could go right up to its
 * own start. The margin is for clocks that differ, and for code that is mapped before it is filled.
 */
#define MARGIN NS_PER_MS

enum {
    WARNINGS_KEPT = 32
};

static struct sink *file_sink(const struct converter *converter)
{
    return writer_sink(converter->output->writer);
}

static void put(struct sink *sink, const struct record *record)
{
    struct converter *converter = CONTAINER_OF(sink, struct converter, sink);
    if (record->type == RECORD_WARNING && converter->warnings.items.len < WARNINGS_KEPT)
        intern_string(&converter->warnings, record->warning.text);
    struct sink *file = file_sink(converter);
    file->put(file, record);
}

static void put_header(struct converter *converter)
{
    SINK_PUT(file_sink(converter), RECORD_RUN, .run = converter->run);
    header_put(file_sink(converter), converter->options, &converter->sources->declared);
}

static void write_out(struct converter *converter)
{
    if (!converter->failed && !output_flush(converter->output, &converter->error))
        converter->failed = true;
    converter->bytes = output_bytes(converter->output);
    converter->next_flush = clock_now() + FLUSH_INTERVAL;
}

static void start_part(struct converter *converter, uint64_t time)
{
    stream_restart(converter->stream);
    converter->run.part++;
    converter->run.from = time - converter->origin;
    put_header(converter);
    write_out(converter);
}

static void end_file(struct converter *converter, const struct source_totals *measured,
                     struct record_end end)
{
    struct stream *stream = converter->stream;
    coverage_tally(stream, &converter->sources->declared, measured);
    if (end.reason != END_ROTATED)
        stream_finish(stream);
    else
        stream_end_part(stream);
    header_put_measured(file_sink(converter), measured);
    SINK_PUT(file_sink(converter), RECORD_END, .end = end);
    write_out(converter);
}

static void rotate(struct converter *converter, const struct rotation *rotation)
{
    end_file(
        converter, &rotation->measured,
        (struct record_end){.time = rotation->time - converter->origin, .reason = END_ROTATED});
    if (converter->failed || !output_rotate(converter->output, &converter->error)) {
        converter->failed = true;
        return;
    }
    start_part(converter, rotation->time);
    if (!converter->failed && !output_commit(converter->output, &converter->error))
        converter->failed = true;
}

/* Takes the first rotation, if it is due by this time. */
static bool take_rotation(struct converter *converter, uint64_t time, struct rotation *rotation)
{
    pthread_mutex_lock(&converter->lock);
    struct rotation *first = converter->rotations.at;
    bool is_due = converter->rotations.len && first->time <= time;
    if (is_due) {
        *rotation = *first;
        memmove(first, first + 1, --converter->rotations.len * sizeof *first);
    }
    pthread_mutex_unlock(&converter->lock);
    return is_due;
}

static void convert_until(struct converter *converter, uint64_t time)
{
    struct stream *stream = converter->stream;
    for (struct rotation rotation; take_rotation(converter, time, &rotation);) {
        stream_advance(stream, rotation.time);
        rotate(converter, &rotation);
    }
    stream_advance(stream, time);
    if (stream_is_full(stream)) {
        stream_end_part(stream);
        start_part(converter, time);
    } else if (clock_now() >= converter->next_flush) {
        stream_flush(stream);
        write_out(converter);
    }
    const struct stream_totals *totals = stream_totals(stream);
    converter->samples = totals->samples;
    converter->lost = totals->tallies[TALLY_LOST] + totals->tallies[TALLY_SHED];
}

static void take_queue(struct converter *converter)
{
    queue_take(&converter->sources->queue, &converter->batch);
    merge_push(&converter->merge, &packed_events, &converter->batch);
}

static void convert(struct converter *converter, uint64_t watermark)
{
    struct stream *stream = converter->stream;
    SOURCES_CALL(converter->sources, feed, &converter->merge, stream_time(stream));
    take_queue(converter);
    while (stream_time(stream) < watermark)
        convert_until(converter, MIN(watermark, stream_time(stream) + STRETCH));
}

/* Converting costs less in long stretches, so it waits for as long as every source has patience. */
static void make_pass(struct worker *worker, void *context)
{
    struct converter *converter = context;
    uint64_t now = clock_now(), patience = converter->patience;
    struct pass pass = {.now = now,
                        .watermark = now - MARGIN,
                        .patience = MIN(LONGEST_PATIENCE, patience),
                        .wait = NEVER};
    SOURCES_CALL(converter->sources, collect, &pass);
    uint64_t due = converter->last_turn + pass.patience;
    bool is_due = due <= now + MARGIN;
    worker_schedule(worker, MIN(pass.wait, is_due ? MAX(pass.patience, SHORTEST_WAIT) : due - now));
    if (!is_due || !converter->is_started || pthread_mutex_trylock(&converter->turn) != 0)
        return;
    converter->last_turn = now;
    convert(converter, pass.watermark);
    converter->patience = stream_patience(converter->stream);
    if (converter->patience < patience)
        worker_schedule(worker, 0);
    pthread_mutex_unlock(&converter->turn);
}

static void adopt_processes(struct converter *converter)
{
    const struct target *target = converter->sources->target;
    pid_vec pids = {0};
    if (target->cpu_wide)
        proc_processes(&pids);
    vec_each (task, &target->tasks)
        vec_push(&pids, task->pid);

    AUTO(map_free) struct map adopted = {0};
    int hidden = 0;
    for (uint32_t i = 0; i < pids.len; i++)
        if (map_intern(&adopted, pids.at[i], i) == i)
            hidden += !stream_adopt_process(converter->stream, pids.at[i], &target->seen);
    vec_free(&pids);
    if (hidden)
        queue_warn(&converter->sources->queue,
                   must_asprintf("%d running process%s may not be inspected, which "
                                 "leaves code there without names. That takes %s",
                                 hidden, hidden == 1 ? "" : "es", PRIVILEGE(SYS_PTRACE)));
}

/* The period of the wall clock, if that leaves the kernel out; or 0. */
static uint64_t kernel_period(const struct declaration *declared)
{
    if (declared->wall_clock == NO_ID)
        return 0;
    const struct record_event *clock = &declared->events.at[declared->wall_clock].record;
    return clock->flags & EVENT_WHOLE_TIME ? clock->period ?: NS_PER_S / clock->frequency : 0;
}

static void open_stream(struct converter *converter)
{
    const struct source_set *sources = converter->sources;
    const struct target *target = sources->target;
    const struct declaration *declared = &sources->declared;
    converter->catalog = catalog_new(&(struct catalog_config){
        .sink = &converter->sink,
        .live = true,
        .vmlinux = converter->options->vmlinux,
        .own_library = sources->own_library,
        .runtimes_read = runtimes_allowed(target->options),
    });
    converter->stream = stream_new(&(struct stream_config){
        .sink = &converter->sink,
        .catalog = converter->catalog,
        .merge = &converter->merge,
        .hook = sources->hook,
        .machine = unwind_host_machine(),
        .live = true,
        .origin = converter->origin,
        .starts_paused = !timetable_starts_on_exec(target->options),
        .starts_late = !timetable_starts_active(target->options),
        .is_traced = target->uses_timers,
        .request_pause = timetable_request_pause,
        .own_tasks = !target->cpu_wide,
        .data_addresses = sources->options->data,
        .kernel_depth = declared->kernel_depth,
        .off_cpu_event = declared->off_cpu_event,
        .has_wall_clock = declared->wall_clock != NO_ID,
        .wall_clock = declared->wall_clock,
        .kernel_period = kernel_period(declared),
        .looks_at_waits = !sources->waits_have_stacks || !sources->bpf_program,
        .has_wakers = declared->has_wakers,
        .counts_cycles = declared->events.at[0].is_cycles,
    });
}

bool converter_open(struct converter *converter, const struct session_options *options,
                    struct source_set *sources, struct output *output, struct error *error)
{
    *converter = (struct converter){.sink.put = put,
                                    .options = options,
                                    .sources = sources,
                                    .origin = clock_now(),
                                    .turn = PTHREAD_MUTEX_INITIALIZER,
                                    .output = output,
                                    .run.started = clock_read(CLOCK_REALTIME),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .patience = UINT64_MAX};
    converter->next_flush = converter->origin + FLUSH_INTERVAL;
    if (getrandom(&converter->run.id, sizeof converter->run.id, GRND_NONBLOCK) < 0)
        converter->run.id = map_hash(converter->run.started); /* early in a boot */
    put_header(converter);
    open_stream(converter);

    struct worker_job job = {.name = "oprec-convert",
                             .step = make_pass,
                             .context = converter,
                             .extra_threads = sources->helpers,
                             .runs_ahead = true};
    if (!worker_start(&sources->converter, job, error))
        return false;
    const struct target *target = sources->target;
    if (target->command.pid) {
        AUTO_FREE char *line = header_command(target->options);
        stream_expect_command(converter->stream, target->command.pid, line);
    }
    if (!target->command.pid || target->cpu_wide)
        adopt_processes(converter);
    return true;
}

void converter_start(struct converter *converter)
{
    converter->is_started = true;
}

void converter_rotate(struct converter *converter, struct source_totals measured)
{
    pthread_mutex_lock(&converter->lock);
    vec_push(&converter->rotations, (struct rotation){.time = clock_now(), .measured = measured});
    pthread_mutex_unlock(&converter->lock);
}

void converter_stop(struct converter *converter)
{
    struct pass pass = {.now = clock_now()};
    worker_stop(&converter->sources->converter);
    SOURCES_CALL(converter->sources, collect, &pass);
    convert(converter, pass.now);
}

bool converter_finish(struct converter *converter, const struct source_totals *measured,
                      struct error *error)
{
    const struct command *command = &converter->sources->target->command;
    struct record_end end = {.time = stream_time(converter->stream) - converter->origin,
                             .reason = command->ended ? END_EXITED : END_STOPPED,
                             .status = command->ended ? command_status(command) : 0};
    take_queue(converter);
    stream_advance(converter->stream, UINT64_MAX);
    end_file(converter, measured, end);
    if (converter->failed)
        *error = converter->error;
    return !converter->failed;
}

void converter_close(struct converter *converter)
{
    if (!converter->stream)
        return;
    worker_stop(&converter->sources->converter);
    stream_free(converter->stream);
    catalog_free(converter->catalog);
    merge_free(&converter->merge);
    buffer_free(&converter->batch);
    vec_free(&converter->rotations);
    interner_free(&converter->warnings);
}
