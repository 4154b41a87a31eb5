/* The diff: how it matches and judges. */
#include "libsample/base/clock.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <jansson.h>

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

TEST(a_sure_change_under_a_hundredth_of_the_total_counts_only_if_the_gate_asks)
{
    forge_side((struct forge){0}, "old.data", "work", 1, 0);
    forge_side((struct forge){0}, "new.data", "work", 90, 0);
    assert_omits(CSV " --fail-above=1", "true");
    assert_omits(CSV " --fail-above=1", "gate");
    assert_says(CSV " --fail-above=0.5", "gate: work is 8900.0% slower");
    forge_side((struct forge){0}, "new.data", "work", 110, 0);
    assert_says(CSV " --fail-above=1", "gate: work is 10900.0% slower");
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

static void write_paused(const char *path, uint64_t paused, bool tallies_pauses)
{
    struct forge forge = {.meta = {{tallies_pauses ? "pauses" : NULL, "tallied"}}};
    forge.sample.time = 2 * NS_PER_S;
    forge_create(&forge, path);
    forge_samples(&forge, "work", 1000);
    SINK_PUT(forge.sink, RECORD_TALLY, .tally = {TALLY_PAUSED_NS, paused});
    forge_end(&forge, 0);
}

TEST(a_side_that_alone_was_paused_cannot_pass_the_gate)
{
    write_paused("old.data", 0, true);
    write_paused("new.data", NS_PER_S, true);
    assert_says("--fail-above=5 --diff=old.data new.data",
                "sides: only the new recording was paused");
    assert_says("--diff=new.data old.data", "warning: only the old recording was paused");
    write_paused("brief.data", 1000, true);
    assert_omits("--fail-above=5 --diff=old.data brief.data", "only the");
    write_paused("old.data", NS_PER_MS, true);
    assert_omits("--fail-above=5 --diff=old.data new.data", "only the");
    write_paused("old.data", 0, false);
    assert_omits("--fail-above=5 --diff=old.data new.data", "only the");
}

enum timing {
    APART,
    IN_TURNS
};

/* Writes one run, of `size` in all. */
typedef void run_writer(struct forge *forge, const char *path, double size);

static void write_samples(struct forge *forge, const char *path, double ms)
{
    forge->sample.weight = NS_PER_MS;
    forge_create(forge, path);
    forge_samples(forge, "work", (unsigned)ms);
}

static void write_wait_of(struct forge *forge, const char *path, double ms, enum wait_kind kind)
{
    forge->events[0] =
        (struct record_event){"cpu-clock", "cpu-clock", "ns", EVENT_STACKS, .period = NS_PER_MS};
    forge->events[1] = (struct record_event){"off-cpu", "off-cpu", "ns", EVENT_STACKS};
    forge_create(forge, path);
    uint32_t stack = forge_stack(forge, "fetch");
    SINK_PUT(forge->sink, RECORD_WAIT,
             .wait = {.length = (uint64_t)(ms * NS_PER_MS),
                      .kind = kind,
                      .stack = stack,
                      .waker = NO_ID,
                      .waker_stack = NO_ID});
}

/* As with --off-cpu, beside a second of running. */
static void write_off_cpu(struct forge *forge, const char *path, double ms)
{
    write_wait_of(forge, path, ms, WAIT_SLEEP);
    forge->sample.time = NS_PER_S;
    forge->sample.weight = NS_PER_MS;
    forge_samples(forge, "work", 1000);
}

static void write_wall(struct forge *forge, const char *path, double ms, enum wait_kind kind)
{
    forge->meta[0][0] = "default-event";
    forge->meta[0][1] = "wall";
    write_wait_of(forge, path, ms, kind);
}

static void write_sleep(struct forge *forge, const char *path, double ms)
{
    write_wall(forge, path, ms, WAIT_SLEEP);
}

static void write_preemption(struct forge *forge, const char *path, double ms)
{
    write_wall(forge, path, ms, WAIT_RUNNABLE);
}

static void write_faults(struct forge *forge, const char *path, double count)
{
    forge->events[0] = (struct record_event){"page-faults", "page-faults", "events", .period = 1};
    forge->sample.weight = 1;
    forge_create(forge, path);
    forge_samples(forge, "work", (unsigned)count);
}

/* A counter that is given a frequency starts with a period of 1. */
static void write_cycles(struct forge *forge, const char *path, double full_samples)
{
    forge->events[0] = (struct record_event){"cycles", "cycles", "cycles", .frequency = 4000};
    forge->sample.weight = 1;
    forge_create(forge, path);
    forge_samples(forge, "work", 2000);
    forge->sample.weight = 1000000;
    forge_samples(forge, "work", (unsigned)full_samples);
}

/* `sizes` has a number for each run: "OLD... / NEW...". */
static void write_sides(run_writer *write, enum timing timing, const char *sizes)
{
    AUTO_FREE char *copy = must_strdup(sizes);
    unsigned side = 0, run = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        if (*word == '/') {
            side = 1, run = 0;
            continue;
        }
        AUTO_FREE char *path = must_asprintf("%s.%u", side ? "new" : "old", ++run);
        struct forge forge = {.started = timing == IN_TURNS ? 2 * run + side : 100 * side + run};
        write(&forge, path, strtod(word, NULL));
        forge_end(&forge, 0);
    }
}

