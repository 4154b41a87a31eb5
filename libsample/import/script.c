#include "libsample/import/script.h"

#include "libsample/base/intern.h"
#include "libsample/base/parse.h"
#include "libsample/import/script_line.h"

#include <inttypes.h>

#define PRINT_AGAIN "print it with `perf script -F comm,pid,tid,time,period,event,ip,sym,dso`"

enum {
    PEEK_BYTES = 1 << 20 /* more than the comments of --header */
};

struct script_call {
    uint32_t image; /* NO_ID if it was inlined */
    uint32_t symbol;
};

struct script {
    struct sink *sink;
    struct interner events, images, symbols;
    struct map processes, threads, frames, stacks;
    bool event_has_period[LIMIT_EVENTS];
    uint64_t headings, samples, origin, end;
    bool has_ids; /* in the first heading, as it must be in all */

    char *line; /* of the sample being read, or NULL */
    struct script_heading heading;
    bool has_stack;
    VEC(struct script_call) calls; /* innermost first */
};

bool script_recognises(struct input *input)
{
    size_t size = input_fill(input, PEEK_BYTES);
    AUTO_FREE char *text = must_memdup(input_next(input), size < PEEK_BYTES ? size : PEEK_BYTES);
    char *rest, *first = strtok_r(text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3), "\r\n", &rest);
    while (first && (*(first = parse_trim(first)) == '#' || !*first))
        first = strtok_r(NULL, "\r\n", &rest);
    if (!first)
        return false;
    /* A folded stack ends in a number, as some headings do, but it has no frame under it. */
    char *second = strtok_r(NULL, "\r\n", &rest), *last = strrchr(first, ' ');
    bool ends_in_number = last && !last[1 + strspn(last + 1, "0123456789")];
    struct script_frame frame;
    if (strchr(first, ';'))
        return !ends_in_number && script_is_heading(first);
    if (second && *second == '\t' && script_frame(second, &frame))
        return true;
    return script_is_heading(first) && (!ends_in_number || script_heading(first).has_time);
}

static bool check_limit(size_t rows, size_t limit, const char *what, struct error *error)
{
    return rows <= limit || error_set(error, 0, "more than %zu %s; split the file", limit, what);
}

static bool find_event(struct script *script, uint32_t *row, struct error *error)
{
    const struct script_heading *heading = &script->heading;
    const char *name = heading->event ?: "samples";
    size_t known = script->events.items.len;
    *row = intern_string(&script->events, name);
    if (*row < known)
        return script->event_has_period[*row] == heading->has_period ||
               error_set(error, 0, "only some samples of %s have a period; " PRINT_AGAIN, name);
    if (!check_limit(known + 1, LIMIT_EVENTS, "events", error))
        return false;
    script->event_has_period[*row] = heading->has_period;
    const char *unit = !heading->has_period     ? "samples"
                       : strstr(name, "-clock") ? "ns"
                       : strstr(name, "cycles") ? "cycles"
                                                : "events";
    SINK_PUT(
        script->sink, RECORD_EVENT,
        .event = {.name = name,
                  .requested = name,
                  .unit = unit,
                  .flags = EVENT_USER | EVENT_KERNEL | (script->has_stack ? EVENT_STACKS : 0)});
    return true;
}

/* The text does not say which thread is a process's first, so each name is a process. */
static bool find_thread(struct script *script, uint32_t *row, struct error *error)
{
    const struct script_heading *heading = &script->heading;
    uint32_t name = intern_string(&script->symbols, heading->name);
    uint32_t pid = heading->pid == NO_ID ? 0 : heading->pid;
    uint32_t tid = heading->tid == NO_ID ? 0 : heading->tid;
    size_t processes = script->processes.len, threads = script->threads.len;
    uint32_t process = map_intern(&script->processes, map_pair(name, pid), (uint32_t)processes);
    *row = map_intern(&script->threads, map_pair(process, tid), (uint32_t)threads);
    if (!check_limit(script->threads.len, LIMIT_TASKS, "threads", error))
        return false;
    if (process == processes)
        SINK_PUT(script->sink, RECORD_PROCESS, .process = {pid, NO_ID, heading->name});
    if (*row == threads)
        SINK_PUT(script->sink, RECORD_THREAD, .thread = {process, tid, heading->name});
    return true;
}

static bool find_image(struct script *script, const char *path, uint32_t *row, struct error *error)
{
    size_t known = script->images.items.len;
    *row = intern_string(&script->images, path);
    if (!check_limit(script->images.items.len, LIMIT_IMAGES, "images", error))
        return false;
    if (*row == known)
        SINK_PUT(script->sink, RECORD_IMAGE,
                 .image = {strcmp(path, "[truncated]") != 0 ? IMAGE_NAMES : IMAGE_TRUNCATED, path});
    return true;
}

/* Makes `stack` the one in which it calls that symbol. */
static bool add_call(struct script *script, uint32_t image, uint32_t symbol, uint32_t *stack,
                     struct error *error)
{
    size_t frames = script->frames.len, stacks = script->stacks.len;
    uint32_t parent = *stack,
             frame = map_intern(&script->frames, map_pair(image, symbol), (uint32_t)frames);
    *stack = map_intern(&script->stacks, map_pair(parent, frame), (uint32_t)stacks);
    if (!check_limit(script->frames.len, LIMIT_FRAMES, "distinct names", error) ||
        !check_limit(script->stacks.len, LIMIT_STACKS, "distinct call paths", error))
        return false;
    const char *name = interned(&script->symbols, symbol);
    bool is_cut = !strcmp(interned(&script->images, image), "[truncated]");
    if (frame == frames && *name && !is_cut)
        SINK_PUT(script->sink, RECORD_SYMBOL,
                 .symbol = {.image = image, .offset = symbol, .size = 1, .name = name});
    if (frame == frames)
        SINK_PUT(script->sink, RECORD_FRAME, .frame = {image, is_cut ? CUT_NONE : symbol});
    if (*stack == stacks)
        SINK_PUT(script->sink, RECORD_STACK, .stack = {parent, frame});
    return true;
}

