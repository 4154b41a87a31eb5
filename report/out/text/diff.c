/* --diff as text. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/out/text/columns.h"

#include <math.h>

#define DEFAULT_THRESHOLD 0.5

enum {
    WEIGHT_WIDTH = 11,
    INTERVAL_WIDTH = 25,
    VERDICT_WIDTH = 9,
    NUMBERS_WIDTH = 3 * WEIGHT_WIDTH + PERCENT_WIDTH + 1 + VERDICT_WIDTH,
    NAME_ROOM = 24
};

static struct short_text weight(double value, bool is_time, bool with_sign)
{
    struct short_text out;
    const char *sign = value < 0 ? "-" : with_sign ? "+" : "";
    double size = fabs(value);
    if (is_time && size < 1e18)
        snprintf(out.text, sizeof out.text, "%s%.20s", sign, text_duration((uint64_t)size).text);
    else
        snprintf(out.text, sizeof out.text, size < 1e7 ? "%s%.0f" : "%s%.3e", sign, size);
    return out;
}

static const char *image_of(const struct report *report, const struct diff_row *row)
{
    return report->print->long_filenames ? row->image : basename(row->image);
}

/* 0 if all the rows shown are of one image. */
static int image_width(const struct report *report, const struct diff *diff, double threshold)
{
    const char *first = NULL;
    bool differ = report->print->long_filenames;
    int width = 0;
    column_widen(&width, "image name");
    vec_each (row, &diff->rows) {
        if (!diff_row_shown(diff, row, threshold))
            continue;
        first = first ? first : row->image;
        differ |= strcmp(row->image, first) != 0;
        column_widen(&width, image_of(report, row));
    }
    return differ ? width : 0;
}

static const char *verdict(const struct diff_row *row, const char *unit)
{
    if (!row->significant)
        return row->unsure ? "unsure" : "-";
    if (strcmp(unit, "events") == 0)
        return row->change > 0 ? "more" : "fewer";
    return row->change > 0 ? "slower" : "faster";
}

/* A narrow terminal has no room for the intervals. */
static int interval_width(const struct report *report)
{
    return report->print->width && report->print->width < NUMBERS_WIDTH + INTERVAL_WIDTH + NAME_ROOM
               ? 0
               : INTERVAL_WIDTH;
}

static void print_row(const struct columns *columns, const struct diff_row *row, const char *unit)
{
    FILE *out = columns->out;
    bool is_time = strcmp(unit, "ns") == 0;
    print_cell(out, weight(row->old, is_time, false).text, WEIGHT_WIDTH);
    print_cell(out, weight(row->new, is_time, false).text, WEIGHT_WIDTH);
    print_cell(out, weight(row->change, is_time, true).text, WEIGHT_WIDTH);
    char text[80] = "+++";
    if (row->old > 0 || row->new == 0)
        snprintf(text, sizeof text, "%+.1f%%", row->old > 0 ? 100 * row->change / row->old : 0);
    print_cell(out, text, PERCENT_WIDTH + 1);
    snprintf(text, sizeof text, "%s to %s", weight(row->low, is_time, true).text,
             weight(row->high, is_time, true).text);
    if (interval_width(columns->report))
        print_cell(out, text, INTERVAL_WIDTH);

    if (row->significant)
        print_style(columns, row->change > 0 ? "1;31" : "1;32");
    print_cell(out, verdict(row, unit), VERDICT_WIDTH);
    if (row->significant)
        print_style(columns, "0");
    if (columns->image)
        print_cell(out, image_of(columns->report, row), columns->image);
    text_print(out,
               *row->symbol ? shown_text(columns->report, row->symbol, columns->name) : "[total]");
    putc('\n', out);
}

static void print_titles(const struct columns *columns, const struct diff *diff)
{
    FILE *out = columns->out;
    fputs("Compared: ", out);
    text_print(out, columns->selection->events.at[diff->new_event].is.name);
    fprintf(out, "%s per run, over %zu old and %zu new; intervals from %s\n",
            columns->report->view->inclusive ? " with callees" : "", diff->old_runs, diff->new_runs,
            diff->between_runs ? "run-to-run variation" : "sampling noise alone");
    print_style(columns, "1");
    fprintf(out, "%-*s%-*s%-*s%-*s%-*s%-*s%-*ssymbol name", WEIGHT_WIDTH, "old", WEIGHT_WIDTH,
            "new", WEIGHT_WIDTH, "change", PERCENT_WIDTH + 1, "%", interval_width(columns->report),
            interval_width(columns->report) ? "95% interval" : "", VERDICT_WIDTH, "verdict",
            columns->image, columns->image ? "image name" : "");
    print_style(columns, "0");
    putc('\n', out);
}

void text_diff(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;

    const struct diff *diff = report->diff;
    double threshold = report->view->threshold < 0 ? DEFAULT_THRESHOLD : report->view->threshold;
    struct columns columns = {out, selection, report};
    columns.image = image_width(report, diff, threshold);
    columns.name =
        (int)(report->print->width ?: PIPED_WIDTH) - NUMBERS_WIDTH - interval_width(report);
    if (report->print->width && !report->print->long_filenames &&
        columns.name - columns.image < NAME_ROOM)
        columns.image = 0;
    columns.name -= columns.image;
    if (!report->print->no_header)
        print_titles(&columns, diff);

    const char *unit = selection->events.at[diff->new_event].is.unit;
    print_row(&columns, &diff->total, unit);
    size_t hidden = 0;
    vec_each (row, &diff->rows) {
        if (diff_row_shown(diff, row, threshold))
            print_row(&columns, row, unit);
        else
            hidden++;
    }
    if (hidden && !report->print->no_header)
        fprintf(out, "%zu more under %g%%; -t 0 shows them.\n", hidden, threshold);
}
