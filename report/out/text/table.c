/* The flat text reports, laid out as opreport's. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/out/text/columns.h"
#include "report/symbols/mine.h"
#include "report/symbols/source/source.h"

enum {
    CUMULATIVE_COUNT_WIDTH = 14,
    CUMULATIVE_PERCENT_WIDTH = 11,
    INLINE_HINT_PERCENT = 20
};

/* A part's percentage is of the row that it is part of, unless -% is given. */
static double percent_of(const struct columns *columns, const struct table *table,
                         const struct row *row, struct amount amount, size_t event)
{
    if (row->parent == NO_ID || columns->report->view->global_percent)
        return amount_percent(amount,
                              table_whole(columns->selection, columns->report->view, event));
    return amount_percent(amount, table->rows.at[row->parent].amounts[event]);
}

static void print_summary_titles(const struct columns *columns, const char *indent)
{
    FILE *out = columns->out;
    int width = columns->count + PERCENT_WIDTH;
    if (columns->report->print->no_header)
        return;
    fputs(indent, out);
    vec_each (event, &columns->selection->events) {
        int gap = width - 1 - printed_width(event->is.name);
        fprintf(out, "%*s", gap > 0 ? gap : 0, "");
        print_clipped(out, event->is.name, width - 1);
        putc('|', out);
    }
    fprintf(out, "\n%s", indent);
    for (size_t event = 0; event < columns->selection->events.len; event++)
        fprintf(out, "%*s|      %%|", columns->count, columns_count_title(columns));
    fprintf(out, "\n%s", indent);
    for (size_t i = 0; i < columns->selection->events.len * (size_t)width; i++)
        putc('-', out);
    putc('\n', out);
}

static void print_summary_name(const struct columns *columns, const struct row *row)
{
    if (row->parent != NO_ID) {
        text_print(columns->out, columns_image(columns, row->image));
    } else if (columns->groups->by) {
        AUTO_FREE char *label =
            group_label(&columns->groups->all.at[row->group], columns->selection);
        int used = (int)columns->selection->events.len * (columns->count + PERCENT_WIDTH);
        bool whole = columns->report->print->long_filenames || !columns->report->print->width;
        print_clipped(columns->out, label, whole ? 0 : (int)columns->report->print->width - used);
    } else {
        text_print(columns->out, selection_application(columns->selection, row->application,
                                                       columns->report->print->long_filenames));
    }
}

