#include "record/converter.h"

#include "libsample/base/clock.h"
#include "libsample/catalog/catalog.h"
#include "libsample/unwind/unwind.h"
#include "record/header.h"

#include <errno.h>
#include <sys/random.h>

/* With a batch every tenth of a second, a killed recorder loses little more than one second. */
#define FLUSH_INTERVAL (900 * NS_PER_MS)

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

void converter_open(struct converter *converter, const struct target *target,
                    const struct setup *setup, struct output *output, struct drain *drain)
{
    *converter = (struct converter){{put},  target->options, setup,
                                    output, drain,           .lock = PTHREAD_MUTEX_INITIALIZER};
    converter->origin = clock_now();
    converter->next_flush = converter->origin + FLUSH_INTERVAL;
    converter->run.started = clock_read(CLOCK_REALTIME);
    if (getrandom(&converter->run.id, sizeof converter->run.id, GRND_NONBLOCK) < 0)
        converter->run.id = map_hash(converter->run.started); /* early in a boot */
    put_header(converter);

    converter->catalog = catalog_new(&(struct catalog_config){
        .sink = &converter->sink, .live = true, .vmlinux = target->options->vmlinux});
    converter->stream = stream_new(&(struct stream_config){
        .sink = &converter->sink,
        .catalog = converter->catalog,
        .machine = unwind_host_machine(),
        .live = true,
        .origin = converter->origin,
        .kernel_depth = setup->kernel_depth,
        .off_cpu_event = setup->off_cpu_event,
        .own_tasks = !target->cpu_wide,
        .unwinders =
            setup->stack_size ? setup_threads(setup, target->options, target->cpus.len) : 0});
    vec_each (recipe, &setup->recipes)
        stream_add_source(converter->stream, &recipe->attr, recipe->event);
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

static void end_file(struct converter *converter, const struct cue *cue)
{
    struct stream *stream = converter->stream;
    if (cue->kind == CUE_END)
        stream_advance(stream, UINT64_MAX);
    audit_tally(stream, converter->setup, &cue->gauges, converter->rings_filled);
    if (cue->kind == CUE_END)
        stream_finish(stream);
    else
        stream_end_part(stream);

    struct stream_totals in_file = audit_since(stream_totals(stream), &converter->before_file);
    converter->before_file = *stream_totals(stream);
    AUTO(string_vec_free) string_vec warnings = {0};
    audit_warn(&in_file, converter->setup, &warnings);
    vec_each (warning, &warnings)
        SINK_PUT(file_sink(converter), RECORD_WARNING, .warning = {*warning});
    SINK_PUT(file_sink(converter), RECORD_END,
             .end = {cue->time - converter->origin, cue->reason, cue->status});
    write_out(converter);
}

static void rotate(struct converter *converter, const struct cue *cue)
{
    end_file(converter, cue);
    if (converter->failed || !output_rotate(converter->output, &converter->error)) {
        converter->failed = true;
        return;
    }
    start_part(converter, cue->time);
    if (!converter->failed && !output_commit(converter->output, &converter->error))
        converter->failed = true;
}

static void obey(struct converter *converter, struct cue *cue)
{
    stream_advance(converter->stream, cue->time);
    if (cue->kind == CUE_WARNING)
        SINK_PUT(&converter->sink, RECORD_WARNING, .warning = {cue->warning});
    else if (cue->kind == CUE_ROTATE)
        rotate(converter, cue);
    else if (cue->kind == CUE_END)
        end_file(converter, cue);
    else
        stream_set_paused(converter->stream, cue->kind == CUE_PAUSE);
    free(cue->warning);
}

static void collect_cues(struct converter *converter)
{
    pthread_mutex_lock(&converter->lock);
    vec_each (cue, &converter->posted) {
        if (cue->kind == CUE_ID)
            stream_add_id(converter->stream, cue->id.id, cue->id.recipe);
        else
            vec_push(&converter->due, *cue);
    }
    converter->posted.len = 0;
    pthread_mutex_unlock(&converter->lock);
}

/* The END waits for the last batch, which `settled` is UINT64_MAX after. */
static void obey_cues(struct converter *converter, uint64_t settled)
{
    size_t kept = 0;
    vec_each (cue, &converter->due) {
        if (cue->time <= settled && (cue->kind != CUE_END || settled == UINT64_MAX))
            obey(converter, cue);
        else
            converter->due.at[kept++] = *cue;
    }
    converter->due.len = kept;
}

static void convert(struct converter *converter, struct batch *batch)
{
    struct stream *stream = converter->stream;
    collect_cues(converter);
    stream_tally(stream, TALLY_SHED, batch->haul.shed);
    converter->rings_filled |= batch->haul.was_full;
    stream_push(stream, &batch->haul.records);
    obey_cues(converter, batch->settled);
    stream_advance(stream, batch->settled);
    if (stream_is_full(stream)) {
        stream_end_part(stream);
        start_part(converter, batch->settled);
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
    for (struct batch batch; drain_take(converter->drain, &batch);)
        convert(converter, &batch);
    obey_cues(converter, UINT64_MAX);
    return NULL;
}

bool converter_start(struct converter *converter, struct error *error)
{
    converter->started = !(errno = pthread_create(&converter->thread, NULL, run, converter));
    return converter->started || error_errno(error, "cannot start a thread (see ulimit -u)");
}

void converter_cue(struct converter *converter, struct cue cue)
{
    /* Stamped under the lock, a cue cannot be overtaken by a batch that is settled beyond it. */
    pthread_mutex_lock(&converter->lock);
    cue.time = clock_now();
    vec_push(&converter->posted, cue);
    pthread_mutex_unlock(&converter->lock);
}

bool converter_join(struct converter *converter, struct error *error)
{
    if (converter->started)
        pthread_join(converter->thread, NULL);
    converter->started = false;
    if (converter->failed)
        *error = converter->error;
    return !converter->failed;
}

void converter_close(struct converter *converter)
{
    if (!converter->stream)
        return;
    stream_free(converter->stream);
    catalog_free(converter->catalog);
    vec_each (cue, &converter->posted)
        free(cue->warning);
    vec_free(&converter->posted);
    vec_free(&converter->due);
    interner_free(&converter->warnings);
}
