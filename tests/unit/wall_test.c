/* Waits, spans and --latency, on forged recordings whose answers are exact. */
#include "libsample/base/clock.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include <stdio.h>

#define CSV "--format=csv -n "
#define FOLDED "--format=folded --weight "

static struct forge new_forge(void)
{
    return (struct forge){.events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS},
                                     {"off-cpu", "off-cpu", "ns", EVENT_STACKS}},
                          .meta = {{"default-event", "wall"}},
                          .sample.weight = NS_PER_MS};
}

/* One sample a millisecond. */
static void run_for(struct forge *forge, const char *stack, unsigned ms)
{
    for (; ms; ms--, forge->sample.time += NS_PER_MS)
        forge_samples(forge, stack, 1);
}

static void wait_for(struct forge *forge, const char *stack, enum wait_kind kind, unsigned ms)
{
    uint32_t leaf = forge_stack(forge, stack);
    SINK_PUT(forge->sink, RECORD_WAIT,
             .wait = {forge->sample.thread, forge->sample.time, ms * NS_PER_MS, kind, 0, leaf,
                      forge->sample.span, NO_ID, NO_ID});
    forge->sample.time += ms * NS_PER_MS;
}

static void forge_day(const char *path, struct forge forge, unsigned nap_ms)
{
    forge_create(&forge, path);
    run_for(&forge, "main;work", 100);
    wait_for(&forge, "main;nap;k:do_nanosleep;k:schedule;k:__schedule", WAIT_BLOCKED, nap_ms);
    wait_for(&forge, "main;queue", WAIT_LOCK, 300);
    wait_for(&forge, "main;work", WAIT_RUNNABLE, 50);
    wait_for(&forge, "main;odd;k:schedule", WAIT_BLOCKED, 350);
    forge_end(&forge, 0);
}

TEST(wall_time_is_all_of_a_threads_time_and_each_wait_ends_in_its_kind)
{
    forge_day("oprec.data", new_forge(), 200);
    assert_says(FOLDED "oprec.data",
                "app;main;odd;[blocked] 350000000\napp;main;queue;[lock] 300000000\n"
                "app;main;nap;do_nanosleep;[sleep] 200000000\napp;main;work "
                "100000000\napp;main;work;[runnable] 50000000\n");
    assert_says(FOLDED "--scheduler", "do_nanosleep;schedule;__schedule;[sleep] 200000000\n");
    assert_says(FOLDED "--hide=nanosleep", "nap;[sleep] 200000000\n");
    assert_says("-l --focus=lock.$", "300ms     100.00  [lock]\n");
    assert_says("-l", "Threads: 10.0% running, 35.0% blocked (cause unknown), 5.0% runnable, 20.0% "
                      "sleep, 30.0% lock");
    assert_says("--format=json event:off-cpu", "\"samples\": 3, \"weight\": 850000000,");

    struct forge plain = new_forge();
    plain.meta[0][0] = NULL;
    forge_day("oprec.data", plain, 200);
    assert_omits("-l", "wall");
    assert_says("--format=json event:wall", "\"weight\": 1000000000,");
}

TEST(each_slice_of_time_gets_its_part_of_a_wait)
{
    forge_day("oprec.data", new_forge(), 2000);
    assert_says(FOLDED "--time=500ms-750ms", "app;main;nap;do_nanosleep;[sleep] 250000000\n");
    assert_says("--format=json event:off-cpu --time=2s-2.2s", "\"weight\": 200000000,");
    assert_says("--format=jsonl --focus=nap", "\"samples\":1,\"weight\":900000000}\n{\"time\":1,");
    assert_says("--format=jsonl --focus=nap", "\"weight\":1000000000}\n{\"time\":2,");
    assert_says("--format=jsonl --focus=nap", "\"weight\":100000000}\n");
}

TEST(a_diff_of_waits_is_by_the_function_that_waited)
{
    forge_day("old.data", new_forge(), 200);
    forge_day("new.data", new_forge(), 900);
    assert_says(CSV "--diff=old.data new.data", "nap,/nowhere/app,200000000.0,900000000.0,");
    assert_says(CSV "--diff=old.data new.data event:off-cpu",
                "nap,/nowhere/app,200000000.0,900000000.0,");
}

TEST(every_view_blames_the_same_function_for_a_wait)
{
    struct forge forge = new_forge();
    forge_create(&forge, "oprec.data");
    wait_for(&forge, "main;load;wrapper;pthread_cond_wait;k:futex_wait", WAIT_BLOCKED, 300);
    wait_for(&forge, "k:do_nanosleep", WAIT_BLOCKED, 100);
    forge_end(&forge, 0);
    assert_says(CSV "--waits", "idle,wrapper,1,");
    assert_says(CSV "--diff=oprec.data", "\nwrapper,/nowhere/app,300000000.0,");
    assert_says(CSV "--waits --hide=wrapper", "idle,load,1,");
    assert_says(CSV "--diff=oprec.data --hide=wrapper", "\nload,/nowhere/app,300000000.0,");
    assert_says(CSV "--waits", "sleep,[sleep],1,");
    assert_says(CSV "--diff=oprec.data", "\n[sleep],[off-cpu],100000000.0,");
    assert_says(CSV "--waits -i wrapper", "idle,wrapper,1,");
    assert_omits(CSV "--waits -e wrapper", "\nidle,");
}

