/* The terminal's side of the live screen. */
#pragma once

#include "report/live/board.h"

#include <stdio.h>

struct terminal {
    FILE *tty;
    void *screen; /* ncurses's */
};

/* Takes over /dev/tty, until terminal_close puts it back as it was. */
MUST_CHECK bool terminal_open(struct terminal *terminal, bool colour, struct error *error);
void terminal_close(struct terminal *terminal);

/* With `repaint`, it also covers whatever another program has written on the terminal. */
void screen_draw(struct board *board, bool repaint);
/* Applies the keys that have been pressed, and returns whether there were any. A resize is one. */
bool screen_read_keys(struct board *board);

/* Colour pairs. */
enum {
    PAIR_WARNING = 1,
    PAIR_HOT,
};
