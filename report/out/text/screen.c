/* A table as a numbered list that fits on one screen. A row's numbers and first text are its
 * headline, and each further cell is a paragraph. Paragraphs wrap while there are lines to spare.
 */
#include "report/out/report.h"

#include "libsample/base/text.h"

enum {
    SCREEN_LINES = 23, /* oprec --why adds two of its own */
    USUAL_WIDTH = 100,
    LEAST_WIDTH = 40,
    INDENT = 3,
};

struct paragraph {
    char *text; /* printable */
    int indent, hanging;
    bool is_strong;
    bool is_command; /* it is never broken or cut, so that it can be copied */
    int priority;    /* for spare lines; 0 is first */
    int lines;       /* that it may take */
};

typedef VEC(struct paragraph) paragraph_vec;

enum {
    PRIORITIES = 3
};

/* How many bytes go on a line of this many columns, which ends between words if it can. */
static size_t line_length(const char *text, int columns)
{
    size_t length = 0, blank = 0;
    for (; text[length] && (columns > 0 || (text[length] & 0xc0) == 0x80); length++) {
        columns -= (text[length] & 0xc0) != 0x80;
        blank = text[length] == ' ' ? length : blank;
    }
    return text[length] && text[length] != ' ' && blank ? blank : length;
}

/* Returns the number of lines. With no `out` it only counts those of the whole text. */
static int print_paragraph(FILE *out, const struct paragraph *paragraph, int width, bool colour)
{
    const char *text = paragraph->text;
    int lines = 0;
    do {
        int indent = lines++ ? paragraph->hanging : paragraph->indent;
        size_t length = paragraph->is_command ? strlen(text) : line_length(text, width - indent);
        bool is_last = out && lines == paragraph->lines && text[length];
        AUTO_FREE char *line =
            is_last ? text_clipped(text, width - indent) : must_memdup(text, length);
        if (out)
            fprintf(out, colour && paragraph->is_strong ? "%*s\033[1m%s\033[0m\n" : "%*s%s\n",
                    indent, "", line);
        text += is_last ? strlen(text) : length + strspn(text + length, " ");
    } while (*text);
    return lines;
}

static void add_row(paragraph_vec *all, const struct table *table, const struct table_row *row,
                    int number)
{
    struct buffer headline = {0};
    buffer_printf(&headline, "%d. ", number);
    size_t first = all->len;
    int numbers = 0;
    vec_each (id, &table->shown) {
        const struct table_column *column = &table->columns.at[*id];
        AUTO_FREE char *text = table_cell_text(table, *id, table_cell(table, row, *id), 0);
        if (column_is_number(column) && numbers++)
            buffer_printf(&headline, " (%s)", text);
        else if (column_is_number(column))
            buffer_printf(&headline, "%s %s", column->title, text);
        else if (all->len == first)
            buffer_printf(&headline, "%s%s", numbers ? ": " : "", text);
        if (column_is_number(column) || !*text)
            continue;
        if (all->len == first)
            vec_push(all, (struct paragraph){buffer_text(&headline), 0, INDENT, true});
        else
            vec_push(all, (struct paragraph){must_strdup(text), INDENT, INDENT, false,
                                             column->type == COLUMN_PATH, number == 1 ? 1 : 2});
    }
}

void text_print_screen(FILE *out, const struct table *table)
{
    AUTO_VEC paragraph_vec all = {0};
    bool titled = !table->print->no_header;
    if (titled)
        vec_push(&all, (struct paragraph){text_printable(table->preface)});
    int number = 0;
    vec_each (row, &table->rows) {
        if (row->kind == ROW_HEADING && titled) {
            vec_push(&all, (struct paragraph){text_printable(row->text), .is_strong = true});
            vec_push(&all, (struct paragraph){must_strdup("")});
        } else if (row->kind == ROW_MAIN) {
            add_row(&all, table, row, ++number);
        }
    }
    for (size_t i = 0; table->sequel && i < table->sequel->rows.len; i++)
        add_row(&all, table->sequel, &table->sequel->rows.at[i], ++number);
    if (titled && table->notes.len && number)
        vec_push(&all, (struct paragraph){must_strdup("")});
    for (size_t i = 0; titled && i < table->notes.len; i++)
        vec_push(&all, (struct paragraph){text_printable(table->notes.at[i]), .priority = 1});

    int width = MAX((int)(table->print->width ?: USUAL_WIDTH), LEAST_WIDTH);
    int spare = table->selection->profile->options->symbols.verbose ? INT16_MAX
                                                                    : SCREEN_LINES - (int)all.len;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        vec_each (paragraph, &all) {
            if (paragraph->priority != priority)
                continue;
            int more = MIN(print_paragraph(NULL, paragraph, width, false) - 1, spare);
            paragraph->lines = 1 + more;
            spare -= more;
        }
    }
    vec_each (paragraph, &all) {
        print_paragraph(out, paragraph, width, table->print->colour);
        free(paragraph->text);
    }
}
