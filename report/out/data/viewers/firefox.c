/* --format=firefox: the Firefox Profiler's processed profile, version 55, which later versions
 * upgrade as they load it. Each thread has tables of its own, stored as one array for each column.
 */
#include "report/out/data/json.h"

#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/format/waits.h"
#include "report/view/wording.h"

#include <jansson.h>

enum firefox_category {
    CATEGORY_OTHER,
    CATEGORY_PROGRAM,
    CATEGORY_LIBRARY,
    CATEGORY_KERNEL,
    CATEGORY_GENERATED,
    CATEGORY_WAITING,
};

static const char *const categories[][2] = {{"Other", "grey"},    {"Program", "yellow"},
                                            {"Library", "green"}, {"Kernel", "orange"},
                                            {"JIT", "purple"},    {"Waiting", "blue"}};

enum {
    PHASE_INTERVAL = 1
};

struct firefox_thread {
    json_t *json; /* NULL until it has something to show */
    uint32_t program;
    struct interner strings;
    struct map stacks, frames, functions, resources; /* from our rows to its own */
};

struct firefox_writer {
    const struct selection *selection;
    struct firefox_thread *threads;
    json_t *list;
    struct map tids;
    const char *weight_type;
    double per_weight;
};

static double milliseconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_MS;
}

/* The columns are parted by blanks. */
static void add_table(json_t *thread, const char *name, const char *columns)
{
    json_t *table = json_pack("{si}", "length", 0);
    AUTO_FREE char *names = must_strdup(columns);
    for (char *rest = names, *column; (column = strsep(&rest, " "));)
        json_object_set_new(table, column, json_array());
    json_object_set_new(thread, name, table);
}

/* Takes over `row`, which has a value for each column, and returns its number. */
static uint32_t add_row(struct firefox_thread *thread, const char *name, json_t *row)
{
    json_t *table = json_object_get(thread->json, name), *length = json_object_get(table, "length");
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
        json_array_append(json_object_get(table, json_object_iter_key(at)),
                          json_object_iter_value(at));
    json_decref(row);
    json_integer_set(length, json_integer_value(length) + 1);
    return (uint32_t)json_integer_value(length) - 1;
}

static int string_of(struct firefox_thread *thread, const char *text)
{
    json_t *strings = json_object_get(thread->json, "stringArray");
    uint32_t id = intern_string(&thread->strings, text);
    if (id == json_array_size(strings))
        json_array_append_new(strings, rows_text(text));
    return (int)id;
}

static json_t *number_or_null(uint32_t number, uint32_t none)
{
    return number == none ? json_null() : json_integer(number);
}

static struct firefox_thread *thread_of(struct firefox_writer *writer, uint32_t row)
{
    struct firefox_thread *thread = &writer->threads[row];
    if (thread->json)
        return thread;
    const struct profile_thread *is = &writer->selection->threads.at[row];
    const struct profile_process *process = &writer->selection->processes.at[is->process];
    /* It tells threads apart by their ids, which runs and execs may share. */
    json_t *tid = map_intern(&writer->tids, is->tid, row) == row
                      ? json_integer(is->tid)
                      : json_sprintf("%u.%u", is->tid, row);
    json_t *json = json_pack(
        "{so so so so ss sb si sn si sn s[] s[]}", "name", rows_text(is->name), "processName",
        rows_text(process->name), "pid", json_sprintf("%u", process->pid), "tid", tid,
        "processType", "default", "isMainThread", is->tid == process->pid, "processStartupTime", 0,
        "processShutdownTime", "registerTime", 0, "unregisterTime", "pausedRanges", "stringArray");
    add_table(json, "samples", "stack time weight");
    add_table(json, "stackTable", "prefix frame");
    add_table(
        json, "frameTable",
        "func address inlineDepth category subcategory nativeSymbol innerWindowID line column");
    add_table(json, "funcTable",
              "name isJS relevantForJS resource fileName lineNumber columnNumber");
    add_table(json, "markers", "name startTime endTime phase category data");
    add_table(json, "resourceTable", "lib name host type");
    add_table(json, "nativeSymbols", "libIndex address name functionSize");
    json_object_set_new(json_object_get(json, "samples"), "weightType",
                        json_string(writer->weight_type));
    json_array_append_new(writer->list, json);
    *thread = (struct firefox_thread){json, process->image};
    return thread;
}

