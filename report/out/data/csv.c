/* --format=csv: a table with the values that JSON gives it, and a column for each key and event. */
#include "report/out/data/json.h"

#include "libsample/base/text.h"

#include <jansson.h>

static void print_title(FILE *out, const struct table *table, const struct table_column *column)
{
    const struct selection *selection = table->selection;
    bool several = column->event && selection->events.len > 1;
    AUTO_FREE char *title =
        must_asprintf("%s%s%s", column->key, several ? ":" : "",
                      several ? selection->events.at[column->event - 1].is.name : "");
    text_print_csv(out, title);
}

static void print_cell(FILE *out, const struct table *table, const struct table_row *row,
                       uint32_t column)
{
    const struct table_cell *cell = table_cell(table, row, column);
    if (!cell || cell->null)
        return;
    json_t *value = json_of_cell(table, &table->columns.at[column], cell);
    if (json_is_string(value))
        text_print_csv(out, json_string_value(value));
    else
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}

bool csv_write(const struct report *report, struct error *error)
{
    (void)error;
    FILE *out = report->out;
    const struct table *table = report->table;
    for (uint32_t id = 0; !table->print->no_header && id < table->columns.len; id++) {
        print_title(out, table, &table->columns.at[id]);
        putc(id + 1 < table->columns.len ? ',' : '\n', out);
    }
    vec_each (row, &table->rows)
        for (uint32_t id = 0; id < table->columns.len; id++) {
            print_cell(out, table, row, id);
            putc(id + 1 < table->columns.len ? ',' : '\n', out);
        }
    return true;
}
