/* The columns that text reports share, in opreport's order. Names are printed as plain text. */
#pragma once

#include "report/view/table.h"

#include <stdio.h>

enum {
    PERCENT_WIDTH = 9
};

struct columns {
    FILE *out;
    const struct profile *profile;
    const struct request *request;
    const struct groups *groups;
    /* Widths; 0 for a column that is left out. */
    int count, address, location, image, application, group;
    /* For telling whether rows differ. */
    const struct row *first;
    bool images_differ, applications_differ;
};

/* Measure every row, then settle, then print. */
struct columns columns_new(FILE *out, const struct profile *profile, const struct request *request,
                           const struct groups *groups);
void columns_measure(struct columns *columns, const struct row *row);
void columns_settle(struct columns *columns);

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
uint64_t columns_count_of(const struct columns *columns, struct amount amount);
const char *columns_count_title(const struct columns *columns);
void print_count(const struct columns *columns, struct amount amount);
/* Seven characters, as 83.4421, and then `after`. */
void print_plain_percent(FILE *out, double percent, const char *after);
/* The same, coloured if it is large. */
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
void print_symbol(const struct columns *columns, const struct row *row, int width);
