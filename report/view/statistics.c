#include "report/view/statistics.h"

#include <math.h>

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

double confidence_margin(struct confidence *confidence, const struct measure *old,
                         const struct measure *new)
{
    double sampling =
        critical(confidence, FREEDOM_MAX) * sqrt(sampling_variance(old) + sampling_variance(new));
    double a = old->variance / (double)old->runs, b = new->variance / (double)new->runs;
    if (old->runs < 2 || new->runs < 2 || a + b <= 0)
        return sampling;
    /* Welch's interval. A few runs can agree by luck, so sampling noise stays as its floor. */
    double freedom =
        (a + b) * (a + b) / (a * a / (double)(old->runs - 1) + b * b / (double)(new->runs - 1));
    return fmax(sampling, critical(confidence, freedom) * sqrt(a + b));
}
