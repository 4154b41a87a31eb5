/* A table as text. Those that opreport has are laid out as there. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/out/text/layout.h"

enum {
    RULE_WIDTH = 79,
    REMARK_INDENT = 13,
};

struct text_printer {
    FILE *out;
    const struct table *table;
    struct table_layout layout;
    struct buffer line;
    int blanks; /* those that are owed, if more follows on the line */
};

static void add(struct text_printer *printer, const char *text, enum tone tone)
{
    static const char *const styles[] = {
        [TONE_BAD] = "1;31", [TONE_GOOD] = "1;32", [TONE_STRONG] = "1", [TONE_FAINT] = "2"};
    if (!*text)
        return;
    for (; printer->blanks > 0; printer->blanks--)
        vec_push(&printer->line, ' ');
    if (tone && printer->table->print->colour)
        buffer_printf(&printer->line, "\033[%sm%s\033[0m", styles[tone], text);
    else
        buffer_add(&printer->line, text, strlen(text));
}

static void end_line(struct text_printer *printer)
{
    vec_push(&printer->line, '\n');
    fwrite(printer->line.at, 1, printer->line.len, printer->out);
    printer->line.len = 0;
    printer->blanks = 0;
}

static void add_in_column(struct text_printer *printer, const uint32_t *id, const char *text,
                          enum tone tone)
{
    int gap = layout_gap(printer->table, id);
    int spare = printer->layout.widths[*id] - printed_width(text);
    printer->blanks += gap ? MAX(spare - gap, 0) : 0;
    add(printer, text, tone);
    printer->blanks += gap ?: MAX(spare, 1);
}

static void print_rule(struct text_printer *printer, int width)
{
    for (int i = 0; i < width; i++)
        add(printer, "-", TONE_PLAIN);
    end_line(printer);
}

static void print_line(struct text_printer *printer, const char *start, const char *untrusted,
                       int width)
{
    AUTO_FREE char *text = text_clipped(untrusted, width);
    buffer_printf(&printer->line, "%s%s", start, text);
    end_line(printer);
}

/* Names each event above its columns, and returns their width. */
static int print_event_titles(struct text_printer *printer)
{
    const struct table *table = printer->table;
    int all = 0, width = 0;
    for (const uint32_t *id = table->shown.at; id < printer->layout.names; id++) {
        uint32_t event = table->columns.at[*id].event;
        all += printer->layout.widths[*id];
        width += printer->layout.widths[*id];
        if (event && event == table->columns.at[id[1]].event)
            continue;
        AUTO_FREE char *name =
            text_clipped(event ? table->selection->events.at[event - 1].is.name : "", width - 1);
        int spare = width - printed_width(name);
        printer->blanks += table->banded ? spare - 1 : 0;
        add(printer, name, table->banded ? TONE_PLAIN : TONE_STRONG);
        add(printer, table->banded ? "|" : "", TONE_PLAIN);
        printer->blanks += table->banded ? 0 : spare;
        width = 0;
    }
    end_line(printer);
    return all;
}

static void print_banded_titles(struct text_printer *printer, const char *indent)
{
    const struct table *table = printer->table;
    add(printer, indent, TONE_PLAIN);
    int width = print_event_titles(printer);
    add(printer, indent, TONE_PLAIN);
    for (const uint32_t *id = table->shown.at; id < printer->layout.names; id++)
        buffer_printf(&printer->line, "%*s|", printer->layout.widths[*id] - 1,
                      table->columns.at[*id].title);
    end_line(printer);
    add(printer, indent, TONE_PLAIN);
    print_rule(printer, width);
}

static void print_titles(struct text_printer *printer)
{
    const struct table *table = printer->table;
    bool per_event = false;
    vec_each (column, &table->columns)
        per_event |= column->event > 1;
    if (per_event)
        print_event_titles(printer);
    vec_each (id, &table->shown) {
        const struct table_column *column = &table->columns.at[*id];
        add(printer, column->joint ?: "", TONE_STRONG);
        if (id >= printer->layout.names)
            add(printer, column->title, TONE_STRONG);
        else if (printer->layout.widths[*id])
            add_in_column(printer, id, column->title, TONE_STRONG);
    }
    end_line(printer);
}

