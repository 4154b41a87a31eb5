/* The columns that text reports share, in opreport's order. Names are printed as plain text. */
#pragma once

#include "libsample/base/text.h"
#include "report/out/report.h"
#include "report/view/table.h"

enum {
    PERCENT_WIDTH = 9,
    PIPED_WIDTH = 160 /* what names are shortened for, where there is no terminal */
};

struct columns {
    FILE *out;
    const struct selection *selection;
    const struct report *report;
    const struct groups *groups;
    /* Widths; 0 for a column that is left out. */
    int count, address, location, image, application, group, name;
    /* For telling whether rows differ. */
    const struct row *first;
    bool images_differ, applications_differ;
};

/* Measure every row, then finish, then print. */
struct columns columns_new(const struct report *report, const struct groups *groups);
void columns_measure(struct columns *columns, const struct row *row);
/* `numbers` is the width of all that a row has besides its address, origin and name. */
void columns_finish(struct columns *columns, int numbers);

/* Columns on a terminal, taking each character as one. */
int printed_width(const char *printable);
/* Makes room for the text, unless it is very long. */
void column_widen(int *column, const char *text);
void print_blanks(FILE *out, int count);
/* Fills `width` columns, with at least one blank at the end. */
void print_cell(FILE *out, const char *text, int width);
/* Cuts the text to `width` columns, if that is not 0. */
void print_clipped(FILE *out, const char *text, int width);
void print_style(const struct columns *columns, const char *sgr);

/* Samples, or with --weight their weight. */
struct short_text columns_count_of(const struct columns *columns, size_t event,
                                   struct amount amount);
const char *columns_count_title(const struct columns *columns);
void print_count(const struct columns *columns, size_t event, struct amount amount);
/* Seven characters, as "  83.44", and then `after`. */
void print_plain_percent(FILE *out, double percent, const char *after);
/* Ends where such a percentage does, and fills `width` columns. */
void print_percent_title(FILE *out, const char *title, int width);
/* A percentage, coloured if it is large. */
void print_percent(const struct columns *columns, double percent, const char *after);
/* With several events, a line that names each above its `width` columns. */
void print_event_titles(const struct columns *columns, int indent, int width);
void print_address(const struct columns *columns, const struct row *row);
void print_location(const struct columns *columns, const struct row *row, int width);
const char *columns_image(const struct columns *columns, uint32_t image);
/* Location, image, application and group; returns their width. The titles include the symbol's. */
int print_origin(const struct columns *columns, const struct row *row);
void print_origin_titles(const struct columns *columns);
/* A count and a percentage of the whole for each event; and a second pair, unless that is NULL. */
void print_pairs(const struct columns *columns, const struct amount *first,
                 const struct amount *second);
void print_pair_titles(const struct columns *columns, const char *first, const char *second);
/* A name, shortened for `width` columns unless -D was given. A function keeps the first form that
 * it is given, and its own name is never cut. */
const char *shown_name(const struct report *report, uint32_t function, int width);
const char *shown_text(const struct report *report, const char *name, int width);
/* The same, leaving room for the mark of an inlined function. */
const char *shown_symbol(const struct columns *columns, const struct row *row, int width);
void print_symbol(const struct columns *columns, const struct row *row);
/* After an instruction: how often it jumped. Prints nothing for NULL. */
struct jump;
void print_jump(FILE *out, const struct jump *jump);