static enum firefox_category category_of(const struct selection *selection,
                                         const struct firefox_thread *thread, uint32_t stack)
{
    uint32_t image = selection_leaf(selection, stack)->image,
             kind = selection->images.at[image].is.kind;
    if (selection_leaf(selection, stack)->wait)
        return CATEGORY_WAITING;
    if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
        return CATEGORY_KERNEL;
    if (kind == IMAGE_FILE || kind == IMAGE_VDSO)
        return image == thread->program ? CATEGORY_PROGRAM : CATEGORY_LIBRARY;
    return kind == IMAGE_JIT ? CATEGORY_GENERATED : CATEGORY_OTHER;
}

static uint32_t function_row(const struct selection *selection, struct firefox_thread *thread,
                             const struct profile_frame *frame)
{
    uint32_t row = map_get(&thread->functions, frame->function),
             resource = map_get(&thread->resources, frame->image);
    if (row != NO_ID)
        return row;
    if (resource == NO_ID) {
        resource = add_row(thread, "resourceTable",
                           json_pack("{sn si sn si}", "lib", "name",
                                     string_of(thread, selection->images.at[frame->image].name),
                                     "host", "type", 0));
        map_set(&thread->resources, frame->image, resource);
    }
    int name = string_of(thread, selection->functions.at[frame->function].label);
    json_t *file = *frame->file ? json_integer(string_of(thread, frame->file)) : json_null();
    row = add_row(thread, "funcTable",
                  json_pack("{si sb sb si so sn sn}", "name", name, "isJS", false, "relevantForJS",
                            false, "resource", (int)resource, "fileName", file, "lineNumber",
                            "columnNumber"));
    map_set(&thread->functions, frame->function, row);
    return row;
}

static uint32_t frame_row(const struct selection *selection, struct firefox_thread *thread,
                          uint32_t stack)
{
    uint32_t id = selection->stacks.at[stack].frame, row = map_get(&thread->frames, id);
    if (row != NO_ID)
        return row;
    const struct profile_frame *frame = &selection->frames.at[id];
    uint32_t function = function_row(selection, thread, frame);
    /* A function has one file there, and a line of any other would be taken for one of it. */
    json_t *file = json_array_get(
        json_object_get(json_object_get(thread->json, "funcTable"), "fileName"), function);
    bool has_line = *frame->file && json_is_integer(file) &&
                    json_integer_value(file) == string_of(thread, frame->file);
    row =
        add_row(thread, "frameTable",
                json_pack("{si si si si si sn si so sn}", "func", (int)function, "address", -1,
                          "inlineDepth", 0, "category", (int)category_of(selection, thread, stack),
                          "subcategory", 0, "nativeSymbol", "innerWindowID", 0, "line",
                          number_or_null(has_line ? frame->line : 0, 0), "column"));
    map_set(&thread->frames, id, row);
    return row;
}

static uint32_t stack_row(const struct selection *selection, struct firefox_thread *thread,
                          uint32_t stack)
{
    AUTO_VEC VEC(uint32_t) fresh = {0};
    for (; stack != NO_ID && map_get(&thread->stacks, stack) == NO_ID;
         stack = selection->stacks.at[stack].parent)
        vec_push(&fresh, stack);
    uint32_t row = map_get(&thread->stacks, stack);
    while (fresh.len) {
        stack = fresh.at[--fresh.len];
        row = add_row(thread, "stackTable",
                      json_pack("{so si}", "prefix", number_or_null(row, NO_ID), "frame",
                                (int)frame_row(selection, thread, stack)));
        map_set(&thread->stacks, stack, row);
    }
    return row;
}

static void add_marker(struct firefox_thread *thread, const char *name,
                       enum firefox_category category, uint64_t time, uint64_t length)
{
    add_row(thread, "markers",
            json_pack("{si sf sf si si sn}", "name", string_of(thread, name), "startTime",
                      milliseconds(time), "endTime", milliseconds(time + length), "phase",
                      PHASE_INTERVAL, "category", (int)category, "data"));
}

