/* What is printed: the counts of one interval, of one run, or of several runs together. */
#pragma once

#include "events/open/plan.h"
#include "libsample/base/intern.h"
#include "record/count/options.h"
#include "record/count/table.h"

struct count_cell {
    struct count_stats stats;
    const char *ratio_unit; /* CPUs used, instructions per cycle...; NULL if there is no ratio */
    double ratio;
};

struct count_row {
    const struct count_part *part; /* NULL for the totals */
    struct count_cell *cells;      /* one for each event */
};

struct count_report {
    const struct count_options *options;
    const struct event_plan *plan;
    const struct interner *warnings;
    size_t runs;
    uint64_t time; /* of an interval's end, since the start of its run; else 0 */
    struct count_stats elapsed;
    VEC(struct count_row) rows; /* the totals, then CPUs with -c, then threads with -t */
};

/* Fills in all but the options, plan, warnings and time. Rows point into the first table. */
void count_report_fill(struct count_report *report, struct count_table *runs, size_t count);
void count_report_free(struct count_report *report);
/* Works out the ratios of one row, whose counts are filled in. */
void ratios_fill(const struct count_report *report, struct count_cell *cells);
/* `first`: nothing has been printed yet. */
void count_report_print(FILE *out, const struct count_report *report, bool first);
