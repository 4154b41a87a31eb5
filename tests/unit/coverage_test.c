/* Coverage and advice for hardware counters, from readings such as a real PMU gives. */
#include "tests/unit/unit.h"

#include "libsample/base/clock.h"
#include "record/pipeline/coverage.h"
#include "record/source/perf/multiplex.h"

#include <linux/perf_event.h>

static struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE};
static struct event_variant variant = {&attr};
static struct planned_event cycles = {"cycles", .user = true, .kernel = true, .is_cycles = true,
                                      .variants = {&variant, 1}};
static struct source_event first = {{"cycles", .flags = EVENT_USER | EVENT_KERNEL},
                                    .is_cycles = true};
static const struct declaration declared = {.events = {&first, 1}, .off_cpu_event = NO_ID};
static struct cpu numbers[] = {{0}, {1}};
static const struct cpulist cpus = {numbers, 2};

static void assert_says(char *text, const char *part)
{
    assert_true(text && strstr(text, part));
    free(text);
}

TEST(cycles_spent_idle_do_not_lower_coverage)
{
    struct stream_totals totals = {.first_weight = 1000, .first_idle_weight = 3000};
    struct source_totals measured = {{NS_PER_S}, .first_count = 4000};
    assert_int_equal(coverage_time(&declared, &totals, &measured), NS_PER_S);
    measured.first_count = 8000;
    assert_int_equal(coverage_time(&declared, &totals, &measured), NS_PER_S / 2);
}

TEST(time_without_a_counter_or_throttled_is_not_covered)
{
    struct stream_totals totals = {.first_weight = 1000};
    struct source_totals measured = {{NS_PER_S}, .first_count = 1000};
    measured.first_missed = multiplex_missed(&cycles, &cpus, NS_PER_S / 2, NS_PER_S);
    assert_int_equal(coverage_time(&declared, &totals, &measured), NS_PER_S / 2);
    totals.tallies[TALLY_THROTTLED_NS] = NS_PER_S / 4;
    assert_int_equal(coverage_time(&declared, &totals, &measured), NS_PER_S / 4);
}

TEST(a_counter_that_was_shared_or_never_had_is_reported)
{
    assert_null(multiplex_warning("cycles",
                                  multiplex_missed(&cycles, &cpus, 99 * NS_PER_S, 100 * NS_PER_S)));
    assert_null(multiplex_warning("cycles", multiplex_missed(&cycles, &cpus, 0, NS_PER_MS)));
    assert_says(
        multiplex_warning("cycles", multiplex_missed(&cycles, &cpus, 2 * NS_PER_S, 3 * NS_PER_S)),
        "about 70% of the time");
    struct source_totals measured = {.first_missed = multiplex_missed(&cycles, &cpus, 0, NS_PER_S)};
    assert_says(multiplex_warning("cycles", measured.first_missed), "too few counters");
    assert_says(coverage_of_nothing(&declared, &measured, true), "cycles never got a counter");
}

TEST(time_on_cores_that_lack_the_event_is_not_blamed_on_counters)
{
    variant.cpus = (struct cpulist){numbers, 1};
    assert_null(multiplex_warning("cycles", multiplex_missed(&cycles, &cpus, 0, NS_PER_S)));
    variant.cpus.len = 0;
}

TEST(a_slowdown_by_stack_copies_is_told_only_when_it_is_large)
{
    assert_null(coverage_of_slowdown(4000, NS_PER_S));
    assert_null(coverage_of_slowdown(1000, 4 * NS_PER_MS));
    assert_says(coverage_of_slowdown(100000, 13 * NS_PER_S / 10), "roughly 30% or");
    assert_says(coverage_of_slowdown(1000000, NS_PER_S), "roughly 100% or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cycles_spent_idle_do_not_lower_coverage),
        cmocka_unit_test(time_without_a_counter_or_throttled_is_not_covered),
        cmocka_unit_test(a_counter_that_was_shared_or_never_had_is_reported),
        cmocka_unit_test(a_slowdown_by_stack_copies_is_told_only_when_it_is_large),
        cmocka_unit_test(time_on_cores_that_lack_the_event_is_not_blamed_on_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
