/* Tells the kinds of line apart. Indentation is only a hint, as mail and editors change it. */
#include "libsample/import/script.h"

#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "libsample/import/script_run.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    PEEK_BYTES = 1 << 20 /* more than the comments of --header */
};

struct script_text {
    const char *text; /* trimmed */
    size_t indent;
    bool has_tab;
};

struct script {
    struct script_run run;
    const struct input *input;
    uint64_t headings;
    struct script_heading first; /* its strings are gone; later headings are held to its fields */
    bool has_images;             /* a frame has named its image */
    bool passed_on_message;
    bool in_record; /* the last heading was that of a record other than a sample */

    char *line; /* of the sample being read, or NULL */
    struct script_heading heading;
    bool after_gap;        /* the line before was empty */
    bool is_double_spaced; /* so was the one before this sample's first frame */
    bool has_tabs;         /* its frames start with a tab */
};

/* Only the numbers and flags of the result may be used. */
static struct script_heading fields_of(const char *text)
{
    AUTO_FREE char *copy = must_strdup(text);
    return script_heading(copy);
}

/* A thread's name may start with # too. */
static bool is_comment(const char *text)
{
    return *text == '#' && (text[1] == ' ' || !fields_of(text).has_time);
}

/* What perf says on stderr, which 2>&1 and terminals mix in. */
static bool is_message(const char *text)
{
    static const char *const starts[] = {"Failed to open ", "no symbols found in ",
                                         "Check IO/CPU overload!", "[ perf record: "};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(text, starts[i]))
            return true;
    return !strcmp(text, "Warning:") ||
           (starts_with(text, "Processed ") && strstr(text, " lost ")) ||
           (isdigit((unsigned char)*text) && strstr(text, " out of order events"));
}

static bool ends_in_number(const char *text)
{
    const char *end = text + strlen(text), *start = end;
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    return start > text && start < end && isblank((unsigned char)start[-1]);
}

/* The next line that is neither empty nor a comment, or "". */
static const char *peek_line(char **rest)
{
    for (char *line; (line = strsep(rest, "\r\n"));)
        if (*(line = parse_trim(input_clean(line))) && !is_comment(line) && !is_message(line))
            return line;
    return "";
}

bool script_recognises(struct input *input)
{
    size_t size = input_fill(input, PEEK_BYTES);
    AUTO_FREE char *text = must_memdup(input_next(input), size < PEEK_BYTES ? size : PEEK_BYTES);
    char *rest = text;
    const char *first = peek_line(&rest), *second = peek_line(&rest);
    struct script_heading heading = fields_of(first);
    bool has_frame = script_starts_as_frame(second) && !ends_in_number(second);
    /* A folded stack ends in a number, as some headings do, but it has no frame under it. */
    if (ends_in_number(first))
        return !strchr(first, ';') && (has_frame || heading.has_time);
    return heading.has_time || heading.event ||
           (!strchr(first, ';') && (has_frame || (heading.has_ids && strstr(first, "  "))));
}

static bool end_sample(struct script *script, struct error *error)
{
    AUTO_FREE char *line = script->line;
    script->line = NULL;
    return !line || script_add_sample(&script->run, &script->heading, error);
}

static bool begin_sample(struct script *script, struct script_text line, struct error *error)
{
    const char *text = line.text;
    if (!end_sample(script, error))
        return false;
    const char *other = strstr(text, " PERF_RECORD_");
    if (other && starts_with(other, " PERF_RECORD_LOST lost "))
        SINK_PUT(script->run.sink, RECORD_TALLY,
                 .tally = {TALLY_LOST, strtoull(other + 23, NULL, 10)});
    if ((script->in_record = other || starts_with(text, "PERF_RECORD_")))
        return true;
    script->line = must_asprintf("%*s%s", (int)line.indent, "", text);
    script->heading = script_heading(script->line);
    script->has_tabs = false;
    if (!script->headings++)
        script->first = script->heading;
    return script->heading.has_ids == script->first.has_ids ||
           error_set(error, 0,
                     "only some samples end their name in a number, which may be a part of it or "
                     "an id; " SCRIPT_PRINT_AGAIN);
}

static bool is_between_samples(const struct script *script)
{
    return script->after_gap && !script->is_double_spaced;
}

/* A thread's name can look like an address, as dd does, and a symbol like an event, as V8's
 * "LazyCompile: a.js:1" does. */