TEST(idle_threads_come_last_and_prune_nothing)
{
    struct forge forge = new_forge();
    forge_create(&forge, "oprec.data");
    run_for(&forge, "main;work", 100);
    for (forge.sample.thread = 1; forge.sample.thread <= 500; forge.sample.thread++) {
        SINK_PUT(forge.sink, RECORD_THREAD, .thread = {0, 100 + forge.sample.thread, "pool"});
        forge.sample.time = 0;
        wait_for(&forge, "worker", WAIT_POLL, 200);
    }
    forge_end(&forge, 0);
    assert_says("--tree", "symbol name\n100ms");
    assert_says("-n --tree", " work\n-- threads that only idled\n");
    assert_says("--format=csv -l --by=thread", "percent,idle\nwork,");
}

TEST(a_span_filter_keeps_what_is_inside_and_slowest_picks_among_them)
{
    struct forge forge = new_forge();
    forge_create(&forge, "oprec.data");
    for (uint64_t request = 0; request < 100; request++) {
        uint64_t start = forge.sample.time, id = forge.sample.span = 2 * request + 1;
        run_for(&forge, "main;common", 10);
        if (request % 20 == 7) {
            forge.sample.span = id + 1;
            run_for(&forge, "main;rare", 60);
            SINK_PUT(forge.sink, RECORD_SPAN,
                     .span = {0, "inner", id + 1, id, start + 10 * NS_PER_MS, 60 * NS_PER_MS});
        }
        SINK_PUT(forge.sink, RECORD_SPAN,
                 .span = {0, "request", id, 0, start, forge.sample.time - start});
        forge.sample.span = 0;
        run_for(&forge, "main;between", 1);
    }
    SINK_PUT(forge.sink, RECORD_SPAN, .span = {0, "brief", 201, 0, forge.sample.time, NS_PER_US});
    forge_end(&forge, 0);
    assert_says(FOLDED "span:request", "app;main;common 1000000000\napp;main;rare 300000000\n");
    assert_omits(FOLDED "span:request", "between");
    assert_says(FOLDED "span:request --slowest=5",
                "app;main;rare 300000000\napp;main;common 50000000\n");
    assert_omits(FOLDED "span:inner", "common");
    assert_says(CSV "--spans --focus=rare", "request,5,350000000,");
    assert_omits(CSV "--spans --focus=rare", "brief");
    assert_says(CSV "--spans --ignore=rare", "brief,1,");
    assert_omits(CSV "--spans --ignore=rare", "inner");
    assert_says("span:other", "holds these spans: request, inner");
    assert_says("--slowest=5", "add span:NAME");
}

TEST(wall_time_leaves_none_of_its_parts_out)
{
    forge_day("oprec.data", new_forge(), 200);
    assert_omits("--format=firefox", "is shown, and not");
}

TEST(latency_gives_a_serial_phase_its_share_of_the_elapsed_time)
{
    struct forge forge = {.sample.weight = NS_PER_MS};
    forge_create(&forge, "oprec.data");
    SINK_PUT(forge.sink, RECORD_THREAD, .thread = {0, 101, "helper"});
    run_for(&forge, "serial", 20000);
    for (unsigned turn = 0; turn < 40000; turn++) {
        forge.sample.thread = forge.sample.cpu = turn % 2;
        forge.sample.time += (turn % 2 ? 300 : 700) * NS_PER_US;
        forge_samples(&forge, "parallel", 1);
    }
    forge_end(&forge, 0);
    assert_says(CSV "-l", "serial,/nowhere/app,20000,20000000000,33.3333\n");
    assert_says(CSV "--latency", "serial,/nowhere/app,20000,20000000000,50.0\n");
    assert_says(CSV "--latency tid:101", "parallel,/nowhere/app,20000,10000000000,100.0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(wall_time_is_all_of_a_threads_time_and_each_wait_ends_in_its_kind),
        FOLDER_TEST(each_slice_of_time_gets_its_part_of_a_wait),
        FOLDER_TEST(a_diff_of_waits_is_by_the_function_that_waited),
        FOLDER_TEST(every_view_blames_the_same_function_for_a_wait),
        FOLDER_TEST(idle_threads_come_last_and_prune_nothing),
        FOLDER_TEST(a_span_filter_keeps_what_is_inside_and_slowest_picks_among_them),
        FOLDER_TEST(wall_time_leaves_none_of_its_parts_out),
        FOLDER_TEST(latency_gives_a_serial_phase_its_share_of_the_elapsed_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
