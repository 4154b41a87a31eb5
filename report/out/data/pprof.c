/* --format=pprof. The output must have a descriptor. */
#include "report/out/report.h"

#include "report/out/data/pprof.pb-c.h"
#include "report/out/data/pprof_tables.h"
#include "report/view/wording.h"

#include <inttypes.h>

struct pprof_writer {
    struct selection *selection;
    struct pprof_tables *tables;
    VEC(uint64_t) stack;
    VEC(Pprof__Label) labels;
};

static void locate_stack(struct pprof_writer *exporter, uint32_t stack)
{
    const struct selection *selection = exporter->selection;
    exporter->stack.len = 0;
    for (; stack != NO_ID; stack = selection->stacks.at[stack].parent) {
        uint32_t frame = selection->stacks.at[stack].frame;
        /* The location of the function that it was inlined into has the whole chain. */
        if (selection->hides ||
            !selection->functions.at[selection->frames.at[frame].function].inlined)
            vec_push(&exporter->stack, pprof_location(exporter->tables, frame));
    }
}

static void add_label(struct pprof_writer *exporter, const char *key, const char *text)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = pprof_string(exporter->tables, key);
    label.text = pprof_string(exporter->tables, text);
    if (label.text)
        vec_push(&exporter->labels, label);
}

/* As text, since pprof drops a number that is 0. */
static void add_number_label(struct pprof_writer *exporter, const char *key, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, number);
    if (number != NO_ID)
        add_label(exporter, key, text);
}

static void label_context(struct pprof_writer *exporter, const struct profile_context *context)
{
    const struct selection *selection = exporter->selection;
    const struct profile_run *run = &selection->runs.at[context->run];
    exporter->labels.len = 0;
    add_label(exporter, "process", selection->processes.at[context->process].name);
    add_number_label(exporter, "pid", selection->processes.at[context->process].pid);
    if (context->thread != NO_ID) {
        add_label(exporter, "thread", selection->threads.at[context->thread].name);
        add_number_label(exporter, "tid", selection->threads.at[context->thread].tid);
    }
    add_number_label(exporter, "cpu", context->cpu);
    add_number_label(exporter, "run", selection->by & BY_RUN ? context->run + 1 : NO_ID);
    add_label(exporter, "host", pairs_get(&run->meta, "host"));
    vec_each (pair, &run->labels)
        add_label(exporter, pair->key, pair->value);
}

static int64_t signed_value(uint64_t value)
{
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static void emit_sample(struct pprof_writer *exporter, const struct profile_cell *cell)
{
    const struct selection *selection = exporter->selection;
    const struct profile_context *context = &selection->contexts.at[cell->context];
    locate_stack(exporter, cell->stack);
    label_context(exporter, context);
    AUTO_FREE int64_t *values = must_calloc(2 * selection->events.len, sizeof *values);
    values[2 * context->event] = signed_value(cell->amount.samples);
    values[2 * context->event + 1] = signed_value(cell->amount.weight);
    AUTO_FREE Pprof__Label **labels = must_calloc(exporter->labels.len + 1, sizeof *labels);
    for (size_t i = 0; i < exporter->labels.len; i++)
        labels[i] = &exporter->labels.at[i];

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = exporter->stack.len;
    sample.locations = exporter->stack.at;
    sample.n_values = 2 * selection->events.len;
    sample.values = values;
    sample.n_labels = exporter->labels.len;
    sample.labels = labels;
    PPROF_EMIT(exporter->tables, samples, &sample);
}

static Pprof__Measure emit_measure(struct pprof_writer *exporter, const char *name,
                                   const char *unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = pprof_string(exporter->tables, name);
    measure.unit = pprof_string(exporter->tables, unit);
    PPROF_EMIT(exporter->tables, measures, &measure);
    return measure;
}

/* Samples, then weight. The first event goes by the names that viewers and servers look for. */
static Pprof__Measure emit_event(struct pprof_writer *exporter, const struct record_event *event,
                                 bool first)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    enum amount_unit unit = unit_named(event->unit);
    AUTO_FREE char *samples =
        first ? must_strdup("samples") : must_asprintf("%s-samples", event->name);
    emit_measure(exporter, samples, "count");
    const char *name =
        first && unit == UNIT_NS && strstr(event->name, "clock") ? "cpu" : event->name;
    return emit_measure(exporter, strcmp(name, samples) != 0 ? name : "weight", units[unit]);
}

static void set_times(const struct pprof_writer *exporter, Pprof__Profile *summary)
{
    struct time_range time = exporter->selection->query.time;
    uint64_t first = UINT64_MAX, last = 0;
    vec_each (run, &exporter->selection->shown_runs) {
        uint64_t from = MAX(run->from, time.from), to = MIN(run->to, time.to);
        if (!run->started || from > to)
            continue;
        first = MIN(first, run->started + from);
        last = MAX(last, run->started + to);
    }
    if (first <= last) {
        summary->started_ns = signed_value(first);
        summary->duration_ns = signed_value(last - first);
    }
}

static void emit_summary(struct pprof_writer *exporter)
{
    const struct selection *selection = exporter->selection;
    Pprof__Profile summary = PPROF__PROFILE__INIT;
    Pprof__Measure first_weight;
    vec_each (event, &selection->events) {
        Pprof__Measure weight = emit_event(exporter, &event->is, event == selection->events.at);
        if (event != selection_main(selection))
            continue;
        first_weight = weight;
        summary.period_measure = &first_weight;
        summary.default_measure = weight.name;
        summary.period = signed_value(event->total.samples && !event_in_bytes(event)
                                          ? event->total.weight / event->total.samples
                                          : event->is.period);
    }
    set_times(exporter, &summary);
    pprof_emit(exporter->tables, &summary);
    AUTO(string_vec_free) string_vec shown = selection_shown_warnings(selection);
    vec_each (warning, &shown)
        PPROF_EMIT(exporter->tables, comments, pprof_string(exporter->tables, *warning));
}

/* pprof takes the first mapping for the program. */
static void map_program(struct pprof_writer *exporter)
{
    const struct selection *selection = exporter->selection;
    AUTO_FREE uint64_t *samples = must_calloc(selection->images.len + 1, sizeof *samples);
    uint32_t busiest = NO_ID;
    vec_each (cell, &selection->cells) {
        uint32_t image =
            selection->processes.at[selection->contexts.at[cell->context].process].image;
        if (image == NO_ID)
            continue;
        samples[image] += cell->amount.samples;
        if (busiest == NO_ID || samples[image] > samples[busiest])
            busiest = image;
    }
    if (busiest != NO_ID)
        pprof_map_first(exporter->tables, busiest);
}

bool pprof_write(const struct report *report, struct error *error)
{
    struct selection *selection = report->selection;
    struct pprof_tables *tables =
        pprof_begin(fileno(report->out), selection, report->selection->profile->options->roll_up);
    if (!tables)
        return error_errno(error, "cannot write the pprof output");
    struct pprof_writer exporter = {selection, tables};
    map_program(&exporter);
    vec_each (cell, &selection->cells)
        emit_sample(&exporter, cell);
    emit_summary(&exporter);
    vec_free(&exporter.stack);
    vec_free(&exporter.labels);
    return pprof_end(tables) || error_errno(error, "cannot write the pprof output");
}
