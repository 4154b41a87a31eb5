/* Protobuf messages that follow one another are read as one, so each sample, location and string
 * is written as a Profile of its own when it is first needed, and none is held. */
#include "report/export/pprof.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "libsample/image/binary.h"
#include "report/export/pprof.pb-c.h"
#include "report/source/source.h"
#include "report/symbols/symbols.h"

#include <inttypes.h>
#include <zlib.h>

enum {
    /* Recordings keep no load addresses: each file gets a made-up one, this many bits up. */
    MAPPING_SHIFT = 36,
    MAPPING_ALIGNMENT = 4096,
};

struct mapping {
    uint32_t id; /* 0 until it is used */
    bool with_lines;
    uint64_t base, lowest, highest; /* its addresses are offsets plus `base` */
};

struct exporter {
    struct profile *profile;
    const struct request *request;
    gzFile out;
    struct buffer packed;
    struct interner strings, functions;
    struct mapping *mappings; /* by image */
    VEC(uint32_t) mapped;     /* images, by mapping id */
    bool *located;            /* by frame, which is one less than the location's id */
    VEC(uint64_t) stack;
    VEC(Pprof__Label) labels;
};

static void emit(struct exporter *exporter, const Pprof__Profile *piece)
{
    vec_reserve(&exporter->packed, pprof__profile__get_packed_size(piece));
    gzfwrite(exporter->packed.at, 1, pprof__profile__pack(piece, exporter->packed.at),
             exporter->out);
}

/* Emits one item of a repeated field. */
#define EMIT(exporter, field, item)                                                                \
    do {                                                                                           \
        Pprof__Profile piece = PPROF__PROFILE__INIT;                                               \
        piece.n_##field = 1;                                                                       \
        piece.field = &(__typeof__(*piece.field)){item};                                           \
        emit(exporter, &piece);                                                                    \
    } while (0)

static int64_t string_id(struct exporter *exporter, const char *text)
{
    size_t known = exporter->strings.items.len;
    uint32_t id = intern_string(&exporter->strings, text);
    if (id == known) {
        AUTO_FREE char *valid = text_utf8(text);
        EMIT(exporter, strings, valid);
    }
    return id;
}

static uint64_t function_id(struct exporter *exporter, const char *name, const char *mangled,
                            const char *file)
{
    int64_t key[3];
    key[0] = string_id(exporter, name);
    /* pprof rewrites a name that equals its mangled one, as it sees fit. */
    key[1] = string_id(exporter, strcmp(name, mangled) != 0 ? mangled : "");
    key[2] = string_id(exporter, file);
    size_t known = exporter->functions.items.len;
    uint64_t id = intern(&exporter->functions, key, sizeof key) + UINT64_C(1);
    if (id > known) {
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = id;
        function.name = key[0];
        function.mangled = key[1];
        function.file = key[2];
        EMIT(exporter, functions, &function);
    }
    return id;
}

static struct mapping *mapping_of(struct exporter *exporter, uint32_t image)
{
    struct mapping *mapping = &exporter->mappings[image];
    if (!mapping->id) {
        vec_push(&exporter->mapped, image);
        mapping->id = exporter->mapped.len;
        enum image_kind kind = exporter->profile->images.at[image].is.kind;
        if (kind == IMAGE_FILE || kind == IMAGE_VDSO)
            mapping->base = (uint64_t)mapping->id << MAPPING_SHIFT;
        mapping->lowest = mapping->base ? 0 : UINT64_MAX;
    }
    return mapping;
}

