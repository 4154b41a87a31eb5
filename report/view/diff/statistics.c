#include "report/view/diff/statistics.h"

#include <math.h>
#include <sys/param.h>

/* A normal variable stays under this many deviations four times in five. */
#define FOUR_IN_FIVE 0.84
/* Weights under this part of a row's mean all count as about nothing. */
#define NEXT_TO_NOTHING 0.1
/* No noise puts two runs of each side this many times apart. More runs need less. */
#define FAR_APART 10.0
/* From one side to the other the drift is a guess, so intervals allow this many times as much. */
#define DRIFT_APART 2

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

/* Runs in turns get two tests, which share the error rate. */
static double critical(struct confidence *confidence, const struct comparison *sides,
                       size_t freedom)
{
    unsigned whole = (unsigned)MIN(freedom, FREEDOM_MAX);
    if (confidence->critical[whole] == 0)
        confidence->critical[whole] =
            student_critical(confidence->alpha / (sides->order.in_turns ? 2 : 1), whole);
    return confidence->critical[whole];
}

/* A series of values, taken one by one as in Welford's method. */
struct series {
    double count, mean, squares; /* the squares are about the mean */
    double trend,
        places; /* the sums of value times place and of place squared, about their means */
};

static void series_add(struct series *series, double value)
{
    double step = value - series->mean, place = series->count++ / 2;
    series->mean += step / series->count;
    series->squares += step * (value - series->mean);
    series->trend += step * place;
    series->places += place * series->count / 2;
}

/* The runs on the scale of log(weight + offset), on which a ratio is a difference. */
struct logarithms {
    double base;          /* the old mean, with the offset */
    double ratio;         /* the mean of the new runs less that of the old */
    double slope;         /* the trend within the sides, less what sampling noise would give */
    double steepest;      /* the slope that would account for all of `variance` */
    double variance;      /* of one run about the mean of its side */
    double sampling;      /* the part of `pair_variance` that is expected from sampling */
    double pair_variance; /* of runs in turns: that of the difference within one pair */
};

static struct logarithms take_logarithms(const struct comparison *sides)
{
    double offset = sides->unit + NEXT_TO_NOTHING * (sides->old.mean + sides->new.mean) / 2;
    struct series old = {0}, new = {0}, pairs = {0};
    for (size_t run = 0; run < sides->old.runs; run++)
        series_add(&old, log(sides->old.weights[run] + offset));
    for (size_t run = 0; run < sides->new.runs; run++) {
        double value = log(sides->new.weights[run] + offset);
        series_add(&new, value);
        if (sides->order.in_turns)
            series_add(&pairs, value - log(sides->old.weights[run] + offset));
    }
    double places = old.places + new.places ?: 1, base = sides->old.mean + offset;
    double sampling =
        (sides->old.chance * old.count + sides->new.chance *new.count) / (base * base);
    double slope = (old.trend + new.trend) / places;
    return (struct logarithms){
        .base = base,
        .ratio = new.mean - old.mean,
        .slope = copysign(fmax(0, fabs(slope) - sqrt(sampling / 2 / places)), slope),
        .sampling = sampling,
        .steepest = sqrt((old.squares + new.squares) / places),
        .variance = (old.squares + new.squares) / fmax(1, old.count + new.count - 2),
        .pair_variance = pairs.squares / fmax(1, pairs.count - 1),
    };
}

double comparison_slope(const struct comparison *sides)
{
    return take_logarithms(sides).slope;
}

/* The change of weight at a point of the logarithmic scale. Past the larger mean it follows the
 * tangent, since the exponential of a wide margin is a weight far above that of any run. */
static double change_at(const struct logarithms *logs, double point)
{
    double bend = fmin(point, fmax(logs->ratio, 0));
    return logs->base * (exp(bend) * (1 + point - bend) - 1);
}

/* Student's interval; for runs in turns, the narrower of the plain and the paired one. It is then
 * stretched to hold the change both with and without the drift. */
