/* The diff: its error rates, in a seeded simulation, and how it matches and judges. */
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
};

static double random_normal(uint64_t *seed)
{
    double u = ldexp((double)(random_next(seed) >> 11) + 1, -53);
    double v = ldexp((double)(random_next(seed) >> 11), -53);
    return sqrt(-2 * log(u)) * cos(2 * M_PI * v);
}

static const struct operands everything;

/* `factor` scales f0. Sampling noise is Poisson's, in its normal approximation. */
static struct loader *simulate(const struct scenario *scenario, double factor, double outlier,
                               uint64_t *seed)
{
    double ranks = 0;
    for (int i = 1; i < FUNCTIONS; i++)
        ranks += 1.0 / i;
    static const struct load_options options = {.time.to = UINT64_MAX, .keep = KEEP_RUN};

    struct loader *loader = loader_new(&options, &everything);
    struct sink *sink = loader_begin(loader, "simulated");
    for (unsigned run = 0; run < scenario->runs; run++) {
        struct forge forge = {.events = {{"samples", "samples", "samples", EVENT_COUNTED}}};
        forge_begin(&forge, sink);
        double samples = scenario->samples * (1 + scenario->shared * random_normal(seed));
        samples *= exp(scenario->skew * random_normal(seed)) * (outlier > 0 && !run ? outlier : 1);
        for (int i = 0; i < FUNCTIONS; i++) {
            double mean = samples * (i ? 0.8 / ranks / i : 0.2 * factor) *
                          (1 + scenario->own * random_normal(seed)) *
                          exp(scenario->skew * random_normal(seed));
            forge.sample.weight =
                (uint64_t)lround(fmax(0, mean + sqrt(mean) * random_normal(seed)));
            char name[16];
            snprintf(name, sizeof name, "f%d", i);
            forge_samples(&forge, name, 1);
        }
        forge_end(&forge, 0);
    }
    loader_end(loader, &(struct reader_faults){0});
    return loader;
}

/* The percentage of trials that flag f0 in the right direction; if it is unchanged, anything. */
static double flagged(const struct scenario *scenario, double factor)
{
    uint64_t seed = 1;
    unsigned count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct loader *old = simulate(scenario, 1, 0, &seed);
        struct loader *new = simulate(scenario, factor, scenario->outlier, &seed);
        AUTO(diff_free) struct diff diff;
        struct error error;
        struct query query = QUERY_DEFAULTS;
        query.operands = &everything;
        AUTO(selection_free) struct selection before = {0}, after = {0};
        selection_build(&before, loader_profile(old), &query);
        selection_build(&after, loader_profile(new), &query);
        assert_true(diff_build(&diff, &before, &after, &(struct view_options){0}, -1, &error));
        bool hit = factor == 1 && diff.total.significant;
        vec_each (row, &diff.rows)
            hit |= row->significant && (factor == 1 || (strcmp(row->symbol, "f0") == 0 &&
                                                        (row->change > 0) == (factor > 1)));
        count += hit;
        loader_free(old);
        loader_free(new);
    }
    double percent = 100.0 * count / TRIALS;
    printf("# %u runs of %.0f samples, noise %.0f%% own and %.0f%% shared, "
           "skew %.1f, outlier %.0f, f0 times %.1f: %.1f%%\n",
           scenario->runs, scenario->samples, 100 * scenario->own, 100 * scenario->shared,
           scenario->skew, scenario->outlier, factor, percent);
    return percent;
}

static const struct scenario five_runs[] = {
    {5, 4000, 0.02, 0}, {5, 4000, 0, 0.02}, {5, 1e6, 0.02, 0}, {5, 1e6, 0, 0.02}};

TEST(no_change_is_seldom_flagged)
{
    for (size_t i = 0; i < COUNT_OF(five_runs); i++)
        assert_true(flagged(&five_runs[i], 1) <= 5);
    assert_true(flagged(&(struct scenario){5, 1e6, 0.2, 0}, 1) <= 5);
    assert_true(flagged(&(struct scenario){1, 4000}, 1) <= 5);
    assert_true(flagged(&(struct scenario){5, 1e6, .skew = 0.3}, 1) <= 5);
    assert_true(flagged(&(struct scenario){3, 4000, .skew = 0.3}, 1) <= 5);
    assert_true(flagged(&(struct scenario){5, 4000, 0.02, .outlier = 3}, 1) <= 5);
}

TEST(a_fifth_more_or_less_in_a_fifth_of_the_time_is_found)
{
    for (size_t i = 0; i < COUNT_OF(five_runs); i++)
        assert_true(flagged(&five_runs[i], i % 2 ? 0.8 : 1.2) >= 90);
}