static void emit_location(struct exporter *exporter, uint32_t frame_id)
{
    struct profile *profile = exporter->profile;
    const struct profile_frame *frame = &profile->frames.at[frame_id];
    const struct profile_function *function = &profile->functions.at[frame->function];
    struct inline_chain chain = sources_chain(profile->sources, frame->image, frame->offset);

    struct mapping *mapping = mapping_of(exporter, frame->image);
    mapping->with_lines |= chain.len > 0;
    mapping->lowest = frame->offset < mapping->lowest ? frame->offset : mapping->lowest;
    mapping->highest = frame->offset > mapping->highest ? frame->offset : mapping->highest;

    AUTO_FREE Pprof__Line *lines = xcalloc(chain.len + 1, sizeof *lines);
    AUTO_FREE Pprof__Line **pointers = xcalloc(chain.len + 1, sizeof *pointers);
    size_t count = 0, last = chain.len ? chain.len - 1 : 0;
    for (size_t i = exporter->request->roll_up ? last : 0; i <= last; i++, count++) {
        struct source_line level = chain.len ? chain.at[i] : (struct source_line){"", ""};
        const char *mangled = i == last ? function->mangled : level.function;
        const char *name = i == last  ? function->name
                           : *mangled ? symbols_demangle(profile->symbols, mangled)
                                      : "[inlined]";
        pprof__line__init(&lines[count]);
        lines[count].function = function_id(exporter, name, mangled, level.file);
        lines[count].line = level.line;
        pointers[count] = &lines[count];
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = frame_id + UINT64_C(1);
    location.mapping = mapping->id;
    location.address = mapping->base + frame->offset;
    location.n_lines = count;
    location.lines = pointers;
    EMIT(exporter, locations, &location);
}

static void locate_stack(struct exporter *exporter, uint32_t stack)
{
    const struct profile *profile = exporter->profile;
    exporter->stack.len = 0;
    for (; stack != NO_ID; stack = profile->stacks.at[stack].parent) {
        uint32_t frame = profile->stacks.at[stack].frame;
        /* The location of the function that it was inlined into has the whole chain. */
        if (profile->functions.at[profile->frames.at[frame].function].inlined)
            continue;
        if (!exporter->located[frame])
            emit_location(exporter, frame);
        exporter->located[frame] = true;
        vec_push(&exporter->stack, frame + UINT64_C(1));
    }
}

static void add_label(struct exporter *exporter, const char *key, const char *text)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = string_id(exporter, key);
    label.text = string_id(exporter, text);
    if (label.text)
        vec_push(&exporter->labels, label);
}

/* As text, since pprof drops a number that is 0. */
static void add_number_label(struct exporter *exporter, const char *key, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, number);
    if (number != NO_ID)
        add_label(exporter, key, text);
}

static void label_context(struct exporter *exporter, const struct profile_context *context)
{
    const struct profile *profile = exporter->profile;
    const struct profile_run *run = &profile->runs.at[context->run];
    exporter->labels.len = 0;
    add_label(exporter, "process", profile->processes.at[context->process].name);
    add_number_label(exporter, "pid", profile->processes.at[context->process].pid);
    if (context->thread != NO_ID) {
        add_label(exporter, "thread", profile->threads.at[context->thread].name);
        add_number_label(exporter, "tid", profile->threads.at[context->thread].tid);
    }
    add_number_label(exporter, "cpu", context->cpu);
    add_number_label(exporter, "run", profile->by & BY_RUN ? context->run + 1 : NO_ID);
    add_label(exporter, "host", pairs_get(&run->meta, "host"));
    vec_each (pair, &run->labels)
        add_label(exporter, pair->key, pair->value);
}

