/* --processes, --waits and --spans, on recordings made to order. */
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include "libsample/base/clock.h"

#include <jansson.h>

#define MS NS_PER_MS
#define STEP_KEYS "name,source,elapsed_ns,cpu_ns,total_cpu_ns,on_path,path_ns,total_path_ns\n"

static json_t *row_at(json_t *report, size_t index)
{
    return json_array_get(json_object_get(report, "rows"), index);
}

static uint64_t number(json_t *row, const char *key)
{
    json_t *value = json_object_get(row, key);
    value = json_is_array(value) ? json_array_get(value, 0) : value;
    assert_true(json_is_integer(value));
    return (uint64_t)json_integer_value(value);
}

static const char *text(json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key)) ?: "(none)";
}

/* Adds a process with one thread, and one sample of `cost` ms unless that is 0. Times are in ms. */
static void add_process(struct forge *forge, struct record_process process, const char *command,
                        uint64_t end, uint64_t cost)
{
    uint32_t row = ++forge->sample.thread;
    process.start *= MS;
    SINK_PUT(forge->sink, RECORD_PROCESS, .process = process);
    SINK_PUT(forge->sink, RECORD_COMMAND, .command = {row, command});
    SINK_PUT(forge->sink, RECORD_THREAD, .thread = {row, process.pid, process.name});
    forge->sample.weight = cost * MS;
    forge_samples(forge, "main", cost > 0);
    SINK_PUT(forge->sink, RECORD_EXIT, .exit = {row, end * MS});
}

static void forge_build(void)
{
    struct forge forge = {.task = "make"};
    forge_create(&forge, "oprec.data");
    add_process(&forge, (struct record_process){101, 0, "make", 100, 10}, "make", 11, 1);
    add_process(&forge, (struct record_process){101, 0, "cc", 100, 11}, "cc a.c", 30, 9);
    add_process(&forge, (struct record_process){102, 0, "cc", 100, 30}, "cc b.c", 50, 12);
    add_process(&forge, (struct record_process){101, 0, "cc", 100, 50}, "cc huge.c", 500, 8);
    add_process(&forge, (struct record_process){103, 0, "cc1", 101, 60}, "cc1 huge.c", 490, 370);
    add_process(&forge, (struct record_process){104, 0, "sleep", 100, 500}, "sleep 0.5", 1000, 0);
    forge.sample.time = 1000 * MS;
    forge_end(&forge, 0);
}

TEST(a_fork_works_for_its_parent_until_its_exec_and_a_reused_pid_is_two_processes)
{
    forge_build();
    json_t *report = forge_json("--processes");
    static const struct {
        const char *command;
        uint64_t depth, start, own, total;
    } rows[] = {{"make", 0, 0, 1, 400},          {"cc a.c", 1, 11, 9, 9},
                {"cc b.c", 1, 30, 12, 12},       {"cc huge.c", 1, 50, 8, 378},
                {"cc1 huge.c", 2, 60, 370, 370}, {"sleep 0.5", 1, 500, 0, 0}};
    assert_int_equal(json_array_size(json_object_get(report, "rows")), COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(text(row_at(report, i), "command"), rows[i].command);
        assert_int_equal(number(row_at(report, i), "depth"), rows[i].depth);
        assert_int_equal(number(row_at(report, i), "start_ns"), rows[i].start * MS);
        assert_int_equal(number(row_at(report, i), "weight"), rows[i].own * MS);
        assert_int_equal(number(row_at(report, i), "total_weight"), rows[i].total * MS);
    }
    assert_int_equal(number(row_at(report, 1), "end_ns"), 30 * MS);
    assert_int_equal(number(row_at(report, 4), "parent"), 101);
    assert_true(json_is_null(json_object_get(row_at(report, 0), "end_ns")));
    json_decref(report);
}

TEST(like_commands_are_grouped_but_not_one_that_stands_out)
{
    forge_build();
    assert_says("--processes", "  2 x cc b.c\n");
    assert_says("--processes", "  cc huge.c\n");
    assert_says("--processes", "  sleep 0.5\n");
    assert_omits("--processes -t 10", "b.c");
    assert_omits("--processes comm:cc1", "sleep");
    assert_says("--processes --format=csv",
                "run,pid,parent,depth,command,start_ns,end_ns,weight,total_weight," STEP_KEYS);
}

