/* Samples by the data that they touched: a variable, the heap, a stack or a mapped file. */
#pragma once

#include "report/query/selection.h"

struct access_row {
    const char *name;
    uint32_t image;          /* that holds the variable, or NO_ID */
    uint32_t function;       /* that touched it; NO_ID unless rows are by function */
    struct amount *amounts;  /* for each event */
    uint64_t weight;         /* of the main event */
    uint64_t latency, timed; /* the sum of the latencies in cycles, and how many samples had one */
    uint64_t levels[LEVEL_KINDS]; /* samples, by enum memory_level */
};

struct access_table {
    VEC(struct access_row) rows; /* the costliest first */
    bool has_latency, has_levels;
};

/* Needs KEEP_DATA. Rows that reach `threshold` percent in no event are left out. Warns if no
 * event has data addresses. */
void access_table_build(struct access_table *table, struct selection *selection, bool by_function,
                        double threshold);
void access_table_free(struct access_table *table);
/* "L1", "RAM" and so on. */
const char *memory_level_name(enum memory_level level);
