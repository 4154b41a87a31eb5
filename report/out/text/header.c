/* The lines above a text report, and --header. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/view/header.h"

static void print_line(FILE *out, const char *side, const struct header_line *line)
{
    text_print(out, line->title);
    fprintf(out, "%s: ", side);
    text_print(out, line->text);
    putc('\n', out);
}

static void print_header(FILE *out, const struct selection *selection, bool full)
{
    AUTO(header_free) header_vec lines = {0};
    header_build(&lines, selection, full);
    vec_each (line, &lines) {
        if (strcmp(line->title, "Run") == 0)
            putc('\n', out);
        print_line(out, "", line);
    }
}

bool text_full_header(const struct report *report, struct error *error)
{
    (void)error;
    print_header(report->out, report->selection, true);
    return true;
}

static bool has_line(const header_vec *lines, const struct header_line *wanted)
{
    vec_each (line, lines)
        if (strcmp(line->title, wanted->title) == 0 && strcmp(line->text, wanted->text) == 0)
            return true;
    return false;
}

/* What both sides share is said once. */
static void print_compared(FILE *out, const struct selection *old, const struct selection *new)
{
    AUTO(header_free) header_vec before = {0}, after = {0};
    header_build(&before, old, false);
    header_build(&after, new, false);
    vec_each (line, &before)
        if (has_line(&after, line))
            print_line(out, "", line);
    vec_each (line, &before)
        if (!has_line(&after, line))
            print_line(out, " (old)", line);
    vec_each (line, &after)
        if (!has_line(&before, line))
            print_line(out, " (new)", line);
}

void text_header(const struct report *report)
{
    if (report->old)
        print_compared(report->out, report->old, report->selection);
    else
        print_header(report->out, report->selection, false);
}