#define SIDES " { old.* } { new.* }"

TEST(a_wait_is_exact_and_fails_the_gate_if_it_grows_in_every_run)
{
    write_sides(write_sleep, APART,
                "200.1 200.3 200.2 200.1 200.2 / 400.2 400.1 400.3 400.1 400.2");
    assert_says("--fail-above=10" SIDES, "gate: fetch is 99.9% slower");
    assert_says("--fail-above=10 event:off-cpu" SIDES, "gate: fetch is 99.9% slower");
    assert_omits("--fail-above=10" SIDES, "unsure");
}

TEST(a_gate_on_running_time_heeds_recorded_waits_unless_they_are_slight)
{
    write_sides(write_off_cpu, APART, "100 101 100 / 200 201 200");
    assert_says("--fail-above=10" SIDES, "gate: in its waits, fetch is 99.7% slower");
    assert_omits("--fail-above=10 event:cpu-clock" SIDES, "gate");
    write_sides(write_off_cpu, APART, "1 1 1 / 3 3 3");
    assert_omits("--fail-above=10" SIDES, "gate");
}

TEST(a_wait_that_stays_the_same_is_not_unsure)
{
    write_sides(write_sleep, APART, "200.1 200.3 200.2 / 200.2 200.1 200.3");
    assert_omits("--fail-above=2" SIDES, "unsure");
    assert_omits("--fail-above=2" SIDES, "slower");
}

TEST(a_gate_under_one_percent_is_obeyed)
{
    write_sides(write_sleep, IN_TURNS, "1000.1 1000.3 1000.2 / 1007.2 1007.1 1007.3");
    assert_says("--fail-above=0.5" SIDES, "gate: fetch is 0.70% slower");
    assert_omits("--fail-above=0.8" SIDES, "gate");
    write_sides(write_sleep, IN_TURNS, "1000 1001 999 / 1001 999 1000");
    assert_says("--fail-above=0.1" SIDES, "cannot rule out that the total changed by 0.1%");
    assert_says("--fail-above=0" SIDES, "no number of runs");
    assert_omits("--fail-above=1" SIDES, "unsure");
}

TEST(one_wait_a_side_is_unsure_unless_it_changes_greatly)
{
    write_sides(write_sleep, APART, "200 / 300");
    assert_says("-n" SIDES, "unsure   fetch");
    write_sides(write_sleep, APART, "200 / 700");
    assert_says("--fail-above=10" SIDES, "gate: fetch is 250.0% slower");
}

TEST(an_upper_bound_far_above_the_runs_is_not_shown)
{
    write_sides(write_samples, APART, "100 1000 / 900 150");
    assert_says("-n" SIDES, "-550 ms or more");
}

TEST(being_kept_from_a_cpu_once_a_run_is_chance)
{
    write_sides(write_preemption, APART, "4 4.1 4 / 8 8.1 8");
    assert_omits("--fail-above=10" SIDES, "gate");
}