static bool is_heading(const struct script *script, struct script_text line)
{
    bool may_be_frame = script_starts_as_frame(line.text);
    if (may_be_frame && line.has_tab && script->line && !*script->heading.rest)
        return false;
    struct script_heading fields = fields_of(line.text), first = script->first;
    if (fields.has_time || starts_with(line.text, "PERF_RECORD_"))
        return true;
    if (!script->headings)
        return fields.event || fields.has_ids || !may_be_frame;
    if (first.has_time)
        return false;
    bool is_alike = !fields.event == !first.event && fields.has_ids == first.has_ids;
    if (is_alike && fields.event && (fields.has_ids || is_between_samples(script)))
        return true;
    if (script->line && line.indent && (!*script->heading.rest || script->run.calls.len))
        return false;
    return fields.event ? is_alike || !may_be_frame
                        : is_alike && (fields.has_ids || !may_be_frame || script->after_gap);
}

static bool add_frame(struct script *script, struct script_text line, struct error *error)
{
    if (!script->run.calls.len)
        script->is_double_spaced = script->after_gap;
    if (!script->line || is_between_samples(script))
        return error_set(error, 0,
                         "this frame has no sample's line above it; remove the frames up to the "
                         "next sample, or " SCRIPT_PRINT_AGAIN);
    AUTO_FREE char *copy = must_strdup(line.text);
    struct script_frame frame;
    script_frame(copy, &frame);
    script->has_images |= frame.image && strcmp(frame.image, "inlined") != 0;
    script->has_tabs = line.has_tab;
    return script_add_frame(&script->run, frame, error);
}

/* Whether the line only adds to a record: with -F, a sample's source, its registers and so on. */
static bool take_detail(struct script *script, struct script_text line)
{
    bool is_inlined;
    if (script->in_record)
        return line.has_tab && !script_starts_as_frame(line.text);
    if (!script->line || line.has_tab)
        return false;
    if (!line.indent && *line.text == '|' && isdigit((unsigned char)line.text[1]))
        return true;
    if (line.indent == 1 && script->has_tabs && !script->after_gap)
        return strrchr(line.text, '\0')[-1] != ')' && !fields_of(line.text).has_time;
    if (is_between_samples(script) || (line.indent != 2 && script_starts_as_frame(line.text)) ||
        !script_is_source_line(line.text, &is_inlined) || fields_of(line.text).has_time)
        return false;
    if (is_inlined)
        script_mark_inlined(&script->run);
    return true;
}

/* The last line lacks its end, and the image that the other frames have. */
static bool take_cut_line(struct script *script, struct error *error)
{
    SINK_PUT(script->run.sink, RECORD_WARNING,
             .warning = {"The text is cut in the middle of its last line, which was left out."});
    struct script_frame mark = {.symbol = (char[]){""}, .image = "[truncated]"};
    if (!script->line || script->after_gap || *script->heading.rest)
        return true;
    if (script->run.calls.len)
        return script_add_frame(&script->run, mark, error);
    free(script->line);
    script->line = NULL;
    return true;
}

static void pass_on_message(struct script *script, const char *text)
{
    if (script->passed_on_message || !strcmp(text, "Warning:") || *text == '[')
        return;
    script->passed_on_message = true;
    AUTO_FREE char *warning = must_asprintf("perf said, as it printed this text: %.300s", text);
    SINK_PUT(script->run.sink, RECORD_WARNING, .warning = {warning});
}

static bool take_line(struct script *script, struct script_text line, struct error *error)
{
    if (strlen(line.text) > LIMIT_STRING)
        return error_set(error, 0, "it is longer than %d bytes", LIMIT_STRING);
    if (take_detail(script, line))
        return true;
    if (script->input->lacks_line_end && script->has_images && !strchr(line.text, ')'))
        return take_cut_line(script, error);
    if (is_heading(script, line))
        return begin_sample(script, line, error);
    if (script_starts_as_frame(line.text))
        return add_frame(script, line, error);
    return error_set(
        error, 0,
        "expected a sample or a frame of `perf script`; remove the line, or " SCRIPT_PRINT_AGAIN);
}

static bool add_line(void *context, char *text, struct error *error)
{
    struct script *script = context;
    text = input_clean(text);
    struct script_text line = {.indent = strspn(text, " \t"), .has_tab = *text == '\t'};
    line.text = parse_trim(text);
    if (is_comment(line.text))
        return true;
    if (!line.indent && is_message(line.text)) {
        pass_on_message(script, line.text);
        return true;
    }
    bool taken = !*line.text || take_line(script, line, error);
    script->after_gap = !*line.text;
    return taken;
}

bool script_import(struct input *input, struct sink *sink, struct error *error)
{
    SINK_PUT(sink, RECORD_RUN, .run = {0});
    SINK_PUT(sink, RECORD_META, .meta = {"recorder", "perf script"});
    struct script script = {{sink}, input};
    bool read = input_each_line(input, add_line, &script, error) &&
                (end_sample(&script, error) || error_prefix(error, "line %" PRIu64, input->lines));
    if (read)
        SINK_PUT(sink, RECORD_END, .end = {script.run.end, END_STOPPED});
    free(script.line);
    script_run_free(&script.run);
    return read;
}
