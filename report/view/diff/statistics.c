#include "report/view/diff/statistics.h"

#include <math.h>

#define FOUR_IN_FIVE                                                                               \
    0.84                /* a normal variable stays under this many deviations four times in five */
#define MARGIN_MAX 14.0 /* a factor of a million: anything wider says no more */

/* P(|T| < t), where t = sqrt(freedom) tan(angle): a finite series for whole degrees of freedom. */
static double student_within(double angle, unsigned freedom)
{
    double cosine = cos(angle);
    bool odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (unsigned power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical(double alpha, unsigned freedom)
{
    double low = 0, high = M_PI_2;
    for (int step = 0; step < 60; step++) {
        double middle = (low + high) / 2;
        if (student_within(middle, freedom) < 1 - alpha)
            low = middle;
        else
            high = middle;
    }
    return sqrt(freedom) * tan(high);
}

static double critical(struct confidence *confidence, double freedom)
{
    unsigned whole = (unsigned)lround(fmax(1, fmin(freedom, FREEDOM_MAX)));
    if (confidence->critical[whole] == 0)
        confidence->critical[whole] = student_critical(confidence->alpha, whole);
    return confidence->critical[whole];
}

/* Counts of samples are Poisson. One more is assumed, so that a count of 0 is not taken as sure. */
static double sampling_variance(const struct measure *side)
{
    double runs = (double)side->runs;
    return (side->mean + side->sample_weight / runs) * side->sample_weight / runs;
}

/* Welch's degrees of freedom, for means whose variances are `a` and `b`. */
static double freedom_of(double a, size_t a_runs, double b, size_t b_runs)
{
    return (a + b) * (a + b) / (a * a / (double)(a_runs - 1) + b * b / (double)(b_runs - 1));
}

struct change_bounds confidence_bounds(struct confidence *confidence, const struct measure *old,
                                       const struct measure *new)
{
    double change = new->mean - old->mean;
    double sampling =
        critical(confidence, FREEDOM_MAX) * sqrt(sampling_variance(old) + sampling_variance(new));
    struct change_bounds bounds = {change - sampling, change + sampling, sampling};
    double a = old->log_variance / (double)old->runs, b = new->log_variance / (double)new->runs;
    if (old->runs > 1 && new->runs > 1 && a + b > 0) {
        /* Welch's interval, for the logarithm of the ratio. A few runs can agree by luck, so it can
         * only widen what sampling noise gives. */
        double margin = critical(confidence, freedom_of(a, old->runs, b, new->runs)) * sqrt(a + b);
        double ratio = new->log_mean - old->log_mean, base = old->mean + old->unit;
        bounds.low = fmin(bounds.low, base * expm1(ratio - margin));
        bounds.high =
            fmax(bounds.high, base * expm1(fmin(ratio + margin, fmax(ratio, 0) + MARGIN_MAX)));
        bounds.margin = fmax(sampling, base * expm1(fmin(margin, MARGIN_MAX)));
    }
    bounds.low = fmax(bounds.low, -old->mean);
    return bounds;
}

/* Of the logarithm of one run's weight. */
static double variance_of_run(const struct measure *side)
{
    double base = side->mean + side->unit;
    return fmax(side->log_variance, sampling_variance(side) * (double)side->runs / (base * base));
}

size_t confidence_runs_needed(struct confidence *confidence, const struct measure *old,
                              const struct measure *new, double fraction)
{
    double a = variance_of_run(old), b = variance_of_run(new);
    /* More runs always show a smaller change, and each critical value is costly, so this bisects.
     */
    size_t least = 2, most = RUNS_MAX;
    while (least < most) {
        size_t runs = (least + most) / 2;
        double deviations = critical(confidence, freedom_of(a, runs, b, runs)) + FOUR_IN_FIVE;
        if (deviations * sqrt((a + b) / (double)runs) > log1p(fraction))
            least = runs + 1;
        else
            most = runs;
    }
    return least;
}
