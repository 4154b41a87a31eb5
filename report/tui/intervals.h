/* Each sample and wait with its time, for the timeline and for choosing a stretch of time. */
#pragma once

#include "report/model/loader.h"

enum {
    MOST_INTERVALS = 4 << 20 /* past this many, the older half is dropped */
};

/* A loaded_sample, packed. A wait lasts from `time` for `weight` ns. */
struct timed_row {
    uint64_t time, weight;
    uint32_t sum;
    uint32_t thread : 30, is_wait : 1, continued : 1;
    uint32_t waker, waker_stack;
};

/* All zeros is empty. */
struct intervals {
    VEC(struct timed_row) all; /* in the order that they were read */
    uint64_t dropped;
};

void intervals_add(struct intervals *intervals, const struct loaded_sample *sample);
/* Gives the part of a row from `from` up to but without `to`, and returns whether there is one. */
bool interval_clip(const struct timed_row *row, uint64_t from, uint64_t to,
                   struct loaded_sample *part);

/* The cell that a row was added to, or NULL if the filters reject it. */
static inline const struct profile_cell *interval_cell(const struct timed_row *row,
                                                       const struct selection *selection)
{
    uint32_t cell = selection->cell_of.at[row->sum];
    return cell == NO_ID ? NULL : &selection->cells.at[cell];
}