TEST(processes_are_cut_to_the_heaviest_and_sorted_among_siblings)
{
    forge_build();
    assert_prints("--processes --top=3 --format=csv -n",
                  "1,100,,0,make,0,,1000000,400000000,"
                  "make,,1000000000,1000000,400000000,false,,\n"
                  "1,101,100,1,cc huge.c,50000000,500000000,8000000,378000000,"
                  "cc huge.c,huge.c,450000000,8000000,378000000,false,,\n"
                  "1,103,101,2,cc1 huge.c,60000000,490000000,370000000,370000000,"
                  "cc1 huge.c,huge.c,430000000,370000000,370000000,false,,\n");
    assert_says("--processes --top=3", "    cc1 huge.c\n2 more; --top=5 shows them\n");
    assert_says("--processes --sort=sample --format=csv",
                "370000000,false,,\n1,102,100,1,cc b.c,30000000,50000000,12000000,12000000,");
    assert_says("--processes -r --format=csv", "400000000,false,,\n1,104,100,1,sleep 0.5,");
    assert_says("--processes --by=run --format=csv", "\n1,104,100,1,sleep 0.5,");
}

TEST(each_cpu_has_its_own_tree_of_processes_and_threads_are_listed)
{
    struct forge forge = {.task = "make", .sample.cpu = 1};
    forge_create(&forge, "oprec.data");
    add_process(&forge, (struct record_process){101, 0, "cc", 100, 10}, "cc a.c", 30, 9);
    SINK_PUT(forge.sink, RECORD_THREAD, .thread = {1, 102, "helper"});
    forge.sample = (struct record_sample){.thread = 2, .weight = 2 * MS};
    forge_samples(&forge, "main", 1);
    forge_end(&forge, 0);
    assert_prints("--processes --by=cpu --format=csv",
                  "run,pid,parent,depth,command,cpu,start_ns,end_ns,weight,total_weight," STEP_KEYS
                  "1,100,,0,make,0,0,,0,2000000,make,,0,,,false,,\n"
                  "1,101,100,1,cc a.c,0,10000000,30000000,2000000,2000000,"
                  "cc a.c,a.c,20000000,,,false,,\n"
                  "1,100,,0,make,1,0,,0,9000000,make,,0,,,false,,\n"
                  "1,101,100,1,cc a.c,1,10000000,30000000,9000000,9000000,"
                  "cc a.c,a.c,20000000,,,false,,\n");
    assert_prints("--processes --by=thread --format=csv -n",
                  "1,101,100,1,cc a.c,cc,101,cc,10000000,30000000,9000000,9000000,"
                  "cc a.c,a.c,20000000,,,false,,\n"
                  "1,101,100,1,cc a.c,cc,102,helper,10000000,30000000,2000000,2000000,"
                  "cc a.c,a.c,20000000,,,false,,\n");
}

/* Each run and process has an image of its own for such code, with its own offsets. */
static void forge_script(const char *path, enum image_kind kind, uint64_t offset, uint32_t line)
{
    struct forge forge = {0};
    forge_create(&forge, path);
    SINK_PUT(forge.sink, RECORD_IMAGE, .image = {kind, "prog.py", .base = NO_ID});
    SINK_PUT(forge.sink, RECORD_SYMBOL, .symbol = {1, offset, 16, 0, "loop"});
    SINK_PUT(forge.sink, RECORD_LINE, .line = {1, offset, 16, 0, "loop", "prog.py", line});
    SINK_PUT(forge.sink, RECORD_FRAME, .frame = {1, offset + 1});
    SINK_PUT(forge.sink, RECORD_STACK, .stack = {NO_ID, 0});
    for (int i = 0; i < 10; i++)
        SINK_PUT(forge.sink, RECORD_SAMPLE, .sample = forge.sample);
    forge_end(&forge, 0);
}

TEST(interpreted_and_generated_code_has_one_listing_for_all_runs)
{
    static const enum image_kind kinds[] = {IMAGE_INTERPRETED, IMAGE_JIT};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        forge_script("a.data", kinds[i], 0x100, 2);
        forge_script("b.data", kinds[i], 0x200, 3);
        forge_script("c.data", kinds[i], 0x300, 3);
        assert_says("--source ?.data", "loop total:     30  100.00 */\n"
                                       "               :/* prog.py:2 */\n"
                                       "    10   33.33 :    2  (source not available)\n"
                                       "    20   66.67 :    3  (source not available)\n\n");
        assert_says("--source --inclusive ?.data", "total:     30  100.00     30  100.00 */");
    }
}

