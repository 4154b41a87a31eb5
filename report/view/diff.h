/* Two profiles compared by absolute weight per run. docs/diff.md gives the method. */
#pragma once

#include "libsample/base/intern.h"
#include "report/model/profile.h"
#include "report/model/request.h"

struct diff_row {
    const char *symbol, *image; /* "" in the total */
    double old, new;            /* mean weight per run */
    double change, low, high;   /* new - old, and its confidence interval */
    bool significant;
};

struct diff {
    uint32_t old_event, new_event; /* the event compared, as each profile numbers it */
    size_t old_runs, new_runs;
    bool between_runs; /* intervals come from run-to-run variation, not sampling noise alone */
    struct diff_row total;
    VEC(struct diff_row) rows; /* by --sort; then significant ones first, and by size of change */
    /* Each function's row, or NO_ID: for matching the functions of the two profiles. */
    uint32_t *row_of_old, *row_of_new;
    struct interner names;
};

/* Both profiles need KEEP_RUN. Compares the first event; fails if the old profile lacks it. */
MUST_CHECK bool diff_build(struct diff *diff, const struct profile *old, const struct profile *new,
                           const struct request *request, struct error *error);
void diff_free(struct diff *diff);
/* Whether the row is significant, or reaches `threshold` percent of either total. */
bool diff_row_shown(const struct diff *diff, const struct diff_row *row, double threshold);
