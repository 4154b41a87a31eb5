/* Lays out a static flame graph. */
#pragma once

#include "report/page/flame.h"

/* Weights are per run in a diff. A box spans `weight`, from `from`. */
struct box {
    uint32_t symbol, depth;
    double from, weight, old_weight;
};

typedef VEC(struct box) box_vec;

/* The root's box, and then those of `event` that are at least the fraction `narrowest` of it. */
void boxes_lay_out(box_vec *boxes, const struct flame *flame, const struct picture *picture,
                   uint32_t event, double narrowest);
