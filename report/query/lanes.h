/* What each thread did when: its samples, waits and spans as segments of time. */
#pragma once

#include "report/query/selection.h"

enum {
    LANE_RUNNING = WAIT_KINDS, /* a state, as are the kinds of wait */
    LANE_STATES,
    MOST_SPAN_DEPTH = 8,
};

struct time_segment {
    uint64_t from, to;
    uint32_t item; /* a span; or a stack, which is NO_ID where a thread ran and was not sampled */
    uint32_t state;
};

/* In order of time, and none overlaps another. */
typedef VEC(struct time_segment) time_segment_vec;

struct thread_lane {
    uint32_t thread;
    uint64_t running;
    time_segment_vec states;
    time_segment_vec spans[MOST_SPAN_DEPTH]; /* by how deeply they are nested */
};

/* All zeros is empty. It holds until the loader's profile changes. */
struct lanes {
    struct selection selection;  /* which the segments' stacks are of */
    VEC(struct thread_lane) all; /* those that ran longest first */
    uint64_t from, to;           /* `to` is 0 until they are built */
    bool has_waits;
};

/* They show wall time if the profile has it, and else the query's event. The profile needs
 * KEEP_THREAD and KEEP_TIMED. */
void lanes_build(struct lanes *lanes, const struct profile *profile, struct query query);
void lanes_free(struct lanes *lanes);

/* Adds up the ns in each state between two times, and returns the segment that has most of them, or
 * NULL if there is none. `states` may be NULL. */
const struct time_segment *segments_sum(const time_segment_vec *segments, uint64_t from,
                                        uint64_t to, uint64_t states[LANE_STATES]);