TEST(an_event_that_is_counted_one_by_one_is_exact)
{
    write_sides(write_faults, APART, "20 20 20 / 23 23 23");
    assert_says("--fail-above=10" SIDES, "gate: work is 15.0% slower");
}

TEST(samples_of_next_to_no_weight_do_not_make_the_others_surer)
{
    write_sides(write_cycles, APART, "20 / 26");
    assert_omits("--fail-above=10" SIDES, "gate");
}

TEST(runs_in_turns_are_compared_in_pairs)
{
    static const char drifting[] = "280 235 198 166 139 / 196 165 138 116 98";
    write_sides(write_samples, IN_TURNS, drifting);
    assert_says("-n" SIDES, "faster   [total]");
    assert_says("-n { new.* } { old.* }", "slower   [total]");
    write_sides(write_samples, APART, drifting);
    assert_says("-n" SIDES, "unsure   [total]");
    write_sides(write_samples, IN_TURNS, "20 20 21 20 20 / 16 16 16 17 16");
    assert_says("-n" SIDES, "faster   [total]");
}

TEST(a_steady_drift_is_no_change)
{
    write_sides(write_samples, IN_TURNS, "1000 1210 1464 1772 2144 / 1100 1331 1611 1949 2358");
    assert_omits("-n" SIDES, "slower");
    write_sides(write_samples, IN_TURNS, "1000 1210 1464 1772 2144 / 1000 1210 1464 1772 2144");
    assert_omits("-n" SIDES, "faster");
    write_sides(write_samples, APART, "1000 1100 1210 1331 1464 / 1611 1772 1949 2144 2358");
    assert_omits("-n" SIDES, "slower");
    assert_says("-n" SIDES, "record the sides in turns");
}

TEST(runs_that_are_far_apart_get_a_verdict_and_an_interval_near_them)
{
    static const char *const gains[] = {"600 1000 / 58 4", "600 900 1000 / 58 6 4",
                                        "600 5000 2000 / 58 0 4",
                                        "400 400 400 400 2000 / 200 200 200 200 200"};
    for (size_t i = 0; i < COUNT_OF(gains); i++) {
        write_sides(write_samples, APART, gains[i]);
        assert_says("-n" SIDES, "faster   [total]");
        json_t *report = forge_json("{ new.* } { old.* }"),
               *total = json_object_get(report, "total");
        assert_true(json_is_true(json_object_get(total, "significant")));
        assert_true(json_number_value(json_object_get(total, "high")) <
                    2.5 * json_number_value(json_object_get(total, "new")));
        json_decref(report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(functions_match_across_builds_paths_rates_and_clones),
        FOLDER_TEST(the_kernel_is_not_taken_for_a_part_of_a_renamed_program),
        FOLDER_TEST(a_sure_change_under_a_hundredth_of_the_total_counts_only_if_the_gate_asks),
        FOLDER_TEST(the_gate_holds_for_a_new_function_and_at_its_limit),
        FOLDER_TEST(a_command_that_failed_is_not_taken_for_faster_in_silence),
        FOLDER_TEST(a_side_that_alone_was_paused_cannot_pass_the_gate),
        FOLDER_TEST(a_wait_is_exact_and_fails_the_gate_if_it_grows_in_every_run),
        FOLDER_TEST(a_gate_on_running_time_heeds_recorded_waits_unless_they_are_slight),
        FOLDER_TEST(a_wait_that_stays_the_same_is_not_unsure),
        FOLDER_TEST(a_gate_under_one_percent_is_obeyed),
        FOLDER_TEST(one_wait_a_side_is_unsure_unless_it_changes_greatly),
        FOLDER_TEST(an_upper_bound_far_above_the_runs_is_not_shown),
        FOLDER_TEST(being_kept_from_a_cpu_once_a_run_is_chance),
        FOLDER_TEST(an_event_that_is_counted_one_by_one_is_exact),
        FOLDER_TEST(samples_of_next_to_no_weight_do_not_make_the_others_surer),
        FOLDER_TEST(runs_in_turns_are_compared_in_pairs),
        FOLDER_TEST(a_steady_drift_is_no_change),
        FOLDER_TEST(runs_that_are_far_apart_get_a_verdict_and_an_interval_near_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
