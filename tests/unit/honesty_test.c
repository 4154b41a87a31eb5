/* Recordings that could mislead a report: it must give the right answer, or say what it cannot. */
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <signal.h>

#define BOTH (EVENT_USER | EVENT_KERNEL)
#define CSV "--format=csv -n "
#define DIFF "--diff=old.data new.data "

static void forge_one(struct forge forge, const char *path, const char *stack, unsigned count,
                      uint32_t status)
{
    forge_create(&forge, path);
    forge_samples(&forge, stack, count);
    forge_end(&forge, status);
}

static struct forge with_event(const char *name, const char *unit, uint32_t flags, uint64_t period)
{
    return (struct forge){.events = {{name, name, unit, flags, period, period ? 0 : 1000}},
                          .sample.weight = period};
}

TEST(runs_that_sample_one_thing_in_different_modes_are_drawn_together)
{
    forge_one(with_event("cpu-clock", "ns", BOTH, 1000), "a.data", "alpha", 300, 0);
    struct forge other = with_event("cpu-clock:u", "ns", EVENT_USER, 1000);
    other.build = 1;
    forge_one(other, "b.data", "beta", 100, 0);
    assert_says("--format=folded a.data b.data", "app;alpha 300\napp;beta 100\n");
    assert_says("--format=svg a.data b.data", "beta (100 us, 25.00%)");
    assert_says("--format=folded a.data b.data", "only one of them has kernel time");
    assert_says("--diff=a.data b.data", "error: cannot compare different events");
    assert_says("--diff=a.data a.data b.data", "and not cpu-clock:u (100 samples)");
}

TEST(the_core_types_of_a_hybrid_cpu_are_drawn_and_compared_together)
{
    struct forge forge = {.events = {{"cpu_atom/cycles/u", "", "cycles"},
                                     {"cpu_core/cycles:u/", "", "cycles"},
                                     {"cpu_core/cycles/k", "", "cycles"}}};
    forge_create(&forge, "oprec.data");
    const char *const names[] = {"small", "big", "kernel"};
    for (uint32_t event = 0; event < 3; forge.sample.event = ++event)
        forge_samples(&forge, names[event], 100 * (event + 1));
    forge_end(&forge, 0);
    assert_says("--format=folded", "app;big 200\napp;small 100\nwarning: only cycles:u is shown, "
                                   "and not cycles:k (300 samples)");
    assert_says("--format=folded event:cycles:k", "app;kernel 300\n");
    assert_says(CSV "--diff=oprec.data", "[total],,300000.0,300000.0");
}

TEST(an_empty_first_event_gives_way_and_two_events_never_share_a_name)
{
    struct forge forge = {.events = {{"major-faults", "", "events", BOTH, 1},
                                     {"cpu-clock", "", "ns"},
                                     {"cpu-clock", "", "ns"}},
                          .sample.event = 1};
    forge_one(forge, "old.data", "work", 1000, 0);
    forge_one(forge, "new.data", "work", 2000, 0);
    assert_says("--format=folded old.data", "app;work 1000\nwarning: only cpu-clock is shown");
    assert_says(DIFF "--fail-above=5", "gate: work is 100.0% slower");
    assert_says("--format=csv old.data", "samples:cpu-clock,samples:cpu-clock#2,");
}

TEST(a_thread_has_a_row_for_each_name)
{
    struct forge forge = {0};
    forge_create(&forge, "oprec.data");
    forge_samples(&forge, "start", 1);
    SINK_PUT(forge.sink, RECORD_RENAME, .rename = {0, "loader"});
    forge_samples(&forge, "load", 299);
    SINK_PUT(forge.sink, RECORD_THREAD, .thread = {0, 100, "query"});
    forge.sample.thread = 1;
    forge_samples(&forge, "ask", 100);
    forge_end(&forge, 0);
    assert_says(CSV "--by=thread",
                "100,loader,300,300000,75.0\n/nowhere/app,100,app,app,100,query,100,");
    assert_says(CSV "-l comm:query", "ask,/nowhere/app,100,100000,100.0\n");
}

TEST(coverage_is_that_of_all_the_files_reported)
{
    const uint64_t covered[] = {100000000, 900000000};
    for (size_t i = 0; i < COUNT_OF(covered); i++) {
        struct forge forge = with_event("cpu-clock", "ns", BOTH, 1000);
        memcpy(forge.meta,
               (const char *[2][2]){{"recorder", "oprec 9"}, {"total-warnings", "reader"}},
               4 * sizeof(char *));
        forge_create(&forge, i ? "b.data" : "a.data");
        forge_samples(&forge, "work", 100);
        SINK_PUT(forge.sink, RECORD_TALLY, .tally = {TALLY_CPU_NS, 1000000000});
        SINK_PUT(forge.sink, RECORD_TALLY, .tally = {TALLY_COVERED_NS, covered[i]});
        forge_end(&forge, 0);
    }
    assert_says("a.data b.data", "Covered: 50%");
    assert_says("a.data b.data", "cover only 50%");
    assert_says("a.data", "cover only 10%");
    assert_omits("b.data", "warning");
}

TEST(advice_on_few_samples_fits_their_cause)
{
    forge_one(with_event("sched:sched_switch", "events", BOTH, 1), "oprec.data", "work", 5, 0);
    assert_omits("-l", "warning");
    forge_one(with_event("sched:sched_switch", "events", BOTH, 1), "oprec.data", "work", 0, 0);
    assert_says("-l", "it never happened in the target\n");
    assert_omits("-l", "-F");
    forge_one(with_event("page-faults", "events", BOTH, 50), "oprec.data", "work", 5, 0);
    assert_says("-l", "a lower count");
    forge_one(with_event("cpu-clock", "ns", BOTH, 0), "oprec.data", "work", 5, 0);
    assert_says("-l", "sample faster with -F");
    forge_one(with_event("samples", "samples", EVENT_COUNTED, 1), "oprec.data", "work", 5, 0);
    assert_says("-l", "ecord for longer");
    forge_one(with_event("cpu-clock", "ns", BOTH, 0), "oprec.data", "work", 5, 0);
    struct forge other = with_event("cpu-clock", "ns", BOTH, 0);
    other.build = 1;
    forge_one(other, "b.data", "rest", 500, 0);
    assert_says("-i work oprec.data b.data", "filters leave out the rest");
}

