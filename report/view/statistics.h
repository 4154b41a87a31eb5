/* Confidence intervals for the difference of two means. docs/diff.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One row's weight over the runs of one side. */
struct measure {
    size_t runs;
    double mean;
    double variance;      /* between runs; unused if either side has one run */
    double sample_weight; /* what one sample adds */
};

enum {
    FREEDOM_MAX = 200 /* more degrees of freedom are treated as this many */
};

/* Critical values at one error rate, worked out when first needed. */
struct confidence {
    double alpha;
    double critical[FREEDOM_MAX + 1];
};

/* The t that Student's distribution exceeds, on either side, with probability `alpha`. */
double student_critical(double alpha, unsigned freedom);
/* Half the width of the interval around new->mean - old->mean. */
double confidence_margin(struct confidence *confidence, const struct measure *old,
                         const struct measure *new);
