#include "report/tui/screens/axis.h"

#include "libsample/base/clock.h"
#include "report/tui/terminal.h"

enum {
    LEAST_COLUMN_NS = 1000, /* a recording keeps no finer times */
    LARGE_STEP = 10,        /* columns */
};

int axis_margin(void)
{
    return terminal_width() < 60 ? terminal_width() / 4 : terminal_width() < 140 ? 16 : 24;
}

void axis_fit(struct time_axis *axis, struct time_range recorded)
{
    struct time_window *window = &axis->window;
    uint64_t all = recorded.to - recorded.from;
    window->columns = terminal_width() - axis_margin();
    window->length = MAX(window->length, (uint64_t)window->columns * LEAST_COLUMN_NS);
    axis->zoomed &= window->length < all;
    window->length = axis->zoomed ? window->length : all;
    window->from = MAX(MIN(window->from, recorded.to - window->length), recorded.from);
    axis->cursor = MAX(axis->cursor, window->from);
    if (axis->cursor - window->from >= window->length)
        axis->cursor = window->from + window->length - 1;
}

bool axis_fits(const struct time_axis *axis)
{
    return axis->window.columns == terminal_width() - axis_margin();
}

int axis_column(const struct time_axis *axis)
{
    int column = 0;
    while (column + 1 < axis->window.columns &&
           window_time(&axis->window, column + 1) <= axis->cursor)
        column++;
    return column;
}

struct short_text axis_time_text(const struct time_axis *axis, uint64_t time)
{
    const struct time_window *window = &axis->window;
    int decimals = 0;
    for (uint64_t unit = NS_PER_S;
         decimals < 6 && unit > window->length / (uint64_t)window->columns; unit /= 10)
        decimals++;
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%.*f s", decimals, (double)time / NS_PER_S);
    return text;
}

void axis_draw(const struct time_axis *axis, int y)
{
    const struct time_window *window = &axis->window;
    struct pen pen = pen_at_row(y, STYLE_REVERSE);
    pen_print(&pen, " %s wide", text_duration(window->length).text);
    pen.x = axis_margin();
    pen_print(&pen, "%s", axis_time_text(axis, window->from).text);
    struct short_text end = axis_time_text(axis, window->from + window->length);
    pen_print(&pen, "%*s", pen_room(&pen), end.text);
    pen_print(&(struct pen){y + 1, axis_margin() + axis_column(axis), STYLE_BOLD}, "v");
}

/* At the edge of the window, the window moves. */
bool axis_move(struct time_axis *axis, int key)
{
    if (key != PRESSED_LEFT && key != PRESSED_RIGHT && key != '<' && key != '>')
        return false;
    struct time_window *window = &axis->window;
    int column = axis_column(axis) +
                 (key == PRESSED_LEFT || key == '<' ? -1 : 1) * (key < PRESSED_UP ? LARGE_STEP : 1);
    int beyond = column < 0 ? column : column >= window->columns ? column - window->columns + 1 : 0;
    uint64_t shift = window_time(window, abs(beyond)) - window->from;
    window->from = beyond > 0             ? sum_of(window->from, shift)
                   : window->from > shift ? window->from - shift
                                          : 0;
    column -= beyond;
    axis->cursor = window_time(window, column) + window->length / (uint64_t)window->columns / 2;
    return true;
}

bool axis_zoom(struct time_axis *axis, int key)
{
    if (key != '+' && key != '=' && key != '-')
        return false;
    struct time_window *window = &axis->window;
    bool in = key != '-';
    uint64_t before = axis->cursor - window->from;
    if (in && window->length / 2 < (uint64_t)window->columns * LEAST_COLUMN_NS)
        return true;
    window->length = in ? window->length / 2 : sum_of(window->length, window->length);
    before = in ? before / 2 : sum_of(before, before);
    window->from = axis->cursor > before ? axis->cursor - before : 0;
    axis->zoomed = true;
    return true;
}
