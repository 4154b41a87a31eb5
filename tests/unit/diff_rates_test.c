/* The diff's error rates, in a seeded simulation. docs/diff.md has the figures that it prints. */
#include "report/model/loader.h"
#include "report/view/diff/diff.h"
#include "report/view/diff/statistics.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>

enum {
    TRIALS = 1000,
    FUNCTIONS = 30
};

/* A program whose f0 has a fifth of the time; the shares of the others fall as 1/rank. */
struct scenario {
    unsigned runs;  /* a side */
    double samples; /* a run */
    double own;     /* noise between runs, drawn for each function */
    double shared;  /* and drawn once for the whole run */
    double skew; /* the deviation of a log-normal factor, drawn for the run and for each function */
    double outlier; /* one run of the new side takes this many times as long; or 0 */
    bool in_turns;  /* or else all the old runs come first */
    double drift;   /* the machine slows by this much from each run to the next */
    double wander;  /* and by a random step of this deviation */
};

static double random_normal(uint64_t *seed)
{
    double u = ldexp((double)(random_next(seed) >> 11) + 1, -53);
    double v = ldexp((double)(random_next(seed) >> 11), -53);
    return sqrt(-2 * log(u)) * cos(2 * M_PI * v);
}

static const struct operands everything;

/* `factor` scales f0. Sampling noise is Poisson's, in its normal approximation. */
static void simulate_run(struct forge *forge, const struct scenario *scenario, double samples,
                         double factor, uint64_t *seed)
{
    double ranks = 0;
    for (int i = 1; i < FUNCTIONS; i++)
        ranks += 1.0 / i;
    samples *= 1 + scenario->shared * random_normal(seed);
    samples *= exp(scenario->skew * random_normal(seed));
    for (int i = 0; i < FUNCTIONS; i++) {
        double mean = samples * (i ? 0.8 / ranks / i : 0.2 * factor);
        mean *= fmax(0, 1 + scenario->own * random_normal(seed));
        mean *= exp(scenario->skew * random_normal(seed));
        forge->sample.weight = (uint64_t)lround(fmax(0, mean + sqrt(mean) * random_normal(seed)));
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        forge_samples(forge, name, 1);
    }
}

/* Loads the old side and the new. */
static void simulate(struct loader *sides[2], const struct scenario *scenario, double factor,
                     uint64_t *seed)
{
    static const struct load_options options = {.time.to = UINT64_MAX,
                                                .keep = KEEP_RUN | KEEP_SQUARES};
    struct sink *sinks[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = loader_new(&options, &everything);
        sinks[side] = loader_begin(sides[side], "simulated");
    }
    double samples = scenario->samples;
    for (unsigned turn = 0; turn < 2 * scenario->runs; turn++) {
        bool is_new = scenario->in_turns ? turn % 2 : turn >= scenario->runs;
        bool is_outlier = scenario->outlier > 0 && turn + 1 == 2 * scenario->runs;
        struct forge forge = {.started = turn + 1,
                              .events = {{"samples", "samples", "samples", EVENT_COUNTED}}};
        forge_begin(&forge, sinks[is_new]);
        simulate_run(&forge, scenario, samples * (is_outlier ? scenario->outlier : 1),
                     is_new ? factor : 1, seed);
        forge_end(&forge, 0);
        samples *= exp(scenario->drift + scenario->wander * random_normal(seed));
    }
    for (int side = 0; side < 2; side++)
        loader_end(sides[side], &(struct reader_faults){0});
}

/* Whether f0 is flagged in the right direction; if it is unchanged, whether anything is. */
static bool is_flagged(struct loader *sides[2], double factor)
{
    struct query query = QUERY_DEFAULTS;
    query.operands = &everything;
    AUTO(selection_free) struct selection before = {0}, after = {0};
    selection_build(&before, loader_profile(sides[0]), &query);
    selection_build(&after, loader_profile(sides[1]), &query);
    AUTO(diff_free) struct diff diff;
    struct error error;
    assert_true(diff_build(&diff, &before, &after, &(struct view_options){0}, -1, &error));
    bool hit = factor == 1 && diff.total.significant;
    vec_each (row, &diff.rows)
        hit |=
            row->significant &&
            (factor == 1 || (strcmp(row->symbol, "f0") == 0 && (row->change > 0) == (factor > 1)));
    return hit;
}

static double percent_flagged(struct scenario scenario, double factor)
{
    uint64_t seed = 1;
    unsigned count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct loader *sides[2];
        simulate(sides, &scenario, factor, &seed);
        count += is_flagged(sides, factor);
        loader_free(sides[0]);
        loader_free(sides[1]);
    }
    double percent = 100.0 * count / TRIALS;
    printf("# %u runs %s of %.0f samples, noise %.0f%% own and %.0f%% shared, skew %.1f, "
           "outlier %.0f, drift %.0f%%, wander %.0f%%, f0 times %.1f: %.1f%%\n",
           scenario.runs, scenario.in_turns ? "in turns" : "apart", scenario.samples,
           100 * scenario.own, 100 * scenario.shared, scenario.skew, scenario.outlier,
           100 * scenario.drift, 100 * scenario.wander, factor, percent);
    return percent;
}

static const struct {
    struct scenario is;
    double found; /* f0's factor that is to be found nine times in ten; or 0 */
} cases[] = {
    {{5, 4000, .own = 0.02}, 1.2},
    {{5, 4000, .shared = 0.02}, 0.8},
    {{5, 4000, .own = 0.02, .in_turns = true}, 1.2},
    {{5, 1e6, .own = 0.02}, 1.2},
    {{5, 1e6, .shared = 0.02}, 0.8},
    {{5, 1e6, .own = 0.2}},
    {{5, 1e6, .own = 0.2, .in_turns = true}},
    {{5, 1e6, .skew = 0.3}, 10},
    {{5, 4000, .own = 0.02, .outlier = 3}, 10},
    {{5, 1e6, .own = 0.02, .in_turns = true, .drift = 0.05}, 1.3},
    {{5, 1e6, .own = 0.02, .in_turns = true, .drift = -0.08}, 0.7},
    {{5, 1e6, .own = 0.02, .in_turns = true, .wander = 0.05}, 0.7},
    {{5, 1e6, .own = 0.02, .drift = 0.05}, 2},
    {{5, 1e6, .shared = 0.02, .drift = 0.01}},
    {{5, 1e6, .own = 0.02, .wander = 0.05}},
    {{3, 4000, .skew = 0.3}},
    {{2, 4000, .skew = 0.3}},
    {{1, 4000}},
};

TEST(no_change_is_seldom_flagged)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(percent_flagged(cases[i].is, 1) <= 5);
}

TEST(a_change_is_found_through_noise_an_outlier_and_drift)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (cases[i].found > 0)
            assert_true(percent_flagged(cases[i].is, cases[i].found) >= 90);
}

TEST(critical_values_are_those_of_the_tables)
{
    assert_float_equal(student_critical(0.05, 1), 12.706, 0.001);
    assert_float_equal(student_critical(0.05, 2), 4.303, 0.001);
    assert_float_equal(student_critical(0.01, 5), 4.032, 0.001);
    assert_float_equal(student_critical(0.001, 8), 5.041, 0.001);
    assert_float_equal(student_critical(0.05, 120), 1.980, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_change_is_seldom_flagged),
        cmocka_unit_test(a_change_is_found_through_noise_an_outlier_and_drift),
        cmocka_unit_test(critical_values_are_those_of_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
