/* How much: a number of samples, and the weight that they stand for. */
#pragma once

#include <stdint.h>

struct amount {
    uint64_t samples, weight;
};

/* Sums stop at the largest number rather than wrap. */
static inline uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void amount_add(struct amount *to, struct amount more)
{
    to->samples = sum_of(to->samples, more.samples);
    to->weight = sum_of(to->weight, more.weight);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Percentages go by weight. */
static inline double amount_percent(struct amount part, struct amount whole)
{
    return percent_of(part.weight, whole.weight);
}
