/* Address ranges, which may nest or coincide, for look-up by address. All zeros is empty. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

struct range {
    uint64_t start;
    uint32_t size;
    uint32_t tag; /* the owner's */
};

struct ranges {
    struct range *at;
    size_t len, cap;
    uint32_t *outer; /* for each, the nearest one before it that ends later; NULL if unsorted */
    /* The addresses from the first start on are cut into slices of 2^slice_bits. For each and one
     * more, this is the first range that starts in it or later. It is part of `outer`'s block. */
    uint32_t *slice_starts;
    size_t slices;
    unsigned slice_bits;
};

/* Sizes past 32 bits are cut. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint32_t tag);
/* Before any look-up: of ranges with one start, the first added is then found, not the last. */
void ranges_reverse(struct ranges *ranges);
/* The first look-up after an addition sorts by start, in linear time, keeping the order of equals.
 * This one gives the position of the first range that starts above the address. */
size_t ranges_above(struct ranges *ranges, uint64_t address);
/* The last range that holds the address, which is the innermost; or NULL. */
struct range *ranges_find(struct ranges *ranges, uint64_t address);
void ranges_free(struct ranges *ranges);

static inline uint64_t range_end(const struct range *range)
{
    return range->start + range->size;
}
