/* --format=csv: the rows of the JSON report, with a column for each key and event. */
#include "report/out/data/rows.h"

#include "libsample/base/text.h"

#include <jansson.h>

struct csv_printer {
    struct row_sink sink;
    FILE *out;
    const struct selection *selection;
    bool wants_titles;
};

static void print_value(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        text_print_csv(out, json_string_value(value));
    else if (!json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

static void print_line(const struct csv_printer *printer, json_t *row, bool titles)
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
                    must_asprintf("%s:%s", key, printer->selection->events.at[event].is.name);
                text_print_csv(printer->out, title);
            }
        }
    }
    putc('\n', printer->out);
}

static void put(struct row_sink *sink, json_t *row)
{
    struct csv_printer *printer = CONTAINER_OF(sink, struct csv_printer, sink);
    if (printer->wants_titles)
        print_line(printer, row, true);
    printer->wants_titles = false;
    print_line(printer, row, false);
}

bool csv_write(const struct report *report, struct error *error)
{
    (void)error;
    struct csv_printer printer = {{put}, report->out, report->selection, !report->print->no_header};
    report->rows(report, &printer.sink);
    if (printer.wants_titles)
        fprintf(report->out, "%simage,samples,weight,percent\n",
                report->view->level == LEVEL_IMAGE ? "" : "symbol,");
    return true;
}
