/* Folded stacks: one `process;outermost;...;leaf COUNT` a line. */
#include "libsample/base/intern.h"
#include "libsample/base/parse.h"
#include "libsample/import/script.h"

#include <inttypes.h>

enum {
    NAMES_ROW,
    TRUNCATED_ROW
};

struct folded {
    struct sink *sink;
    struct interner processes, frames;
    struct map stacks;
    uint64_t total;
    uint64_t lines, lines_of_two; /* the second end in two numbers */
};

static bool is_utf16(const void *start, size_t size)
{
    return size >= 2 && (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2));
}

bool import_is_text(const void *start, size_t size)
{
    /* UTF-16 passes, so that import_folded can say what is wrong with it. */
    return is_utf16(start, size) || !memchr(start, 0, size);
}

static bool too_many(const char *what, unsigned limit, struct error *error)
{
    return error_set(error, 0, "more than %u %s; split the file, or drop its rarest stacks", limit,
                     what);
}

static bool add_process(struct folded *folded, const char *name, uint32_t *row, struct error *error)
{
    size_t known = folded->processes.items.len;
    *row = intern_string(&folded->processes, name);
    if (*row < known)
        return true;
    if (*row >= LIMIT_TASKS)
        return too_many("distinct first names", LIMIT_TASKS, error);
    SINK_PUT(folded->sink, RECORD_PROCESS, .process = {0, NO_ID, name});
    SINK_PUT(folded->sink, RECORD_THREAD, .thread = {*row, 0, name});
    return true;
}

/* Makes `stack` the one in which it calls `name`. */
static bool add_call(struct folded *folded, const char *name, uint32_t *stack, struct error *error)
{
    size_t frames = folded->frames.items.len, stacks = folded->stacks.len;
    uint32_t parent = *stack, frame = intern_string(&folded->frames, name);
    if (frame >= LIMIT_FRAMES)
        return too_many("distinct names", LIMIT_FRAMES, error);
    if (frame == frames && !strcmp(name, "[truncated]")) {
        SINK_PUT(folded->sink, RECORD_FRAME, .frame = {TRUNCATED_ROW, CUT_NONE});
    } else if (frame == frames) {
        SINK_PUT(folded->sink, RECORD_SYMBOL,
                 .symbol = {.image = NAMES_ROW, .offset = frame, .size = 1, .name = name});
        SINK_PUT(folded->sink, RECORD_FRAME, .frame = {NAMES_ROW, frame});
    }
    *stack = map_intern(&folded->stacks, map_pair(parent, frame), (uint32_t)stacks);
    if (*stack >= LIMIT_STACKS)
        return too_many("distinct call paths", LIMIT_STACKS, error);
    if (*stack == stacks)
        SINK_PUT(folded->sink, RECORD_STACK, .stack = {parent, frame});
    return true;
}

static bool add_stack(struct folded *folded, char *names, uint64_t count, struct error *error)
{
    uint32_t thread = 0, stack = NO_ID;
    unsigned depth = 0;
    const char *process = NULL;
    for (char *name; (name = strsep(&names, ";"));) {
        name = parse_trim(name);
        if (strlen(name) > LIMIT_STRING)
            return error_set(error, 0, "a name is longer than %d bytes", LIMIT_STRING);
        if (!process) {
            process = name;
            if (!add_process(folded, name, &thread, error))
                return false;
        } else if (*name) {
            if (++depth > LIMIT_DEPTH)
                return error_set(error, 0, "the stack is deeper than %d frames", LIMIT_DEPTH);
            if (!add_call(folded, name, &stack, error))
                return false;
        }
    }
    if (!depth && !*process)
        return error_set(error, 0, "there is no name before the count");
    if (!depth && !add_call(folded, process, &stack, error))
        return false;
    SINK_PUT(folded->sink, RECORD_SAMPLE,
             .sample = {.cpu = NO_ID,
                        .event = 0,
                        .thread = thread,
                        .time = 0,
                        .weight = count,
                        .stack = stack});
    return true;
}

/* Databases that write tab-separated rows put a backslash before quotes and backslashes. */
static void unescape(char *text)
{
    char *to = text;
    for (; *text; text++) {
        text += text[0] == '\\' && (text[1] == '\\' || text[1] == '\'');
        *to++ = *text;
    }
    *to = '\0';
}

/* The whole number that ends a text, after a blank; or NULL. */
static char *last_number(char *text)
{
    char *end = text + strlen(text), *start = end;
    while (start > text && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return start > text && start < end && (start[-1] == ' ' || start[-1] == '\t') ? start : NULL;
}

static bool add_line(void *context, char *line, struct error *error)
{
    struct folded *folded = context;
    line = parse_trim(input_clean(line));
    if (!*line || (*line == '#' && !strchr(line, ';')))
        return true;
    char *number = last_number(line);
    if (!number && !folded->lines)
        return error_set(
            error, 0,
            "this is neither a recording nor folded text such as `app;main;work 12`. "
            "Give oprep what oprec recorded; the output of --count is a report already");
    if (!number)
        return error_set(error, 0,
                         "expected folded text, as in `app;main;work 12`: names joined by `;`, a "
                         "blank and a whole number");
    uint64_t count;
    if (!parse_number(number, 0, INT64_MAX, &count, error))
        return false;
    folded->total += count;
    if (folded->total > INT64_MAX)
        return error_set(error, 0, "the counts add up to more than %" PRId64, INT64_MAX);
    bool is_row = number[-1] == '\t';
    number[-1] = '\0';
    if (is_row)
        unescape(line);
    line = parse_trim(line);
    folded->lines++;
    folded->lines_of_two += strchr(line, ';') && last_number(line);
    return !count || add_stack(folded, line, count, error);
}

bool import_folded(const struct import_source *source, struct sink *sink,
                   struct import_result *result, struct error *error)
{
    AUTO(input_free) struct input input = input_from(source);
    size_t have = input_fill(&input, 2);
    *result = (struct import_result){0};
    if (is_utf16(input_next(&input), have))
        return error_set(error, 0,
                         "the text is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    if (script_recognises(&input))
        return result->complete = script_import(&input, sink, error);

    SINK_PUT(sink, RECORD_RUN, .run = {0});
    SINK_PUT(sink, RECORD_META, .meta = {"recorder", "folded text"});
    SINK_PUT(sink, RECORD_EVENT,
             .event = {.name = "samples",
                       .requested = "samples",
                       .unit = "samples",
                       .flags = EVENT_USER | EVENT_KERNEL | EVENT_STACKS | EVENT_COUNTED});
    SINK_PUT(sink, RECORD_IMAGE, .image = {IMAGE_NAMES, "[imported]"});
    SINK_PUT(sink, RECORD_IMAGE, .image = {IMAGE_TRUNCATED, "[truncated]"});

    struct folded folded = {sink};
    result->complete = input_each_line(&input, add_line, &folded, error);
    if (folded.lines_of_two > folded.lines / 2)
        SINK_PUT(sink, RECORD_WARNING,
                 .warning = {"Most lines end in two numbers, and the first was taken for part of a "
                             "name. To compare two profiles, give each as a file, with --diff."});
    if (result->complete)
        SINK_PUT(sink, RECORD_END, .end = {0, END_STOPPED});
    interner_free(&folded.processes);
    interner_free(&folded.frames);
    map_free(&folded.stacks);
    return result->complete;
}
