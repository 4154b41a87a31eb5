/* The flat text reports, laid out as opreport's. */
#include "report/out/out.h"

#include "libsample/base/text.h"
#include "report/out/columns.h"

#include <inttypes.h>

enum {
    CUMULATIVE_COUNT_WIDTH = 14,
    CUMULATIVE_PERCENT_WIDTH = 11
};

/* A part's percentage is of the row that it is part of, unless -% is given. */
static double percent_of(const struct columns *columns, const struct table *table,
                         const struct row *row, struct amount amount, size_t event)
{
    if (row->parent == NO_ID || columns->request->global_percent)
        return amount_percent(amount, table_whole(columns->profile, columns->request, event));
    return amount_percent(amount, table->rows.at[row->parent].amounts[event]);
}

static void print_summary_titles(const struct columns *columns, const char *indent)
{
    FILE *out = columns->out;
    int width = columns->count + PERCENT_WIDTH;
    if (columns->request->no_header)
        return;
    fputs(indent, out);
    vec_each (event, &columns->profile->events) {
        int gap = width - 1 - printed_width(event->is.name);
        fprintf(out, "%*s", gap > 0 ? gap : 0, "");
        print_clipped(out, event->is.name, width - 1);
        putc('|', out);
    }
    fprintf(out, "\n%s", indent);
    for (size_t event = 0; event < columns->profile->events.len; event++)
        fprintf(out, "%*s|      %%|", columns->count, columns_count_title(columns));
    fprintf(out, "\n%s", indent);
    for (size_t i = 0; i < columns->profile->events.len * (size_t)width; i++)
        putc('-', out);
    putc('\n', out);
}

static void print_summary_name(const struct columns *columns, const struct row *row)
{
    if (row->parent != NO_ID) {
        text_print(columns->out, columns_image(columns, row->image));
    } else if (columns->groups->by) {
        AUTO_FREE char *label = group_label(&columns->groups->all.at[row->group], columns->profile);
        int used = (int)columns->profile->events.len * (columns->count + PERCENT_WIDTH);
        bool whole = columns->request->long_filenames || !columns->request->width;
        print_clipped(columns->out, label, whole ? 0 : (int)columns->request->width - used);
    } else {
        text_print(columns->out, profile_application(columns->profile, row->application,
                                                     columns->request->long_filenames));
    }
}

void text_summary(FILE *out, const struct profile *profile, const struct request *request)
{
    AUTO(table_free) struct table table;
    table_build(&table, profile, request, VIEW_SUMMARY);
    struct columns columns = columns_new(out, profile, request, &table.groups);
    print_summary_titles(&columns, "");
    vec_each (row, &table.rows) {
        if (row->parent != NO_ID && row[-1].parent == NO_ID)
            print_summary_titles(&columns, "\t");
        if (row->parent != NO_ID)
            putc('\t', out);
        for (size_t event = 0; event < profile->events.len; event++) {
            struct amount amount = row->amounts[event];
            fprintf(out, "%*" PRIu64 " ", columns.count, columns_count_of(&columns, amount));
            print_percent(&columns, percent_of(&columns, &table, row, amount, event), " ");
        }
        print_summary_name(&columns, row);
        putc('\n', out);
    }
}

static int cumulative_width(const struct columns *columns)
{
    return columns->count > CUMULATIVE_COUNT_WIDTH ? columns->count : CUMULATIVE_COUNT_WIDTH;
}

static void print_titles(const struct columns *columns)
{
    FILE *out = columns->out;
    bool accumulated = columns->request->accumulated;
    print_style(columns, "1");
    print_event_titles(
        columns, columns->address,
        columns->count + PERCENT_WIDTH +
            (accumulated ? cumulative_width(columns) + CUMULATIVE_PERCENT_WIDTH : 0));
    if (columns->address)
        print_cell(out, "vma", columns->address);
    for (size_t event = 0; event < columns->profile->events.len; event++) {
        print_cell(out, columns_count_title(columns), columns->count);
        if (accumulated)
            fprintf(out, "cum. %-*s", cumulative_width(columns) - 5, columns_count_title(columns));
        print_cell(out, "%", PERCENT_WIDTH);
        if (accumulated)
            print_cell(out, "cum. %", CUMULATIVE_PERCENT_WIDTH);
    }
    print_origin_titles(columns);
}

static void print_amounts(const struct columns *columns, const struct table *table,
                          const struct row *row, struct amount *running, bool ends_line)
{
    bool accumulated = columns->request->accumulated;
    size_t events = columns->profile->events.len;
    for (size_t event = 0; event < events; event++) {
        bool last = ends_line && event + 1 == events;
        amount_add(&running[event], row->amounts[event]);
        print_count(columns, row->amounts[event]);
        if (accumulated)
            fprintf(columns->out, "%-*" PRIu64, cumulative_width(columns),
                    columns_count_of(columns, running[event]));
        print_percent(columns, percent_of(columns, table, row, row->amounts[event], event),
                      last && !accumulated ? "" : "  ");
        if (accumulated)
            print_percent(columns, percent_of(columns, table, row, running[event], event),
                          last ? "" : "    ");
    }
}

void text_symbols(FILE *out, const struct profile *profile, const struct request *request)
{
    AUTO(table_free) struct table table;
    table_build(&table, profile, request, request->view);
    struct columns columns = columns_new(out, profile, request, &table.groups);
    vec_each (row, &table.rows)
        columns_measure(&columns, row);
    columns_settle(&columns);
    if (!request->no_header)
        print_titles(&columns);

    size_t events = profile->events.len;
    AUTO_FREE struct amount *running = xcalloc(2 * events + 1, sizeof *running);
    struct amount *running_in_symbol = running + events;
    vec_each (row, &table.rows) {
        if (row->parent == NO_ID) {
            memset(running_in_symbol, 0, events * sizeof *running);
            print_address(&columns, row);
            print_amounts(&columns, &table, row, running, false);
            print_origin(&columns, row);
            print_symbol(&columns, row, 0);
        } else {
            fputs("  ", out);
            print_address(&columns, row);
            print_amounts(&columns, &table, row, running_in_symbol, !columns.location);
            if (columns.location)
                print_location(&columns, row, 0);
        }
        putc('\n', out);
    }
}
