/* Confidence intervals for the change between two sets of runs. docs/diff.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One row's weight over the runs of one side. */
struct measure {
    size_t runs;
    const double *weights; /* for each run, in the order of time */
    double mean;
    double chance; /* the variance that sampling gives `mean` */
};

/* How the runs of the two sides lie in time. */
struct run_order {
    bool in_turns; /* each run of one side was next to the same run of the other */
    /* How much later the new runs came on average, in steps from one run of a side to its next; 0
     * if that is not known. */
    double lag;
};

struct comparison {
    struct measure old, new;
    struct run_order order;
    double drift;  /* the machine's: the comparison_slope of the total */
    double unit;   /* the weight of a sample */
    double slight; /* a weight that a run may have or lack by chance */
};

struct change_bounds {
    double low, high; /* of the new mean less the old */
    double margin;    /* the least growth that would be significant */
    bool drifts;      /* the sides ran apart, and their drift outweighs their noise */
};

enum {
    FREEDOM_MAX = 200, /* more degrees of freedom are treated as this many */
    RUNS_MAX = 1000
};

/* Critical values at one error rate, worked out when first needed. */
struct confidence {
    double alpha;
    double critical[FREEDOM_MAX + 1];
};

/* The t that Student's distribution exceeds, on either side, with probability `alpha`. */
double student_critical(double alpha, unsigned freedom);
/* The fraction by which the weight grows from one run of a side to its next. */
double comparison_slope(const struct comparison *sides);
struct change_bounds confidence_bounds(struct confidence *confidence,
                                       const struct comparison *sides);
/* How many runs a side would, four times in five, rule out growth by this fraction when there is
 * none; RUNS_MAX if it takes that many or more. */
size_t confidence_runs_needed(struct confidence *confidence, const struct comparison *sides,
                              double fraction);
