/* --format=csv: the rows of the JSON report, with a column for each key and event. */
#include "report/out/rows.h"

#include "libsample/base/text.h"

#include <jansson.h>

struct printer {
    struct row_sink sink;
    FILE *out;
    const struct profile *profile;
    bool wants_titles;
};

static void print_value(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        text_print_csv(out, json_string_value(value));
    else if (!json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

static void print_line(const struct printer *printer, json_t *row, bool titles)
{
    const char *key, *comma = "";
    json_t *value;
    json_object_foreach(row, key, value)
    {
        size_t cells = json_is_array(value) ? json_array_size(value) : 1;
        for (size_t event = 0; event < cells; event++, comma = ",") {
            fputs(comma, printer->out);
            if (!titles) {
                print_value(printer->out,
                            json_is_array(value) ? json_array_get(value, event) : value);
            } else if (cells == 1) {
                fputs(key, printer->out);
            } else {
                AUTO_FREE char *title =
                    xasprintf("%s:%s", key, printer->profile->events.at[event].is.name);
                text_print_csv(printer->out, title);
            }
        }
    }
    putc('\n', printer->out);
}

static void put(struct row_sink *sink, json_t *row)
{
    struct printer *printer = CONTAINER_OF(sink, struct printer, sink);
    if (printer->wants_titles)
        print_line(printer, row, true);
    printer->wants_titles = false;
    print_line(printer, row, false);
}

void csv_write(FILE *out, const struct profile *profile, const struct request *request,
               struct comparison comparison)
{
    struct printer printer = {{put}, out, profile, !request->no_header};
    if (comparison.diff) {
        json_t *total = rows_of_diff(&comparison.diff->total);
        put(&printer.sink, total);
        json_decref(total);
    }
    rows_emit(&printer.sink, profile, request, comparison.diff);
    if (printer.wants_titles)
        fprintf(out, "%simage,samples,weight,percent\n",
                request->view == VIEW_SUMMARY ? "" : "symbol,");
}