static void add_samples(struct firefox_writer *writer)
{
    const struct selection *selection = writer->selection;
    const struct profile *profile = selection->profile;
    vec_each (sample, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[sample->sum];
        const struct profile_context *context = &selection->contexts.at[cell->context];
        struct firefox_thread *thread = thread_of(writer, context->thread);
        /* A wait may count in two events, and gets one marker. */
        if (cell->wait != NO_ID && sample->length &&
            (profile->wall == NO_ID || context->event == profile->wall))
            add_marker(thread, wait_kind_name(cell->wait), CATEGORY_WAITING, sample->time,
                       sample->length);
        if (context->event == selection->main_event)
            add_row(thread, "samples",
                    json_pack("{si sf sf}", "stack", (int)stack_row(selection, thread, cell->stack),
                              "time", milliseconds(sample->time), "weight",
                              (double)sample->amount.weight * writer->per_weight));
    }
    vec_each (span, &profile->spans)
        if (selection->shows_span.at[span - profile->spans.at] && span->state == SPAN_FINISHED)
            add_marker(thread_of(writer, span->thread), span->name, CATEGORY_PROGRAM,
                       selection->runs.at[span->run].started - selection->origin + span->time,
                       span->length);
}

static json_t *meta_of(const struct firefox_writer *writer, double interval)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        json_array_append_new(list, json_pack("{ss ss s[s]}", "name", categories[i][0], "color",
                                              categories[i][1], "subcategories", "Other"));
    const struct selection *selection = writer->selection;
    return json_pack(
        "{si si sf sf si si so sb so s[]}", "version", 24, "preprocessedProfileVersion", 55,
        "interval", interval, "startTime", milliseconds(selection->origin), "processType", 0,
        "stackwalk", 1, "product",
        rows_text(selection->runs.len ? pairs_get(&selection->runs.at[0].meta, "command") : ""),
        "symbolicated", true, "categories", list, "markerSchema");
}

static int by_length(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The usual time from one sample of a thread to its next, or 0. The samples must be in order. */
static uint64_t median_gap(const struct selection *selection)
{
    AUTO_FREE uint64_t *last = must_calloc(selection->threads.len + 1, sizeof *last);
    AUTO_VEC VEC(uint64_t) gaps = {0};
    vec_each (sample, &selection->timed) {
        uint32_t thread = selection->contexts.at[selection->cells.at[sample->sum].context].thread;
        if (last[thread])
            vec_push(&gaps, sample->time - last[thread]);
        last[thread] = sample->time;
    }
    vec_sort(&gaps, by_length);
    return gaps.len ? gaps.at[gaps.len / 2] : 0;
}

bool firefox_write(const struct report *report, struct error *error)
{
    (void)error;
    const struct selection *selection = report->selection;
    AUTO_FREE struct firefox_thread *threads =
        must_calloc(selection->threads.len + 1, sizeof *threads);
    struct firefox_writer writer = {selection, threads, json_array(), .weight_type = "samples"};
    selection_time_memory(report->selection);
    selection_order_in_time(report->selection);
    double interval = 1;
    if (event_in_bytes(selection_main(selection))) {
        writer.weight_type = "bytes";
        writer.per_weight = 1;
    } else if (selection->cells.len) {
        const struct profile_event *event = selection_main(selection);
        double mean = (double)(event->total.weight ?: 1) / (double)(event->total.samples ?: 1);
        bool in_ms = event->is_wall || !strcmp(event->is.name, "off-cpu");
        writer.weight_type = in_ms ? "tracing-ms" : "samples";
        writer.per_weight = 1 / (in_ms ? (double)NS_PER_MS : mean);
        if (!in_ms && !strcmp(event->is.unit, "ns"))
            interval = mean / (double)NS_PER_MS;
        else if (!in_ms && event->is.frequency)
            interval = 1000 / (double)event->is.frequency;
        else if (!strcmp(event->is.unit, "cycles"))
            interval = milliseconds(median_gap(selection) ?: NS_PER_MS);
    }
    add_samples(&writer);
    json_t *all = json_pack("{so s[] so}", "meta", meta_of(&writer, interval), "libs", "threads",
                            writer.list);
    json_dumpf(all, report->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    putc('\n', report->out);
    json_decref(all);
    map_free(&writer.tids);
    for (struct firefox_thread *thread = threads; thread < threads + selection->threads.len;
         thread++) {
        interner_free(&thread->strings);
        map_free(&thread->stacks);
        map_free(&thread->frames);
        map_free(&thread->functions);
        map_free(&thread->resources);
    }
    return true;
}
