/* --tree: the call tree as rows in reading order, with small branches pruned. */
#pragma once

#include "report/view/table.h"

struct outline_row {
    /* `amounts` is self, followed by total. `function` is NO_ID in a row that sums pruned branches;
     * their samples count as its own, so that self adds up to the whole. */
    struct row row;
    uint32_t depth;
    uint32_t pruned; /* how many branches it sums */
};

struct outline {
    struct groups groups;
    VEC(struct outline_row) rows;
    VEC(struct amount) amounts;
    double threshold; /* percent */
};

void outline_build(struct outline *outline, const struct profile *profile,
                   const struct request *request);
void outline_free(struct outline *outline);
