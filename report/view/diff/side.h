/* One side of a diff: each row's weight in each run, and how much of it is down to chance. */
#pragma once

#include "report/query/selection.h"
#include "report/view/diff/statistics.h"

#define ALPHA 0.05
/* A significant row moves this much of the old total, unless the gate asks for less. */
#define LEAST_SHARE 0.01

struct run_weight {
    uint32_t run; /* its place in the side's `runs` */
    double weight;
};

struct side_row {
    VEC(struct run_weight) in_runs; /* only those in which it has weight */
    double weight, variance;        /* of all runs together */
};

struct diff_side {
    const struct selection *selection;
    uint32_t event;
    VEC(uint32_t) runs;        /* those that count, in the order of time */
    VEC(struct side_row) rows; /* the total is the last */
    double sample_weight;      /* of a typical sample; 0 if the event is all exact */
    double *weights;           /* room for one row's measure */
};

/* Finds the runs that recorded the event: those of `host`, if it is not NULL and has any. */
void side_open(struct diff_side *side, const struct selection *selection, uint32_t event,
               const char *host);
/* Sums up the rows. `row_of` gives each function's. Without `repeated` runs on both sides, nothing
 * shows how exact weights vary, so they are taken as chance too. */
void side_read(struct diff_side *side, const uint32_t *row_of, size_t rows, bool inclusive,
               bool repeated);
struct run_order sides_order(const struct diff_side *old, const struct diff_side *new);
/* It holds until the side's next one. */
struct measure side_measure(const struct diff_side *side, size_t row, bool in_turns);
void side_free(struct diff_side *side);
