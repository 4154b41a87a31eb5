/* Lays out a static flame graph. */
#pragma once

#include "report/out/page/flame.h"

/* Weights are per run in a diff. `from` and `width` are fractions of the graph's width. */
struct box {
    uint32_t symbol; /* NO_ID for the frames that are left out under one box */
    uint32_t depth;
    double from, width;
    double weight, old_weight;
};

struct box_graph {
    VEC(struct box) boxes; /* the root's comes first, even if it is empty */
    size_t rows;
};

struct box_layout {
    struct flame flame;
    struct box_graph graphs[2]; /* a diff has the new profile's, and then the old one's */
    VEC(bool) repeats;          /* by symbol: its recursion is drawn once. Empty if none is. */
    uint64_t idle;              /* the weight of the threads that only idled, which is not drawn */
};

/* Lays out the frames of `event` that are at least `narrowest` wide, within a limit on boxes. */
void boxes_lay_out(struct box_layout *layout, const struct report *report, uint32_t event,
                   double narrowest);
void boxes_free(struct box_layout *layout);