TEST(a_diff_by_host_counts_the_runs_of_each_host)
{
    static const struct {
        const char *path, *host;
        unsigned samples;
    } runs[] = {{"old1", "a", 100},
                {"old2", "b", 200},
                {"old3", "b", 400},
                {"new1", "a", 100},
                {"new2", "c", 50}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct forge forge = {.meta = {{"host", runs[i].host}}};
        forge_create(&forge, runs[i].path);
        forge_samples(&forge, "main", runs[i].samples);
        forge_end(&forge, 0);
    }
    const char *command = "{ old? } { new? } --by=host --format=csv";
    assert_says(command, "\n[total],,a,100000.0,100000.0,0.0,");
    assert_says(command, "\nmain,/nowhere/app,b,300000.0,0.0,-300000.0,");
    assert_says(command, "\nmain,/nowhere/app,c,0.0,50000.0,50000.0,");
}

static void begin_wall(struct forge *forge)
{
    *forge = (struct forge){.meta = {{"wakers", "yes"}},
                            .events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS},
                                       {"off-cpu", "off-cpu", "ns", EVENT_STACKS}}};
    forge_create(forge, "oprec.data");
    SINK_PUT(forge->sink, RECORD_THREAD, .thread = {0, 101, "holder"});
    SINK_PUT(forge->sink, RECORD_THREAD, .thread = {0, 102, "spare"});
    forge->sample.weight = MS;
    forge_samples(forge, "main", 100);
}

static void add_wait(struct forge *forge, struct record_wait wait, const char *stack,
                     const char *waker)
{
    wait.time = forge->sample.time;
    forge->sample.time += wait.length;
    wait.stack = forge_stack(forge, stack);
    wait.waker = waker ? 1 : NO_ID;
    wait.waker_stack = waker ? forge_stack(forge, waker) : NO_ID;
    SINK_PUT(forge->sink, RECORD_WAIT, .wait = wait);
}

TEST(a_wait_names_the_own_function_and_who_ended_it)
{
    struct forge forge;
    begin_wall(&forge);
    add_wait(&forge, (struct record_wait){.length = 200 * MS, WAIT_SLEEP}, "main;nap;__nanosleep",
             NULL);
    const char *queue = "main;queue;pthread_mutex_lock;k:futex_wait;k:schedule";
    add_wait(&forge, (struct record_wait){.length = 250 * MS, WAIT_LOCK}, queue, NULL);
    add_wait(&forge, (struct record_wait){.length = 50 * MS, WAIT_LOCK, 1}, queue,
             "hog;pthread_mutex_unlock;k:futex_wake");
    add_wait(&forge, (struct record_wait){.length = 10 * MS, WAIT_IO}, "main;load", NULL);
    add_wait(&forge, (struct record_wait){2, .length = 900 * MS, WAIT_POLL}, "idle", NULL);
    forge_end(&forge, 0);

    json_t *report = forge_json("--waits"), *lock = row_at(report, 0);
    assert_string_equal(text(lock, "kind"), "lock");
    assert_string_equal(text(lock, "symbol"), "queue");
    assert_int_equal(number(lock, "count"), 1);
    assert_int_equal(number(lock, "p50_ns"), 300 * MS);
    json_t *waker = json_array_get(json_object_get(lock, "wakers"), 0);
    assert_string_equal(text(waker, "symbol"), "hog");
    assert_string_equal(text(waker, "thread"), "holder");
    assert_int_equal(number(waker, "total_ns"), 300 * MS);
    assert_string_equal(text(row_at(report, 1), "symbol"), "nap");
    assert_string_equal(
        text(json_array_get(json_object_get(row_at(report, 2), "wakers"), 0), "symbol"), "outside");
    assert_string_equal(text(row_at(report, 3), "symbol"), "idle");
    json_decref(report);
    assert_says("--waits", "ended by hog in thread holder\n");
    assert_says("--waits --format=csv",
                "lock,queue,1,300000000,300000000,300000000,300000000,false,hog,holder,,\n");
    assert_says("--waits --time=0.1-0.2 --format=csv", "sleep,nap,1,100000000,");
}