static bool add_frame(struct script *script, struct script_frame frame, struct error *error)
{
    uint32_t image = NO_ID;
    if (!check_limit(script->calls.len + 1, LIMIT_DEPTH, "frames in a stack", error) ||
        (frame.image && !find_image(script, frame.image, &image, error)))
        return false;
    vec_push(&script->calls,
             (struct script_call){image, intern_string(&script->symbols, frame.symbol)});
    return true;
}

static bool end_sample(struct script *script, struct error *error)
{
    AUTO_FREE char *line = script->line;
    script->line = NULL;
    if (!line)
        return true;
    struct script_frame leaf = {"", "[unknown]"};
    /* A stack starts with the sampled address itself. */
    if (!script->calls.len) {
        script_frame(script->heading.rest, &leaf);
        if (!add_frame(script, leaf, error))
            return false;
    }
    uint32_t event, thread, image = NO_ID, stack = NO_ID;
    if (!find_event(script, &event, error) || !find_thread(script, &thread, error))
        return false;
    for (; script->calls.len; script->calls.len--) {
        struct script_call call = *vec_last(&script->calls);
        image = call.image != NO_ID ? call.image : image;
        if ((image == NO_ID && !find_image(script, "[imported]", &image, error)) ||
            !add_call(script, image, call.symbol, &stack, error))
            return false;
    }
    if (!script->samples++)
        script->origin = script->heading.time;
    uint64_t time =
        script->heading.time > script->origin ? script->heading.time - script->origin : 0;
    script->end = time > script->end ? time : script->end;
    SINK_PUT(script->sink, RECORD_SAMPLE,
             .sample = {.cpu = script->heading.cpu,
                        .event = event,
                        .thread = thread,
                        .time = time,
                        .weight = script->heading.period,
                        .stack = stack});
    return true;
}

static bool begin_sample(struct script *script, const char *line, struct error *error)
{
    if (!end_sample(script, error))
        return false;
    const char *other = strstr(line, " PERF_RECORD_");
    if (other && !strncmp(other, " PERF_RECORD_LOST lost ", 23))
        SINK_PUT(script->sink, RECORD_TALLY, .tally = {TALLY_LOST, strtoull(other + 23, NULL, 10)});
    if (other || !strncmp(line, "PERF_RECORD_", 12))
        return true;
    script->line = must_strdup(line);
    script->heading = script_heading(script->line);
    script->has_stack = !*script->heading.rest;
    if (!script->headings++)
        script->has_ids = script->heading.has_ids;
    if (script->heading.is_ambiguous)
        return error_set(error, 0, "%" PRIu64 " may be a thread's id or a period; " PRINT_AGAIN,
                         script->heading.period);
    return script->heading.has_ids == script->has_ids ||
           error_set(error, 0,
                     "only some samples end their name in a number, which may be a part of it or "
                     "an id; " PRINT_AGAIN);
}

static bool add_line(void *context, char *line, struct error *error)
{
    struct script *script = context;
    bool is_indented = *line == ' ' || *line == '\t', has_tab = *line == '\t';
    line = parse_trim(line);
    if (!*line || *line == '#')
        return true;
    if (strlen(line) > LIMIT_STRING)
        return error_set(error, 0, "it is longer than %d bytes", LIMIT_STRING);
    /* The heading of a sample without a stack is indented too, but not by a tab. */
    AUTO_FREE char *copy = must_strdup(line);
    struct script_frame frame;
    bool is_frame = script->line && script_frame(copy, &frame);
    bool bare_headings = !script->headings || (!script->heading.has_time && !script->heading.event);
    if ((script_is_heading(line) && !(has_tab && is_frame)) || (!is_indented && bare_headings))
        return begin_sample(script, line, error);
    if (is_frame) {
        script->has_stack = true;
        return add_frame(script, frame, error);
    }
    /* -F +srcline puts a file and a line under each frame. */
    return (script->line && is_indented && (strchr(line, ':') || strchr(line, '['))) ||
           error_set(
               error, 0,
               "expected a sample or a frame of `perf script`; remove the line, or " PRINT_AGAIN);
}

bool script_import(struct input *input, struct sink *sink, struct error *error)
{
    SINK_PUT(sink, RECORD_RUN, .run = {0});
    SINK_PUT(sink, RECORD_META, .meta = {"recorder", "perf script"});
    struct script script = {sink};
    bool read = input_each_line(input, add_line, &script, error) &&
                (end_sample(&script, error) || error_prefix(error, "line %" PRIu64, input->lines));
    if (read)
        SINK_PUT(sink, RECORD_END, .end = {script.end, END_STOPPED});
    free(script.line);
    vec_free(&script.calls);
    interner_free(&script.events);
    interner_free(&script.images);
    interner_free(&script.symbols);
    map_free(&script.threads);
    map_free(&script.processes);
    map_free(&script.frames);
    map_free(&script.stacks);
    return read;
}
