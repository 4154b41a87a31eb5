/* Rows with a cursor, which scroll. The cursor stays on its row when the rows are made anew. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"
#include "report/tui/terminal.h"

/* Rows of the terminal, from `y` up to but without `end`. */
struct area {
    int y, end;
};

struct keyed_row {
    uint64_t key;  /* the same for the same thing, whenever the rows are made */
    uint32_t item; /* whatever its screen numbers things by */
};

/* All zeros is empty. */
struct list {
    VEC(struct keyed_row) rows;
    size_t cursor, height;
    size_t top, end; /* the first row in sight, and the one after the last */
    bool pinned;     /* the cursor follows `pinned_key`; otherwise it stays on the first row */
    uint64_t pinned_key;
    bool centre; /* the next drawing scrolls the cursor to the middle */
};

/* Puts the cursor back, once the rows have been made anew. */
void list_restore(struct list *list);
/* Pins the cursor to a row, if there is such a row. */
void list_go(struct list *list, size_t row);
/* Pins the cursor to the row with this key, which may be still to come. */
void list_go_to_key(struct list *list, uint64_t key);
/* How many rows down the key moves a cursor; 0 if it is not such a key. */
long list_step(const struct list *list, int key);
/* Returns whether the key is one of those that move a cursor. */
bool list_press(struct list *list, int key);
/* The item under the cursor, or NO_ID. */
uint32_t list_item(const struct list *list);

/* Scrolls the cursor into the area, sets `top` and `end`, and returns `top`. */
size_t list_fit(struct list *list, struct area area);
/* Starts to draw a row, with the cursor's mark if it is there and the list has the focus. */
struct pen list_pen(const struct list *list, struct area area, size_t row, bool focused);
