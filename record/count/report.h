/* What is printed: the counts of one interval, of one run, or of several runs together. */
#pragma once

#include "events/plan.h"
#include "record/count/table.h"
#include "record/options.h"

struct sheet_cell {
    struct figure figure;
    const char *ratio_unit; /* CPUs used, instructions per cycle...; NULL if there is no ratio */
    double ratio;
};

struct sheet_row {
    const struct count_part *part; /* NULL for the totals */
    struct sheet_cell *cells;      /* one for each event */
};

struct sheet {
    const struct options *options;
    const struct event_plan *plan;
    const string_vec *warnings;
    size_t runs;
    uint64_t time; /* of an interval's end, since the start of its run; else 0 */
    struct figure elapsed;
    VEC(struct sheet_row) rows; /* the totals, then CPUs with -c, then threads with -t */
};

/* Fills in all but the options, plan, warnings and time. Rows point into the first table. */
void sheet_fill(struct sheet *sheet, struct count_table *runs, size_t count);
void sheet_free(struct sheet *sheet);
/* `first`: nothing has been printed yet. */
void sheet_print(FILE *out, const struct sheet *sheet, bool first);
