/* The terminal: taking it over, reading keys, drawing text, and giving it back. */
#pragma once

#include "libsample/base/alloc.h"

/* Other keys are their bytes. */
enum key {
    PRESSED_NOTHING = -1,
    PRESSED_TAB = '\t',
    PRESSED_ENTER = '\n',
    PRESSED_ESCAPE = 27,
    PRESSED_BACKSPACE = 127,
    PRESSED_UP = 0x100,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_OTHER, /* a resize too */
};

/* Nothing is told by style alone, since a terminal may have none. */
enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_REVERSE,
    STYLE_WARNING,
    STYLE_HOT,
    STYLE_WARM,
    /* These are coloured backgrounds. */
    STYLE_MATCH,
    STYLE_USER,
    STYLE_INLINED,
    STYLE_KERNEL,
    STYLE_JIT,
    STYLE_UNKNOWN,
    STYLES
};

/* Where the next text goes. It is cut at the right edge of the terminal. */
struct pen {
    int y, x;
    enum style style;
};

/* Takes /dev/tty over until terminal_close. It is also given back if a signal ends or stops us. */
MUST_CHECK bool terminal_open(bool colour, struct error *error);
void terminal_close(void);

int terminal_width(void);
int terminal_height(void);
/* Waits for a key, or for input on `fd` unless that is -1. False if the terminal has gone. */
bool terminal_wait(int fd, int timeout_ms);
/* An enum key, without waiting. */
int terminal_key(void);

void terminal_erase(void);
/* Shows what was drawn. `repaint` also covers what other programs have written meanwhile. */
void terminal_flush(bool repaint);

/* The text may be untrusted. Each of these moves the pen past what it wrote. */
void pen_print(struct pen *pen, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fills exactly `width` columns, and marks a text that had to be cut. */
void pen_field(struct pen *pen, int width, const char *text);
/* As pen_field, for the name of a function, which is shortened to fit. */
void pen_name(struct pen *pen, int width, const char *name);
/* Fills a row with blanks, and returns a pen at its start. */
struct pen pen_at_row(int y, enum style style);

static inline int pen_room(const struct pen *pen)
{
    return terminal_width() - pen->x;
}

/* The columns that pen_print would take. */
int terminal_columns(const char *text);
