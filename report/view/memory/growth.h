/* The places in the code whose memory grows steadily. That tells them from a table that is built
 * once, and from a buffer that is soon freed. */
#pragma once

#include "report/query/selection.h"

/* A place is the line, or else the address, at which the stacks of some cells end. */
struct growth {
    uint32_t cell;     /* the one of those that holds most at the end */
    uint64_t held;     /* at the end */
    uint64_t grown;    /* how much more that is than at first */
    uint64_t duration; /* in ns: the life of its processes, within the chosen time */
    uint64_t freed;    /* in that time; of pages, a lower bound */
};

typedef VEC(struct growth) growth_vec;

/* The largest growth comes first. It is that of the run which ends with most. The selection should
 * show all the events of the track, as what has no cell is not counted. */
growth_vec growth_find(const struct selection *selection, enum memory_track track);
/* The same, as if the run had ended at its peak. Python and others free all as they exit. */
growth_vec growth_find_to_peak(const struct selection *selection, enum memory_track track);

static inline uint64_t growth_per_second(const struct growth *growth)
{
    return (uint64_t)MIN(1e9 * (double)growth->grown / (double)growth->duration, 1e18);
}