TEST(a_side_that_crashed_or_lost_much_cannot_pass_the_gate)
{
    forge_one((struct forge){0}, "old.data", "work", 1000, 0);
    forge_one((struct forge){0}, "new.data", "work", 100, 128 + SIGSEGV);
    assert_says(DIFF "--fail-above=5",
                "gate: --fail-above cannot compare these sides: the old command exited");
    assert_says("--diff=new.data new.data --fail-above=5", "cannot compare");
    forge_one((struct forge){0}, "new.data", "work", 100, 128 + SIGTERM);
    assert_omits("--diff=new.data new.data --fail-above=5", "gate:");

    struct forge forge = {0};
    forge_create(&forge, "new.data");
    forge_samples(&forge, "work", 1000);
    SINK_PUT(forge.sink, RECORD_TALLY, .tally = {TALLY_LOST, 1000});
    forge_end(&forge, 0);
    assert_says(DIFF "--fail-above=5", "the new side lost 1,000 records");
}

/* `count` samples in one function of a second image, which may have no name. */
static void forge_with_image(const char *path, struct record_image image, const char *name,
                             unsigned count)
{
    struct forge forge = {0};
    forge_create(&forge, path);
    forge_samples(&forge, "work", 10000);
    SINK_PUT(forge.sink, RECORD_IMAGE, .image = image);
    if (name)
        SINK_PUT(forge.sink, RECORD_SYMBOL, .symbol = {1, 0x1000, 0x40, 0, name});
    SINK_PUT(forge.sink, RECORD_FRAME, .frame = {1, 0x1004});
    SINK_PUT(forge.sink, RECORD_STACK, .stack = {NO_ID, 1});
    while (count--)
        SINK_PUT(forge.sink, RECORD_SAMPLE, .sample = {.weight = 1000, .stack = 1});
    forge_end(&forge, 0);
}

TEST(only_a_large_kernel_row_fails_the_gate)
{
    const struct record_image kernel = {IMAGE_KERNEL, "[kernel]"};
    forge_with_image("old.data", kernel, "clear_page", 10);
    forge_with_image("new.data", kernel, "clear_page", 250);
    assert_omits(DIFF "--fail-above=20", "gate:");
    forge_with_image("new.data", kernel, "clear_page", 1000);
    assert_says(DIFF "--fail-above=20", "gate: clear_page is");
}

TEST(names_on_one_side_only_are_no_change)
{
    forge_with_image(
        "old.data", (struct record_image){IMAGE_FILE, "/nowhere/lib.so", {(const uint8_t *)"1", 1}},
        NULL, 5000);
    forge_with_image(
        "new.data", (struct record_image){IMAGE_FILE, "/nowhere/lib.so", {(const uint8_t *)"2", 1}},
        "crunch", 5000);
    assert_omits(DIFF "--fail-above=5", "gate:");
    assert_says(DIFF "-n", "the old side lacks the names of lib.so");
}

TEST(a_kernel_that_is_one_row_without_privilege_is_no_change)
{
    const struct record_image kernel = {IMAGE_KERNEL, "[kernel]"};
    forge_with_image("old.data", kernel, "read_zero", 5000);
    forge_with_image("new.data", kernel, "[kernel]", 5000);
    assert_omits(DIFF "--fail-above=5", "gate:");
    assert_says(DIFF "-n", "the new side lacks the names of [kernel]");
}

TEST(stacks_on_one_side_only_are_not_compared_and_warnings_name_their_side)
{
    forge_one(with_event("cpu-clock", "ns", BOTH, 0), "old.data", "work", 1000, 0);
    forge_one(with_event("cpu-clock", "ns", BOTH | EVENT_STACKS, 0), "new.data", "main;work", 50,
              0);
    assert_says(DIFF "--ignore=setup", "error: the old side has no call stacks");
    assert_says(DIFF "--format=svg", "warning: the old side has no call stacks");
    assert_omits(DIFF "-n", "call stacks");
    assert_says(DIFF "-n", "warning: the new side: too few samples");
    assert_says("--diff=new.data old.data", "warning: the old side: too few samples");
    assert_omits("--diff=new.data new.data", "side: too few");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(runs_that_sample_one_thing_in_different_modes_are_drawn_together),
        FOLDER_TEST(the_core_types_of_a_hybrid_cpu_are_drawn_and_compared_together),
        FOLDER_TEST(an_empty_first_event_gives_way_and_two_events_never_share_a_name),
        FOLDER_TEST(a_thread_has_a_row_for_each_name),
        FOLDER_TEST(coverage_is_that_of_all_the_files_reported),
        FOLDER_TEST(advice_on_few_samples_fits_their_cause),
        FOLDER_TEST(a_side_that_crashed_or_lost_much_cannot_pass_the_gate),
        FOLDER_TEST(only_a_large_kernel_row_fails_the_gate),
        FOLDER_TEST(names_on_one_side_only_are_no_change),
        FOLDER_TEST(a_kernel_that_is_one_row_without_privilege_is_no_change),
        FOLDER_TEST(stacks_on_one_side_only_are_not_compared_and_warnings_name_their_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