static int64_t signed_value(uint64_t value)
{
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static void emit_sample(struct exporter *exporter, const struct profile_cell *cell)
{
    const struct profile *profile = exporter->profile;
    const struct profile_context *context = &profile->contexts.at[cell->context];
    locate_stack(exporter, cell->stack);
    label_context(exporter, context);
    AUTO_FREE int64_t *values = xcalloc(2 * profile->events.len, sizeof *values);
    values[2 * context->event] = signed_value(cell->amount.samples);
    values[2 * context->event + 1] = signed_value(cell->amount.weight);
    AUTO_FREE Pprof__Label **labels = xcalloc(exporter->labels.len + 1, sizeof *labels);
    for (size_t i = 0; i < exporter->labels.len; i++)
        labels[i] = &exporter->labels.at[i];

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = exporter->stack.len;
    sample.locations = exporter->stack.at;
    sample.n_values = 2 * profile->events.len;
    sample.values = values;
    sample.n_labels = exporter->labels.len;
    sample.labels = labels;
    EMIT(exporter, samples, &sample);
}

static void emit_mapping(struct exporter *exporter, uint32_t image)
{
    const struct record_image *is = &exporter->profile->images.at[image].is;
    const struct mapping *used = &exporter->mappings[image];
    struct build_id build_id = build_id_from(is->build_id.at, is->build_id.len);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = used->id;
    mapping.start = used->base + used->lowest;
    mapping.end = sum_of((used->base + used->highest) | (MAPPING_ALIGNMENT - 1), 1);
    mapping.path = string_id(exporter, is->path);
    mapping.build_id = string_id(exporter, build_id_text(&build_id).text);
    mapping.with_functions = true;
    mapping.with_files = mapping.with_lines = mapping.with_inlines = used->with_lines;
    EMIT(exporter, mappings, &mapping);
}

static Pprof__Measure emit_measure(struct exporter *exporter, const char *name, const char *unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = string_id(exporter, name);
    measure.unit = string_id(exporter, unit);
    EMIT(exporter, measures, &measure);
    return measure;
}

/* Samples, then weight. The first event goes by the names that viewers and servers look for. */
static Pprof__Measure emit_event(struct exporter *exporter, const struct record_event *event,
                                 bool first)
{
    bool is_time = !strcmp(event->unit, "ns");
    AUTO_FREE char *samples = first ? xstrdup("samples") : xasprintf("%s-samples", event->name);
    emit_measure(exporter, samples, "count");
    const char *name = first && is_time && strstr(event->name, "clock") ? "cpu" : event->name;
    return emit_measure(exporter, strcmp(name, samples) != 0 ? name : "weight",
                        is_time ? "nanoseconds" : "count");
}

static void set_times(const struct exporter *exporter, Pprof__Profile *summary)
{
    const struct request *request = exporter->request;
    uint64_t first = UINT64_MAX, last = 0;
    vec_each (run, &exporter->profile->runs) {
        uint64_t from = run->from > request->time_from ? run->from : request->time_from;
        uint64_t to = run->to < request->time_to ? run->to : request->time_to;
        if (!run->selected || !run->started || from > to)
            continue;
        first = run->started + from < first ? run->started + from : first;
        last = run->started + to > last ? run->started + to : last;
    }
    if (first <= last) {
        summary->started_ns = signed_value(first);
        summary->duration_ns = signed_value(last - first);
    }
}

static void emit_summary(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    Pprof__Profile summary = PPROF__PROFILE__INIT;
    Pprof__Measure first_weight;
    vec_each (event, &profile->events) {
        Pprof__Measure weight = emit_event(exporter, &event->is, event == profile->events.at);
        if (event != profile->events.at)
            continue;
        first_weight = weight;
        summary.period_measure = &first_weight;
        summary.default_measure = weight.name;
        summary.period = signed_value(
            event->total.samples ? event->total.weight / event->total.samples : event->is.period);
    }
    set_times(exporter, &summary);
    emit(exporter, &summary);
    vec_each (warning, &profile->warnings)
        EMIT(exporter, comments, string_id(exporter, *warning));
}

/* pprof takes the first mapping for the program. */
static void map_program(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE uint64_t *samples = xcalloc(profile->images.len + 1, sizeof *samples);
    uint32_t busiest = NO_ID;
    vec_each (cell, &profile->cells) {
        uint32_t image = profile->processes.at[profile->contexts.at[cell->context].process].image;
        if (image == NO_ID)
            continue;
        samples[image] += cell->amount.samples;
        if (busiest == NO_ID || samples[image] > samples[busiest])
            busiest = image;
    }
    if (busiest != NO_ID)
        mapping_of(exporter, busiest);
}

bool pprof_write(FILE *out, struct profile *profile, const struct request *request,
                 struct error *error)
{
    if (isatty(fileno(out)))
        return error_set(error, 0, "pprof output is binary; send it to a file with -o");
    struct exporter exporter = {profile, request, gzdopen(dup(fileno(out)), "wb")};
    if (!exporter.out)
        return error_errno(error, "cannot write the pprof output");
    exporter.mappings = xcalloc(profile->images.len + 1, sizeof *exporter.mappings);
    exporter.located = xcalloc(profile->frames.len + 1, sizeof *exporter.located);

    string_id(&exporter, "");
    map_program(&exporter);
    vec_each (cell, &profile->cells)
        emit_sample(&exporter, cell);
    vec_each (image, &exporter.mapped)
        emit_mapping(&exporter, *image);
    emit_summary(&exporter);
    sources_end_progress(profile->sources);

    bool written = gzflush(exporter.out, Z_FINISH) == Z_OK;
    if (gzclose(exporter.out) != Z_OK || !written)
        written = error_errno(error, "cannot write the pprof output");
    buffer_free(&exporter.packed);
    interner_free(&exporter.strings);
    interner_free(&exporter.functions);
    free(exporter.mappings);
    free(exporter.located);
    vec_free(&exporter.mapped);
    vec_free(&exporter.stack);
    vec_free(&exporter.labels);
    return written;
}
