/* Lays out a static flame graph. */
#pragma once

#include "report/out/page/flame.h"

/* Weights are per run in a diff. `from` and `width` are fractions of the graph's width. */
struct box {
    uint32_t symbol, depth;
    double from, width;
    double weight, old_weight;
};

struct box_graph {
    VEC(struct box) boxes; /* the root's comes first, even if it is empty */
    size_t rows;
};

/* Builds the flame, and lays out the frames of `event` that are at least `narrowest` wide. A diff
 * has a second graph, with the old profile's widths. */
void boxes_lay_out(struct box_graph graphs[2], struct flame *flame, const struct report *report,
                   uint32_t event, double narrowest);
