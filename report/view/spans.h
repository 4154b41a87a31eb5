/* How long the spans of each name took. */
#pragma once

#include "report/view/groups.h"

/* In ns. A percentile is the shortest length that at least that share does not exceed. */
struct durations {
    uint64_t count, total, median, p99, longest;
};

struct span_row {
    uint32_t group;
    const char *name;
    struct durations durations; /* of the spans that finished */
    uint64_t unfinished;
    bool has_waits; /* waits were recorded for all of them */
    uint64_t waited;
};

struct span_table {
    struct groups groups;
    VEC(struct span_row) rows; /* the largest total first */
};

/* Needs KEEP_SPANS. Warns if there are none. */
void span_table_build(struct span_table *table, struct selection *selection);
void span_table_free(struct span_table *table);

/* Where a percentile is among `count` sorted values, counting from 1. */
static inline uint64_t percentile_rank(uint64_t count, unsigned percent)
{
    return (count * percent + 99) / 100;
}
