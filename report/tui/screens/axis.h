/* The axis of time that the timeline and the curve of memory have: a window, and a cursor in it. */
#pragma once

#include "libsample/base/text.h"
#include "report/tui/screens/chart.h"

/* All zeros is the whole recording, once it is fitted. */
struct time_axis {
    struct time_window window;
    bool zoomed;     /* otherwise the window is all of the recording, as it grows */
    uint64_t cursor; /* a time */
};

/* The columns to the left of the window. */
int axis_margin(void);
/* Keeps the window within these times and the terminal, and the cursor within the window. */
void axis_fit(struct time_axis *axis, struct time_range recorded);
/* Whether the terminal is as wide as when it was fitted. */
bool axis_fits(const struct time_axis *axis);
/* The cursor's. */
int axis_column(const struct time_axis *axis);
/* With enough decimals to tell one column from the next. */
struct short_text axis_time_text(const struct time_axis *axis, uint64_t time);
/* It takes this row and the next. */
void axis_draw(const struct time_axis *axis, int y);
/* Each returns whether the key is one of its own. The axis must then be fitted again. */
bool axis_move(struct time_axis *axis, int key);
bool axis_zoom(struct time_axis *axis, int key);
