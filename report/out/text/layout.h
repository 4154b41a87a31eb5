/* Fits a table to the width of a terminal. */
#pragma once

#include "libsample/base/buffer.h"
#include "report/view/table.h"

/* How one row of a tree is indented. */
struct tree_line {
    uint32_t level;
    bool chained; /* an only child, not indented from the line above */
};

struct table_layout {
    const struct table *table;
    /* For each column, with the blanks after it; 0 if it is left out, or is among the names. */
    int *widths;
    const uint32_t *names; /* in `shown`: the last column, or the first of those joined to it */
    int room;              /* for indentation and those names */
    bool chains;           /* the tree is too deep for each call to have its own indentation */
    struct tree_line *lines;
    int *taken; /* for each function, the most room that goes to what is around its name */
};

void layout_build(struct table_layout *layout, const struct table *table);
void layout_free(struct table_layout *layout);
/* The blanks after the column at this place in `shown`, if it is aligned to the right; else 0. */
int layout_gap(const struct table *table, const uint32_t *id);
/* Writes a tree's indentation, and returns its width. `out` may be NULL. */
int layout_indent(const struct table_layout *layout, const struct table_row *row,
                  struct buffer *out);
/* The room for one of the names of a row. */
int layout_name_room(const struct table_layout *layout, const struct table_row *row,
                     uint32_t column, const struct table_cell *cell);
