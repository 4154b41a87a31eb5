#include "libsample/elf/ranges.h"

#include <sys/param.h>

enum {
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
    NESTING_MAX = 1000,
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint32_t tag)
{
    size = MIN(size, MIN(UINT32_MAX, UINT64_MAX - start));
    vec_push(ranges, (struct range){start, (uint32_t)size, tag});
    if (ranges->outer) {
        free(ranges->outer);
        ranges->outer = NULL;
    }
}

void ranges_reverse(struct ranges *ranges)
{
    for (size_t i = 0; i < ranges->len / 2; i++) {
        struct range *other = &ranges->at[ranges->len - 1 - i];
        struct range kept = *other;
        *other = ranges->at[i];
        ranges->at[i] = kept;
    }
}

static void sort_by_digit(const struct range *from, struct range *to, size_t len, unsigned shift)
{
    uint32_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < len; i++)
        next[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < len; i++)
        to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: qsort would be most of what a short recording of a large program costs. */
static void sort(struct ranges *ranges)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < ranges->len; i++) {
        differing |= ranges->at[i].start ^ ranges->at[0].start;
        sorted &= ranges->at[i - 1].start <= ranges->at[i].start;
    }
    if (sorted)
        return;
    struct range *spare = must_reallocarray(NULL, ranges->len, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        sort_by_digit(ranges->at, spare, ranges->len, shift);
        struct range *before = ranges->at;
        ranges->at = spare;
        spare = before;
    }
    ranges->cap = ranges->len;
    free(spare);
}

static void link_outer(struct ranges *ranges)
{
    for (uint32_t i = 0; i < ranges->len; i++) {
        uint32_t outer = i - 1;
        while (outer != NO_ID && range_end(&ranges->at[outer]) <= range_end(&ranges->at[i]))
            outer = ranges->outer[outer];
        ranges->outer[i] = outer;
    }
}

static size_t slice_of(const struct ranges *ranges, uint64_t address)
{
    return MIN((address - ranges->at[0].start) >> ranges->slice_bits, ranges->slices - 1);
}

static void find_slices(struct ranges *ranges)
{
    uint64_t spread = ranges->at[ranges->len - 1].start - ranges->at[0].start;
    ranges->slice_bits = 0;
    while (spread >> ranges->slice_bits >= ranges->slices)
        ranges->slice_bits++;
    for (size_t i = 0; i < ranges->len; i++)
        ranges->slice_starts[slice_of(ranges, ranges->at[i].start) + 1]++;
    for (size_t slice = 0; slice < ranges->slices; slice++)
        ranges->slice_starts[slice + 1] += ranges->slice_starts[slice];
}

size_t ranges_above(struct ranges *ranges, uint64_t address)
{
    if (!ranges->len)
        return 0;
    if (!ranges->outer) {
        ranges->slices = ranges->len / 2 + 2;
        ranges->outer = must_calloc(ranges->len + ranges->slices + 1, sizeof *ranges->outer);
        ranges->slice_starts = ranges->outer + ranges->len;
        sort(ranges);
        link_outer(ranges);
        find_slices(ranges);
    }
    if (address < ranges->at[0].start)
        return 0;
    const uint32_t *slice = &ranges->slice_starts[slice_of(ranges, address)];
    /* Free of branches on the address, half of which would be mispredicted. */
    size_t low = slice[0];
    for (size_t left = slice[1] - low; left; left /= 2)
        low += -(size_t)(ranges->at[low + left / 2].start <= address) & (left - left / 2);
    return low;
}

struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    uint32_t i = (uint32_t)ranges_above(ranges, address) - 1;
    for (int depth = 0; i != NO_ID && depth < NESTING_MAX; depth++, i = ranges->outer[i])
        if (address < range_end(&ranges->at[i]))
            return &ranges->at[i];
    return NULL;
}

void ranges_free(struct ranges *ranges)
{
    vec_free(ranges);
    free(ranges->outer);
    ranges->outer = NULL;
}
