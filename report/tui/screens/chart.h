/* A stretch of time laid over the columns of the terminal, and a thread's stacks along it. */
#pragma once

#include "report/query/lanes.h"

struct time_window {
    uint64_t from, length; /* ns */
    int columns;
};

/* Where a column starts. */
static inline uint64_t window_time(const struct time_window *window, int column)
{
    return sum_of(window->from, (uint64_t)((unsigned __int128)window->length * (unsigned)column /
                                           (unsigned)window->columns));
}

/* A flame chart. All zeros is empty. */
struct flame_chart {
    VEC(uint32_t) functions; /* level * columns + column; NO_ID where there is none */
    size_t levels;
};

/* Where a column holds several stacks, it shows the heaviest function at each level, for as long as
 * that outweighs what ends above it. */
void chart_build(struct flame_chart *chart, const struct selection *selection,
                 const time_segment_vec *states, const struct time_window *window);