void text_summary(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;

    AUTO(table_free) struct table table;
    table_build(&table, selection, report->view, true);
    struct columns columns = columns_new(report, &table.groups);
    print_summary_titles(&columns, "");
    vec_each (row, &table.rows) {
        if (row->parent != NO_ID && row[-1].parent == NO_ID)
            print_summary_titles(&columns, "\t");
        if (row->parent != NO_ID)
            putc('\t', out);
        for (size_t event = 0; event < selection->events.len; event++) {
            struct amount amount = row->amounts[event];
            fprintf(out, "%*s ", columns.count, columns_count_of(&columns, event, amount).text);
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
    bool accumulated = columns->report->print->accumulated;
    print_style(columns, "1");
    print_event_titles(
        columns, columns->address,
        columns->count + PERCENT_WIDTH +
            (accumulated ? cumulative_width(columns) + CUMULATIVE_PERCENT_WIDTH : 0));
    if (columns->address)
        print_cell(out, "vma", columns->address);
    for (size_t event = 0; event < columns->selection->events.len; event++) {
        print_cell(out, columns_count_title(columns), columns->count);
        if (accumulated)
            fprintf(out, "cum. %-*s", cumulative_width(columns) - 5, columns_count_title(columns));
        print_percent_title(out, "%", PERCENT_WIDTH);
        if (accumulated)
            print_percent_title(out, "cum. %", CUMULATIVE_PERCENT_WIDTH);
    }
    print_origin_titles(columns);
}

static void print_amounts(const struct columns *columns, const struct table *table,
                          const struct row *row, struct amount *running, bool ends_line)
{
    bool accumulated = columns->report->print->accumulated;
    size_t events = columns->selection->events.len;
    for (size_t event = 0; event < events; event++) {
        bool last = ends_line && event + 1 == events;
        amount_add(&running[event], row->amounts[event]);
        print_count(columns, event, row->amounts[event]);
        if (accumulated)
            fprintf(columns->out, "%-*s", cumulative_width(columns),
                    columns_count_of(columns, event, running[event]).text);
        print_percent(columns, percent_of(columns, table, row, row->amounts[event], event),
                      last && !accumulated ? "" : "  ");
        if (accumulated)
            print_percent(columns, percent_of(columns, table, row, running[event], event),
                          last ? "" : "    ");
    }
}

/* Whether most of the function's own weight is in code that was inlined into it. */
static bool is_mostly_inlined(struct selection *selection, uint32_t function)
{
    double balance = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_frame *leaf = selection_leaf(selection, cell->stack);
        if (leaf->function == function &&
            selection->contexts.at[cell->context].event == selection->main_event)
            balance +=
                (sources_chain(selection->sources, leaf->image, leaf->offset).len > 1 ? 1 : -1) *
                (double)cell->amount.weight;
    }
    sources_end_progress(selection->sources);
    return balance > 0;
}

/* Only the user's hottest functions are looked into, since debug information is slow to read. */
static void suggest_inline(const struct report *report, const struct table *table)
{
    struct selection *selection = report->selection;
    if (selection->query.inlines || selection->hides)
        return;
    vec_each (row, &table->rows) {
        const struct profile_function *function = &selection->functions.at[row->function];
        const struct record_image *image = &selection->images.at[function->image].is;
        if (amount_percent(row->amounts[selection->main_event],
                           selection->events.at[selection->main_event].total) <
                INLINE_HINT_PERCENT ||
            image->kind != IMAGE_FILE || mine_hides_image(image) ||
            !is_mostly_inlined(selection, row->function))
            continue;
        AUTO_FREE char *name = name_fit(function->name, 0);
        vec_push(&selection->hints,
                 must_asprintf("most of %s is inlined code; --inline shows what is in it", name));

        return;
    }
}

void text_symbols(const struct report *report)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;

    AUTO(table_free) struct table table;
    table_build(&table, selection, report->view, true);
    struct columns columns = columns_new(report, &table.groups);
    vec_each (row, &table.rows)
        columns_measure(&columns, row);
    columns.applications_differ &= !report->view->inclusive;
    int numbers =
        (report->view->inclusive ? 2 : 1) * (columns.count + PERCENT_WIDTH) +
        (report->print->accumulated ? cumulative_width(&columns) + CUMULATIVE_PERCENT_WIDTH : 0);
    columns_finish(&columns, (int)selection->events.len * numbers);
    if (report->view->inclusive)
        print_pair_titles(&columns, columns_count_title(&columns), "total");
    else if (!report->print->no_header)
        print_titles(&columns);

    size_t events = selection->events.len;
    AUTO_FREE struct amount *running = must_calloc(2 * events + 1, sizeof *running);
    struct amount *running_in_symbol = running + events;
    vec_each (row, &table.rows) {
        if (row->parent == NO_ID) {
            memset(running_in_symbol, 0, events * sizeof *running);
            print_address(&columns, row);
            if (report->view->inclusive)
                print_pairs(&columns, row->amounts, row->amounts + events);
            else
                print_amounts(&columns, &table, row, running, false);
            print_origin(&columns, row);
            print_symbol(&columns, row);
        } else {
            fputs("  ", out);
            print_address(&columns, row);
            print_amounts(&columns, &table, row, running_in_symbol, !columns.location);
            if (columns.location)
                print_location(&columns, row, 0);
        }
        putc('\n', out);
    }
    if (!report->print->no_header && report->view->level == LEVEL_FUNCTION)
        suggest_inline(report, &table);
}
