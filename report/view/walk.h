/* Walks a profile's stacks depth first, once for each group and event that has samples. It takes
 * time in proportion to the stacks that they reach, however deep, and does not recurse. */
#pragma once

#include "report/view/groups.h"

/* Embed one, and find yourself again with CONTAINER_OF. */
struct visitor {
    /* `caller` is what `enter` returned for the frame before, or NO_ID at the outermost. */
    uint32_t (*enter)(struct visitor *visitor, uint32_t caller, uint32_t frame);
    /* `self` is the samples of this very stack, and `total` includes the stacks that extend it. */
    void (*leave)(struct visitor *visitor, uint32_t entered, struct amount self,
                  struct amount total);
    uint32_t group, event; /* set by the walk */
};

void walk_stacks(const struct selection *selection, const struct groups *groups,
                 struct visitor *visitor);

/* Sums for rows that frames fall into, such as functions or lines. A row that is on a stack several
 * times, by recursion, gets the stack's samples in its total once. Embed one, and set the
 * functions. */
struct totaller {
    /* Rows are numbered densely. `visitor` has the group and the event. */
    uint32_t (*row_of)(struct totaller *totaller, uint32_t frame);
    void (*add)(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                struct amount total);
    struct visitor visitor;
    VEC(uint32_t) open;   /* for each row, how often it is on the stack being walked */
    VEC(uint32_t) frames; /* that stack */
};

void walk_totals(const struct selection *selection, const struct groups *groups,
                 struct totaller *totaller);
