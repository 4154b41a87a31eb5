/* --format=markdown, as GitHub reads it. Only a code span keeps it from making links and mentions
 * of text, so all that is untrusted goes into one. */
#include "report/out/report.h"

#include "libsample/base/text.h"
#include "report/view/header.h"

enum {
    DEEPEST_INDENT = 24,
    COMMAND_ROOM = 120,
};

/* In a table, a bar ends the cell even here, and readers differ over a backslash before one. */
static void print_code(FILE *out, const char *text, size_t length, bool in_table)
{
    size_t ticks = 0;
    for (size_t i = 0, run = 0; i < length; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        ticks = MAX(ticks, run);
    }
    const char *pad = ticks || *text == ' ' ? " " : "";
    for (size_t i = 0; i <= ticks; i++)
        putc('`', out);
    fputs(pad, out);
    for (const char *c = text; c < text + length; c++) {
        if (in_table && *c == '|')
            fputs("\\|", out);
        else if (in_table && *c == '\\' && c[1] == '|')
            fputs("\\x5c", out);
        else
            putc(*c, out);
    }
    fputs(pad, out);
    for (size_t i = 0; i <= ticks; i++)
        putc('`', out);
}

/* Letters, numbers and what stands between them in a sentence. */
static bool is_inert(const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        char next = word[i + 1];
        bool digit = next >= '0' && next <= '9', last = i + 1 == length;
        bool letter = (unsigned)(word[i] | 0x20) - 'a' < 26 || (unsigned)word[i] - '0' < 10;
        if (!letter && !strchr("(),;%'", word[i]) && !(word[i] == '.' && (last || digit)) &&
            !(word[i] == ':' && last) && !(word[i] == '-' && i && !digit))
            return false;
    }
    return true;
}

static void print_prose(FILE *out, const char *untrusted, bool in_table)
{
    AUTO_FREE char *text = text_printable(untrusted);
    for (const char *word = text + strspn(text, " "); *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        size_t code = is_inert(word, length) ? 0 : length;
        /* The mark that ends a clause is not a part of the name before it. */
        code -= code > 1 && strchr(",;:", word[code - 1]) && *word != ':' && word[code - 2] != ':';
        if (code)
            print_code(out, word, code, in_table);
        fwrite(word + code, 1, length - code, out);
        word += length;
        fputs(*word ? " " : "", out);
    }
}

static void print_paragraph(FILE *out, const char *text)
{
    print_prose(out, text, false);
    fputs("\n\n", out);
}

static void print_titles(FILE *out, const struct table *table)
{
    const struct selection *selection = table->selection;
    vec_each (id, &table->shown) {
        const struct table_column *column = &table->columns.at[*id];
        fprintf(out, "| %s ", column->title);
        if (column->event && selection->events.len > 1) {
            putc('(', out);
            print_prose(out, selection->events.at[column->event - 1].is.name, true);
            fputs(") ", out);
        }
    }
    fputs("|\n", out);
    vec_each (id, &table->shown)
        fputs(column_is_number(&table->columns.at[*id]) ? "|--:" : "|---", out);
    fputs("|\n", out);
}

static void print_indent(FILE *out, const struct table_row *row)
{
    uint32_t depth = row->depth + (row->kind == ROW_PART || row->kind == ROW_REMARK);
    for (uint32_t i = 0; i < MIN(depth, DEEPEST_INDENT); i++)
        fputs("&emsp;", out);
    if (depth > DEEPEST_INDENT)
        fprintf(out, "(%u) ", depth);
    if (row->text)
        fputs(strcmp(row->text, "callers") == 0 ? "called by " : "calls ", out);
}

static void print_cell(FILE *out, const struct table *table, const struct table_row *row,
                       uint32_t id)
{
    const struct table_column *column = &table->columns.at[id];
    const struct table_cell *cell = table_cell(table, row, id);
    if (!cell)
        return;
    if (id == *vec_last(&table->shown))
        print_indent(out, row);
    AUTO_FREE char *text =
        table_cell_text(table, id, cell, column->type == COLUMN_COMMAND ? COMMAND_ROOM : 0);
    const char *bold = cell->tone == TONE_STRONG && *text ? "**" : "";
    fputs(bold, out);
    if (column_is_number(column) || !*text || strcmp(text, "-") == 0)
        fputs(text, out);
    else if (column->type == COLUMN_TEXT)
        print_prose(out, text, true);
    else
        print_code(out, text, strlen(text), true);
    fputs(bold, out);
}

/* A figure has no untrusted text. */
static void print_opening(FILE *out, const struct table *table)
{
    vec_each (sentence, &table->opening)
        print_paragraph(out, *sentence);
    vec_each (line, &table->figure)
        fprintf(out, "%s%s\n%s", line == table->figure.at ? "```\n" : "", *line,
                line == vec_last(&table->figure) ? "```\n\n" : "");
}

static void print_table(FILE *out, const struct table *table)
{
    if (!table->print->no_header)
        print_opening(out, table);
    if (table->preface && !table->print->no_header)
        print_paragraph(out, table->preface);
    bool open = false;
    vec_each (row, &table->rows) {
        if (row->kind == ROW_HEADING) {
            fputs(open ? "\n#### " : "#### ", out);
            print_paragraph(out, row->text);
            open = false;
        } else if (row->kind != ROW_RULE) {
            if (!open)
                print_titles(out, table);
            open = true;
            vec_each (id, &table->shown) {
                fputs(id == table->shown.at ? "| " : " | ", out);
                print_cell(out, table, row, *id);
            }
            fputs(" |\n", out);
        }
    }
    if (!open && table->shown.len)
        print_titles(out, table);
    for (size_t i = 0; !table->print->no_header && i < table->notes.len; i++) {
        if (!*table->notes.at[i])
            continue;
        putc('\n', out);
        print_prose(out, table->notes.at[i], false);
        putc('\n', out);
    }
}

static void print_header(const struct report *report)
{
    FILE *out = report->out;
    AUTO(header_free) header_vec lines = {0};
    if (report->diff)
        diff_describe_costs(&lines, report->diff);
    header_of_sides(&lines, report->old, report->selection, !report->table);
    vec_each (line, &lines) {
        fputs(strcmp(line->title, "Run") == 0 ? "\n- **" : "- **", out);
        print_prose(out, line->title, false);
        if (line->side)
            fprintf(out, " (%s)", line->side);
        fputs("**: ", out);
        AUTO_FREE char *text = text_printable(line->text);
        if (strcasecmp(line->title, "command") == 0 && *text)
            print_code(out, text, strlen(text), false);
        else
            print_prose(out, text, false);
        putc('\n', out);
    }
    fputs(lines.len && report->table ? "\n" : "", out);
}

bool markdown_write(const struct report *report, struct error *error)
{
    (void)error;
    bool is_screen = report->table && report->table->is_screen;
    if (!report->table || (!report->print->no_header && !is_screen && !report->table->opening.len))
        print_header(report);
    if (report->table)
        print_table(report->out, report->table);
    if (report->table && report->table->sequel) {
        putc('\n', report->out);
        print_table(report->out, report->table->sequel);
    }
    AUTO(string_vec_free) string_vec shown = selection_shown_warnings(report->selection);
    for (size_t i = 0; !is_screen && i < shown.len; i++) {
        fputs("\n> **Warning:** ", report->out);
        print_prose(report->out, shown.at[i], false);
        putc('\n', report->out);
    }
    return true;
}
