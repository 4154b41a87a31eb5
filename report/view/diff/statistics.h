/* Confidence intervals for the change between two sets of runs. docs/diff.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One row's weight over the runs of one side. */
struct measure {
    size_t runs;
    double mean;
    /* Of log(1 + weight / unit), between runs. They are unused if either side has one run. */
    double log_mean, log_variance;
    double unit;          /* a small weight, the same on both sides, that keeps log(0) away */
    double sample_weight; /* what one sample adds */
};

struct change_bounds {
    double low, high; /* of the new mean less the old */
    double margin;    /* the least growth that would be significant */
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
struct change_bounds confidence_bounds(struct confidence *confidence, const struct measure *old,
                                       const struct measure *new);
/* How many runs a side would, four times in five, rule out growth by this fraction when there is
 * none; RUNS_MAX if it takes that many or more. */
size_t confidence_runs_needed(struct confidence *confidence, const struct measure *old,
                              const struct measure *new, double fraction);