static struct change_bounds student_bounds(struct confidence *confidence,
                                           const struct comparison *sides)
{
    struct logarithms logs = take_logarithms(sides);
    double old_runs = (double)sides->old.runs, new_runs = (double)sides->new.runs;
    double margin = critical(confidence, sides, sides->old.runs + sides->new.runs - 2) *
                    sqrt(logs.variance * (1 / old_runs + 1 / new_runs));
    if (sides->order.in_turns)
        margin = fmin(margin, critical(confidence, sides, sides->old.runs - 1) *
                                  sqrt(logs.pair_variance / old_runs));
    double slope = copysign(fmin(fabs(sides->drift), logs.steepest), sides->drift);
    double drift = sides->order.lag * slope;
    bool drifts = !sides->order.in_turns && fabs(drift) > margin;
    drift *= sides->order.in_turns ? 1 : DRIFT_APART;
    double below = margin + fmax(drift, 0), above = margin - fmin(drift, 0);
    return (struct change_bounds){change_at(&logs, logs.ratio - below),
                                  change_at(&logs, logs.ratio + above), logs.base * below, drifts};
}

static double extreme(const struct measure *side, double pick(double, double))
{
    double found = side->weights[0];
    for (size_t run = 1; run < side->runs; run++)
        found = pick(found, side->weights[run]);
    return found;
}

/* Where every run of one side is far above every run of the other, the change lies between those
 * of the closest two runs and the furthest two, however widely each side's runs are spread. */
static void narrow_if_far_apart(struct change_bounds *bounds, const struct comparison *sides)
{
    double factor = pow(FAR_APART, 1 / (double)(MIN(sides->old.runs, sides->new.runs) - 1));
    double old_least = extreme(&sides->old, fmin), old_most = extreme(&sides->old, fmax);
    double new_least = extreme(&sides->new, fmin), new_most = extreme(&sides->new, fmax);
    if (new_least <= factor * fmax(old_most, sides->slight) &&
        old_least <= factor * fmax(new_most, sides->slight))
        return;
    bounds->low = fmax(bounds->low, new_least - old_most);
    bounds->high = fmin(bounds->high, new_most - old_least);
}

struct change_bounds confidence_bounds(struct confidence *confidence,
                                       const struct comparison *sides)
{
    double change = sides->new.mean - sides->old.mean;
    struct change_bounds runs = {change, change, 0};
    if (sides->old.runs > 1 && sides->new.runs > 1) {
        runs = student_bounds(confidence, sides);
        narrow_if_far_apart(&runs, sides);
    }
    /* A few runs can agree by luck, so they can only widen what sampling noise gives. */
    double sampling =
        critical(confidence, sides, FREEDOM_MAX) * sqrt(sides->old.chance + sides->new.chance);
    return (struct change_bounds){fmax(fmin(runs.low, change - sampling), -sides->old.mean),
                                  fmax(runs.high, change + sampling), fmax(runs.margin, sampling),
                                  runs.drifts};
}

/* Whether so many pairs of runs, whose differences have this variance, would rule `growth` out. */
static bool rules_out(double critical_value, double variance, size_t runs, double growth)
{
    return (critical_value + FOUR_IN_FIVE) * sqrt(variance / (double)runs) <= growth;
}

size_t confidence_runs_needed(struct confidence *confidence, const struct comparison *sides,
                              double fraction)
{
    struct logarithms logs = take_logarithms(sides);
    double growth = log1p(fraction * fmax(sides->old.mean, sides->unit) / logs.base);
    /* More runs always show a smaller change, and each critical value is costly, so this bisects.
     */
    size_t least = 2, most = RUNS_MAX;
    while (least < most) {
        size_t runs = (least + most) / 2;
        if (rules_out(critical(confidence, sides, 2 * runs - 2),
                      fmax(2 * logs.variance, logs.sampling), runs, growth) ||
            (sides->order.in_turns &&
             rules_out(critical(confidence, sides, runs - 1),
                       fmax(logs.pair_variance, logs.sampling), runs, growth)))
            most = runs;
        else
            least = runs + 1;
    }
    return least;
}
