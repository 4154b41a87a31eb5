/* Address ranges that may nest, each with a number. All zeros is empty. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

struct span {
    uint64_t start, end;
    uint32_t value;
    uint32_t outer; /* the nearest earlier span that ends later, or NO_ID */
};

struct spans {
    struct span *at;
    size_t len, cap;
    bool sorted;
};

void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value);
/* Of the spans that hold the address, the one that starts last, and of those the one with the
 * highest value. NULL if there is none. The first search after an addition sorts. */
const struct span *spans_find(struct spans *spans, uint64_t address);