TEST(percentiles_of_waits_are_within_two_percent)
{
    struct forge forge;
    begin_wall(&forge);
    for (uint64_t i = 0; i < 1000; i++)
        add_wait(&forge, (struct record_wait){.length = (i * 7 % 1000 + 1) * NS_PER_US, WAIT_IO},
                 i % 2 ? "main;a;load" : "main;b;load", NULL);
    add_wait(&forge, (struct record_wait){.length = MS, WAIT_LOCK, .estimated = 1}, "main", NULL);
    forge_end(&forge, 0);
    assert_says("--waits", "too frequent to follow");
    json_t *report = forge_json("--waits"), *row = row_at(report, 0);
    assert_int_equal(number(row, "count"), 1000);
    assert_int_equal(number(row, "total_ns"), 500500 * NS_PER_US);
    assert_between(number(row, "p50_ns"), 490000, 510000);
    assert_between(number(row, "p99_ns"), 970200, 1000000);
    assert_int_equal(number(row, "max_ns"), MS);
    json_decref(report);
}

TEST(spans_have_exact_percentiles_and_leave_out_the_unfinished)
{
    struct forge forge;
    begin_wall(&forge);
    for (uint64_t i = 1; i <= 200; i++)
        SINK_PUT(forge.sink, RECORD_SPAN,
                 .span = {0, "request", i, 0, i * 1000 * MS, i * MS, MS / 2});
    SINK_PUT(forge.sink, RECORD_SPAN,
             .span = {0, "request", 201, 0, 201000 * MS, 900 * MS, 0, SPAN_UNFINISHED});
    SINK_PUT(forge.sink, RECORD_SPAN, .span = {0, "load", 202, 0, 202000 * MS, MS});
    forge_end(&forge, 0);
    assert_says(
        "--spans --format=csv",
        "name,count,total_ns,p50_ns,p99_ns,max_ns,unfinished,cpu_ns,wait_ns\n"
        "request,200,20100000000,100000000,198000000,200000000,1,20000000000,100000000\nload,1,");
    assert_says("--spans", "request (and 1 unfinished)\n");
}

TEST(a_misspelt_file_does_not_get_the_spans_of_another)
{
    struct forge forge;
    begin_wall(&forge);
    forge_samples(&forge, "work", 1);
    SINK_PUT(forge.sink, RECORD_SPAN, .span = {0, "load", 1, 0, 1000 * MS, MS});
    forge_end(&forge, 0);
    assert_says("--spans app", "load");
    assert_says("--spans other.dta", "names no recording");
}

TEST(an_empty_report_names_the_timers_or_the_pause_that_may_be_its_cause)
{
    struct forge forge = {
        .events = {{"cpu-clock", "cpu-clock", "ns", EVENT_USER | EVENT_TIMER, .period = MS}}};
    forge_create(&forge, "oprec.data");
    SINK_PUT(forge.sink, RECORD_TALLY, .tally = {TALLY_PAUSED_NS, MS});
    forge_end(&forge, 0);
    assert_says("--spans", "need perf events");
    assert_says("--symbols", "no samples: the recording was paused");
}

TEST(a_recording_without_waits_or_spans_says_how_to_get_them)
{
    forge_build();
    assert_says("--waits", "--wall");
    assert_says("--spans", "--span");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_fork_works_for_its_parent_until_its_exec_and_a_reused_pid_is_two_processes),
        FOLDER_TEST(like_commands_are_grouped_but_not_one_that_stands_out),
        FOLDER_TEST(processes_are_cut_to_the_heaviest_and_sorted_among_siblings),
        FOLDER_TEST(each_cpu_has_its_own_tree_of_processes_and_threads_are_listed),
        FOLDER_TEST(interpreted_and_generated_code_has_one_listing_for_all_runs),
        FOLDER_TEST(a_diff_by_host_counts_the_runs_of_each_host),
        FOLDER_TEST(a_wait_names_the_own_function_and_who_ended_it),
        FOLDER_TEST(percentiles_of_waits_are_within_two_percent),
        FOLDER_TEST(spans_have_exact_percentiles_and_leave_out_the_unfinished),
        FOLDER_TEST(a_misspelt_file_does_not_get_the_spans_of_another),
        FOLDER_TEST(an_empty_report_names_the_timers_or_the_pause_that_may_be_its_cause),
        FOLDER_TEST(a_recording_without_waits_or_spans_says_how_to_get_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
