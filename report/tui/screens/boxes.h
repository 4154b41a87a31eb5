/* Boxes in rows, with a cursor: the drawing of a flame graph. */
#pragma once

#include "report/tui/screen.h"

struct text_box {
    uint32_t item;
    int level;
    int x, width; /* in columns */
};

/* Those of one level are in order from left to right. */
typedef VEC(struct text_box) text_box_vec;

/* The box beside one in its level, to the right if `step` is 1 and to the left if -1; or NULL. */
const struct text_box *box_beside(const text_box_vec *boxes, const struct text_box *box, int step);
/* The colour of a function's kind of code. The function may be NO_ID. */
enum style box_style(const struct browser *browser, uint32_t function);
/* Draws [name], and the selected box as >name<. */
void box_draw(const struct text_box *box, int y, enum style style, bool selected, const char *name);