TEST(a_large_change_is_found_through_skewed_noise_and_an_outlier)
{
    assert_true(flagged(&(struct scenario){5, 1e6, .skew = 0.3}, 10) >= 90);
    assert_true(flagged(&(struct scenario){5, 4000, 0.02, .outlier = 3}, 10) >= 90);
}

TEST(critical_values_are_those_of_the_tables)
{
    assert_float_equal(student_critical(0.05, 1), 12.706, 0.001);
    assert_float_equal(student_critical(0.05, 2), 4.303, 0.001);
    assert_float_equal(student_critical(0.01, 5), 4.032, 0.001);
    assert_float_equal(student_critical(0.001, 8), 5.041, 0.001);
    assert_float_equal(student_critical(0.05, 120), 1.980, 0.001);
}

static void forge_side(struct forge forge, const char *path, const char *name, unsigned samples,
                       uint32_t status)
{
    forge_create(&forge, path);
    forge_samples(&forge, name, samples);
    forge_samples(&forge, "steady", (unsigned)(10000000 / forge.sample.weight));
    forge_end(&forge, status);
}

#define CSV "--format=csv -n --diff=old.data new.data"

TEST(functions_match_across_builds_paths_rates_and_clones)
{
    forge_side((struct forge){0}, "old.data", "work.constprop.0", 10000, 0);
    forge_side((struct forge){.image = "/elsewhere/app-2", .build = 7, .sample.weight = 250},
               "new.data", "work.isra.3", 20000, 0);
    assert_says(CSV, "work,/elsewhere/app-2,10000000.0,5000000.0,-5000000.0,");
    assert_says(CSV, "true,-50.0\nsteady,/elsewhere/app-2,10000000.0,10000000.0,0.0,");
    assert_says(CSV, "false,0.0\nwarning: unsure: with one run on a side");
    assert_says(CSV " -s symbol", "false,0.0\nwork,");
    assert_says(CSV " -r", "false,0.0\nwork,");
}

TEST(the_kernel_is_not_taken_for_a_part_of_a_renamed_program)
{
    struct forge stripped = {0}, named = {.image = "/elsewhere/app-2", .build = 7};
    forge_create(&stripped, "old.data");
    forge_samples(&stripped, "", 1000);
    forge_end(&stripped, 0);
    forge_create(&named, "new.data");
    forge_samples(&named, "k:clear_page", 50);
    forge_samples(&named, "work", 1000);
    forge_end(&named, 0);
    assert_says(CSV, "app-2+[all],/elsewhere/app-2,1000000.0,1000000.0,0.0,");
    assert_says(CSV, "clear_page,[kernel],0.0,50000.0,");
}

TEST(a_sure_change_under_a_hundredth_of_the_total_is_not_significant)
{
    forge_side((struct forge){0}, "old.data", "work", 1, 0);
    forge_side((struct forge){0}, "new.data", "work", 90, 0);
    assert_omits(CSV " --fail-above=0", "true");
    assert_omits(CSV " --fail-above=0", "gate");
    forge_side((struct forge){0}, "new.data", "work", 110, 0);
    assert_says(CSV " --fail-above=0", "gate: work is 10900.0% slower");
}

TEST(the_gate_holds_for_a_new_function_and_at_its_limit)
{
    forge_side((struct forge){0}, "old.data", "work", 10000, 0);
    forge_side((struct forge){0}, "new.data", "work", 12000, 0);
    assert_says(CSV " --fail-above=19.9", "gate: work is 20.0% slower");
    assert_omits(CSV " --fail-above=20", "gate");
    forge_side((struct forge){0}, "new.data", "other", 5000, 0);
    assert_says(CSV " --fail-above=1000", "gate: other is new");
}

TEST(a_command_that_failed_is_not_taken_for_faster_in_silence)
{
    forge_side((struct forge){0}, "old.data", "work", 10000, 0);
    forge_side((struct forge){0}, "new.data", "work", 100, 139);
    assert_says(CSV, "exited with status 0 and the new with 139");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_change_is_seldom_flagged),
        cmocka_unit_test(a_fifth_more_or_less_in_a_fifth_of_the_time_is_found),
        cmocka_unit_test(a_large_change_is_found_through_skewed_noise_and_an_outlier),
        cmocka_unit_test(critical_values_are_those_of_the_tables),
        FOLDER_TEST(functions_match_across_builds_paths_rates_and_clones),
        FOLDER_TEST(the_kernel_is_not_taken_for_a_part_of_a_renamed_program),
        FOLDER_TEST(a_sure_change_under_a_hundredth_of_the_total_is_not_significant),
        FOLDER_TEST(the_gate_holds_for_a_new_function_and_at_its_limit),
        FOLDER_TEST(a_command_that_failed_is_not_taken_for_faster_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