/* On a terminal, text that is too long for its column is cut. */
static void add_cell(struct text_printer *printer, const struct table_row *row, const uint32_t *id)
{
    const struct table *table = printer->table;
    const struct table_cell *cell = table_cell(table, row, *id);
    int width = printer->layout.widths[*id];
    if (!cell || !width) {
        printer->blanks += row->kind == ROW_REMARK ? 0 : width;
        return;
    }
    /* An address has no name, so its location ends the line. */
    bool cut = table->columns.at[*id].type == COLUMN_ADDRESS ||
               (table->print->width && table_cell(table, row, *printer->layout.names));
    AUTO_FREE char *text = table_cell_text(table, *id, cell, cut ? width - 1 : 0);
    add_in_column(printer, id, text, cell->tone);
}

static void print_row(struct text_printer *printer, const struct table_row *row)
{
    const struct table *table = printer->table;
    if (row->kind == ROW_PART)
        add(printer, table->banded ? "\t" : "  ", TONE_PLAIN);
    printer->blanks += row->kind == ROW_REMARK ? REMARK_INDENT : 0;
    const uint32_t *id = table->shown.at;
    for (; id < printer->layout.names; id++)
        add_cell(printer, row, id);
    AUTO(buffer_free) struct buffer indent = {0};
    if (layout_indent(&printer->layout, row, &indent))
        add(printer, buffer_text(&indent), TONE_PLAIN);
    for (; id <= vec_last(&table->shown); id++) {
        const struct table_cell *cell = table_cell(table, row, *id);
        if (!cell)
            continue;
        AUTO_FREE char *text =
            table_cell_text(table, *id, cell, layout_name_room(&printer->layout, row, *id, cell));
        add(printer, table->columns.at[*id].joint ?: "", TONE_PLAIN);
        add(printer, text, cell->tone);
    }
    end_line(printer);
}

static void print_opening(struct text_printer *printer)
{
    const struct table *table = printer->table;
    vec_each (sentence, &table->opening) {
        AUTO_FREE char *text = text_printable(*sentence);
        add(printer, text, sentence == table->opening.at ? TONE_STRONG : TONE_PLAIN);
        end_line(printer);
    }
    if (table->figure.len)
        end_line(printer);
    vec_each (line, &table->figure)
        print_line(printer, "", *line, 0);
    end_line(printer);
}

static void print_table(FILE *out, const struct table *table)
{
    if (!table->shown.len)
        return;
    struct text_printer printer = {out, table};
    layout_build(&printer.layout, table);
    bool titled = !table->print->no_header;
    if (titled && table->opening.len)
        print_opening(&printer);
    bool has_titles = titled && !(table->opening.len && table->is_blank);
    if (has_titles && table->preface)
        print_line(&printer, "", table->preface, 0);
    if (titled && printer.layout.chains)
        fprintf(out, "Tree: + starts a branch; > is the one %s shown of the line above\n",
                table->branch);
    if (titled && table->banded)
        print_banded_titles(&printer, "");
    else if (has_titles)
        print_titles(&printer);
    vec_each (row, &table->rows) {
        if (titled && table->banded && row->kind == ROW_PART && row[-1].kind != ROW_PART)
            print_banded_titles(&printer, "\t");
        if (row->kind == ROW_HEADING)
            print_line(&printer, "-- ", row->text, (int)table->print->width - 3);
        else if (row->kind == ROW_RULE)
            print_rule(&printer, RULE_WIDTH);
        else
            print_row(&printer, row);
    }
    for (size_t i = 0; titled && i < table->notes.len; i++)
        print_line(&printer, "", table->notes.at[i], 0);
    layout_free(&printer.layout);
    buffer_free(&printer.line);
}

void text_print_table(FILE *out, const struct table *table)
{
    print_table(out, table);
    if (table->sequel) {
        putc('\n', out);
        print_table(out, table->sequel);
    }
}
