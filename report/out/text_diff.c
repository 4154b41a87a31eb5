/* --diff as text. */
#include "report/out/out.h"

#include "libsample/base/text.h"
#include "report/out/columns.h"

#include <math.h>

#define DEFAULT_THRESHOLD 0.5

enum {
    WEIGHT_WIDTH = 11,
    INTERVAL_WIDTH = 25,
    VERDICT_WIDTH = 9,
    IMAGE_WIDTH = 25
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

static void print_row(const struct columns *columns, const struct diff_row *row, bool is_time)
{
    FILE *out = columns->out;
    print_cell(out, weight(row->old, is_time, false).text, WEIGHT_WIDTH);
    print_cell(out, weight(row->new, is_time, false).text, WEIGHT_WIDTH);
    print_cell(out, weight(row->change, is_time, true).text, WEIGHT_WIDTH);
    char text[80] = "+++";
    if (row->old > 0 || row->new == 0)
        snprintf(text, sizeof text, "%+.1f%%", row->old > 0 ? 100 * row->change / row->old : 0);
    print_cell(out, text, PERCENT_WIDTH + 1);
    snprintf(text, sizeof text, "%s to %s", weight(row->low, is_time, true).text,
             weight(row->high, is_time, true).text);
    print_cell(out, text, INTERVAL_WIDTH);

    if (row->significant)
        print_style(columns, row->change > 0 ? "1;31" : "1;32");
    print_cell(out, !row->significant ? "-" : row->change > 0 ? "slower" : "faster", VERDICT_WIDTH);
    if (row->significant)
        print_style(columns, "0");
    if (columns->image)
        print_cell(out, columns->request->long_filenames ? row->image : basename(row->image),
                   columns->image);
    text_print(out, *row->symbol ? row->symbol : "[total]");
    putc('\n', out);
}

static void print_titles(const struct columns *columns, const struct diff *diff)
{
    FILE *out = columns->out;
    fprintf(out, "Weight per run, over %zu old and %zu new. Intervals come from %s.\n",
            diff->old_runs, diff->new_runs,
            diff->between_runs ? "run-to-run variation" : "sampling noise alone");
    print_style(columns, "1");
    fprintf(out, "%-*s%-*s%-*s%-*s%-*s%-*s%-*ssymbol name", WEIGHT_WIDTH, "old", WEIGHT_WIDTH,
            "new", WEIGHT_WIDTH, "change", PERCENT_WIDTH + 1, "%", INTERVAL_WIDTH, "95% interval",
            VERDICT_WIDTH, "verdict", columns->image, columns->image ? "image name" : "");
    print_style(columns, "0");
    putc('\n', out);
}

void text_diff(FILE *out, const struct profile *profile, const struct request *request,
               struct comparison comparison)
{
    const struct diff *diff = comparison.diff;
    double threshold = request->threshold < 0 ? DEFAULT_THRESHOLD : request->threshold;
    struct columns columns = {out, profile, request};
    vec_each (row, &diff->rows)
        if (request->long_filenames || (diff_row_shown(diff, row, threshold) &&
                                        strcmp(row->image, diff->rows.at[0].image) != 0))
            columns.image = IMAGE_WIDTH;
    if (!request->no_header)
        print_titles(&columns, diff);

    bool is_time = strcmp(profile->events.at[diff->new_event].is.unit, "ns") == 0;
    print_row(&columns, &diff->total, is_time);
    size_t hidden = 0;
    vec_each (row, &diff->rows) {
        if (diff_row_shown(diff, row, threshold))
            print_row(&columns, row, is_time);
        else
            hidden++;
    }
    if (hidden && !request->no_header)
        fprintf(out, "%zu more under %g%%; -t 0 shows them.\n", hidden, threshold);
}
