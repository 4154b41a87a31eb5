#include "record/pipeline/converter.h"

#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/unwind/unwind.h"
#include "record/output/header.h"
#include "record/target/runtimes.h"
#include "record/target/timetable.h"

#include <errno.h>
#include <sys/random.h>

/* With a batch every tenth of a second, a killed recorder loses little more than one second. */
#define FLUSH_INTERVAL (900 * NS_PER_MS)
/* The command may be loading a runtime for this long, and that can be read only while it lives. */
#define STARTING_TIME (200 * NS_PER_MS)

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
    header_put(file_sink(converter), converter->options, converter->setup);
}

static void request_pause(void *context, bool paused)
{
    (void)context;
    timetable_request_pause(paused);
}

void converter_open(struct converter *converter, const struct target *target,
                    const struct setup *setup, struct output *output)
{
    *converter = (struct converter){{put},
                                    target->options,
                                    setup,
                                    output,
                                    .queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    converter->origin = clock_now();
    converter->next_flush = converter->origin + FLUSH_INTERVAL;
    converter->queue.is_urgent = true;
    converter->run.started = clock_read(CLOCK_REALTIME);
    if (getrandom(&converter->run.id, sizeof converter->run.id, GRND_NONBLOCK) < 0)
        converter->run.id = map_hash(converter->run.started); /* early in a boot */
    put_header(converter);

    converter->records = perf_queue_new(PERF_QUEUE_LIVE);
    converter->catalog = catalog_new(&(struct catalog_config){
        .sink = &converter->sink,
        .live = true,
        .vmlinux = target->options->vmlinux,
        .renames = target->node_cleaner != NULL,
        .reads_runtimes = !target->options->runtimes || target->options->runtimes & PREPARE_JAVA});
    converter->stream =
        stream_new(&(struct stream_config){.sink = &converter->sink,
                                           .source = perf_queue_source(converter->records),
                                           .data_addresses = target->options->data,
                                           .roots = &converter->queue.roots,
                                           .request_pause = request_pause,
                                           .catalog = converter->catalog,
                                           .machine = unwind_host_machine(),
                                           .live = true,
                                           .origin = converter->origin,
                                           .kernel_depth = setup->kernel_depth,
                                           .off_cpu_event = setup->off_cpu_event,
                                           .has_wall_clock = setup->wall_clock != NO_ID,
                                           .wall_clock = setup->wall_clock,
                                           .own_tasks = !target->cpu_wide});
    stream_set_paused(converter->stream, !timetable_starts_on_exec(target->options));
    if (target->command.pid) {
        AUTO_FREE char *line = header_command(target->options);
        stream_expect_command(converter->stream, target->command.pid, line);
    }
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
    coverage_tally(stream, converter->setup, measured, converter->rings_filled);
    if (end.reason != END_ROTATED)
        stream_finish(stream);
    else
        stream_end_part(stream);

    SINK_PUT(file_sink(converter), RECORD_END, .end = end);
    write_out(converter);
}

static void rotate(struct converter *converter, const struct control *control)
{
    end_file(converter, &control->measured,
             (struct record_end){control->time - converter->origin, END_ROTATED});
    if (converter->failed || !output_rotate(converter->output, &converter->error)) {
        converter->failed = true;
        return;
    }
    start_part(converter, control->time);
    if (!converter->failed && !output_commit(converter->output, &converter->error))
        converter->failed = true;
}

static void apply_control(struct converter *converter, struct control *control)
{
    stream_advance(converter->stream, control->time);
    if (control->kind == CONTROL_WARNING)
        SINK_PUT(&converter->sink, RECORD_WARNING, .warning = {control->warning});
    else if (control->kind == CONTROL_ROTATE)
        rotate(converter, control);
    else if (control->kind == CONTROL_SPARSE || control->kind == CONTROL_DENSE)
        stream_set_sparse(converter->stream, control->kind == CONTROL_SPARSE);
    else
        stream_set_paused(converter->stream, control->kind == CONTROL_PAUSE);
    free(control->warning);
}

static void collect_controls(struct converter *converter)
{
    pthread_mutex_lock(&converter->lock);
    vec_each (control, &converter->posted) {
        if (control->kind == CONTROL_ID)
            perf_queue_add_id(converter->records, control->id.id, control->id.config);
        else
            vec_push(&converter->due, *control);
    }
    converter->posted.len = 0;
    pthread_mutex_unlock(&converter->lock);
}

static void apply_controls(struct converter *converter, uint64_t watermark)
{
    size_t kept = 0;
    vec_each (control, &converter->due) {
        if (control->time <= watermark)
            apply_control(converter, control);
        else
            converter->due.at[kept++] = *control;
    }
    converter->due.len = kept;
}

static void convert(struct converter *converter, struct batch *batch)
{
    struct stream *stream = converter->stream;
    collect_controls(converter);
    stream_tally(stream, TALLY_SHED, batch->shed);
    converter->stack_copies += batch->stack_copies;
    converter->rings_filled |= batch->was_full;
    perf_queue_push(converter->records, &batch->records);
    apply_controls(converter, batch->watermark);
    stream_advance(stream, batch->watermark);
    converter->queue.is_urgent = catalog_reads_memory(converter->catalog) ||
                                 batch->watermark < converter->origin + STARTING_TIME;
    if (stream_is_full(stream)) {
        stream_end_part(stream);
        start_part(converter, batch->watermark);
    } else if (clock_now() >= converter->next_flush) {
        stream_flush(stream);
        write_out(converter);
    }
    const struct stream_totals *totals = stream_totals(stream);
    converter->samples = totals->samples;
    converter->lost = totals->tallies[TALLY_LOST] + totals->tallies[TALLY_SHED];
}

static void *run(void *argument)
{
    struct converter *converter = argument;
    pthread_setname_np(pthread_self(), "oprec-convert");
    for (struct batch batch; queue_take(&converter->queue, &batch);)
        convert(converter, &batch);
    return NULL;
}

bool converter_start(struct converter *converter, struct error *error)
{
    return !(errno = pthread_create(&converter->thread, NULL, run, converter)) ||
           error_errno(error, "cannot start a thread (see ulimit -u)");
}

void converter_post(struct converter *converter, struct control control)
{
    /* It is stamped under the lock, so that no batch with a later watermark can overtake it. */
    pthread_mutex_lock(&converter->lock);
    control.time = clock_now();
    vec_push(&converter->posted, control);
    pthread_mutex_unlock(&converter->lock);
}

void converter_warn(struct converter *converter, char *text)
{
    converter_post(converter, (struct control){CONTROL_WARNING, .warning = text});
}

bool converter_finish(struct converter *converter, const struct source_totals *measured,
                      const struct command *command, struct error *error)
{
    struct record_end end = {clock_now() - converter->origin,
                             command->ended ? END_EXITED : END_STOPPED,
                             command->ended ? command_status(command) : 0};
    pthread_join(converter->thread, NULL);
    collect_controls(converter);
    apply_controls(converter, UINT64_MAX);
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
    queue_free(&converter->queue);
    stream_free(converter->stream);
    perf_queue_free(converter->records);
    catalog_free(converter->catalog);
    vec_each (control, &converter->posted)
        free(control->warning);
    vec_free(&converter->posted);
    vec_free(&converter->due);
    interner_free(&converter->warnings);
}
