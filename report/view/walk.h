/* Walks a profile's stacks depth first, once for each group and event that has samples. It takes
 * time in proportion to the stacks that they reach, however deep, and does not recurse. */
#pragma once

#include "report/view/groups.h"

/* Embed one, and find yourself again with CONTAINER_OF. */
struct visitor {
    /* `caller` is what `enter` returned for the frame before, or NO_ID at the outermost. */
    uint32_t (*enter)(struct visitor *visitor, uint32_t caller, uint32_t function);
    /* `self` is the samples of this very stack, and `total` includes the stacks that extend it. */
    void (*leave)(struct visitor *visitor, uint32_t entered, struct amount self,
                  struct amount total);
    uint32_t group, event; /* set by the walk */
};

void walk_stacks(const struct profile *profile, const struct groups *groups,
                 struct visitor *visitor);
