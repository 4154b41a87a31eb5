/* Walks a profile's stacks depth first, once for each group and event that has samples. It takes
 * time in proportion to the stacks that they reach, however deep, and does not recurse. */
#pragma once

#include "report/view/groups.h"

/* Sums for rows that frames fall into, such as functions or lines. Embed one, set the functions,
 * and find yourself again with CONTAINER_OF. */
struct totaller {
    /* Rows are numbered densely. */
    uint32_t (*row_of)(struct totaller *totaller, uint32_t frame);
    /* `self` is the samples of this very stack, and `total` includes the stacks that extend it.
     * Where recursion has a row on a stack several times, only the outermost has a total. */
    void (*add)(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                struct amount total);
    uint32_t group, event; /* that are being walked */
    VEC(uint32_t) frames;  /* the callers of the frame that either function is given */
};

void walk_totals(const struct selection *selection, const struct groups *groups,
                 struct totaller *totaller);
