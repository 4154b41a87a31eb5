/* A text report: the lines that head it, and then its table. --header has only the lines. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/view/header.h"

static void print_header(const struct report *report, bool full)
{
    FILE *out = report->out;
    AUTO(header_free) header_vec lines = {0};
    if (report->diff)
        diff_describe_costs(&lines, report->diff);
    header_of_sides(&lines, report->old, report->selection, full);
    vec_each (line, &lines) {
        if (strcmp(line->title, "Run") == 0)
            putc('\n', out);
        text_print(out, line->title);
        if (line->side)
            fprintf(out, " (%s)", line->side);
        fputs(": ", out);
        text_print(out, line->text);
        putc('\n', out);
    }
}

void text_header(const struct report *report)
{
    print_header(report, false);
}

bool text_write(const struct report *report, struct error *error)
{
    (void)error;
    if (report->table && report->table->is_screen) {
        text_print_screen(report->out, report->table);
        return true;
    }
    if (!report->table || (!report->print->no_header && !report->table->opening.len))
        print_header(report, !report->table);
    if (report->table &&
        (report->table->rows.len || report->selection->cells.len || report->table->opening.len))
        text_print_table(report->out, report->table);
    return true;
}
