/* --processes on builds, scripts, pipelines and pools that are made to order. Times are in ms. */
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#include "libsample/base/buffer.h"
#include "libsample/base/clock.h"

#include <jansson.h>

#define MS NS_PER_MS

struct scene {
    struct forge forge;
    uint32_t processes, threads, calls; /* the last row of each */
    uint64_t now;                       /* of the last thread */
};

struct program {
    uint32_t pid, parent;
    uint64_t start, end;
    const char *command;
    uint32_t input, output;
};

/* The root is pid 100, and is the current thread. */
static void begin(struct scene *scene, const char *command, uint64_t end, bool wall)
{
    *scene = (struct scene){{.task = "root"}};
    if (wall)
        scene->forge = (struct forge){.task = "root",
                                      .meta = {{"default-event", "wall"}},
                                      .events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS, MS},
                                                 {"off-cpu", "off-cpu", "ns", EVENT_STACKS}}};
    forge_create(&scene->forge, "oprec.data");
    SINK_PUT(scene->forge.sink, RECORD_COMMAND, .command = {0, command});
    SINK_PUT(scene->forge.sink, RECORD_EXIT, .exit = {0, end * MS});
}

static void finish(struct scene *scene, uint64_t end)
{
    scene->forge.sample.time = end * MS;
    forge_end(&scene->forge, 0);
}

static void add_thread(struct scene *scene, uint32_t tid, const char *name, uint64_t start)
{
    SINK_PUT(scene->forge.sink, RECORD_THREAD, .thread = {scene->processes, tid, name});
    scene->forge.sample.thread = ++scene->threads;
    scene->now = start;
}

static void add(struct scene *scene, struct program is)
{
    AUTO_FREE char *name = must_memdup(is.command, strcspn(is.command, " "));
    struct sink *sink = scene->forge.sink;
    SINK_PUT(sink, RECORD_IMAGE, .image = {IMAGE_FILE, name});
    uint32_t row = ++scene->processes;
    SINK_PUT(sink, RECORD_PROCESS,
             .process = {is.pid, row, basename(name), is.parent, is.start * MS});
    SINK_PUT(sink, RECORD_COMMAND, .command = {row, is.command, is.input, is.output});
    SINK_PUT(sink, RECORD_EXIT, .exit = {row, is.end * MS});
    add_thread(scene, is.pid, basename(name), is.start);
}

static void run_in(struct scene *scene, const char *stack, uint64_t length)
{
    scene->forge.sample.weight = MS;
    for (; length; length--) {
        scene->forge.sample.time = ++scene->now * MS - NS_PER_US;
        forge_samples(&scene->forge, stack, 1);
    }
}

static void run(struct scene *scene, uint64_t length)
{
    run_in(scene, "main", length);
}

static void wait_in(struct scene *scene, const char *stack, uint64_t length, enum wait_kind kind,
                    const char *call)
{
    uint32_t id = forge_stack(&scene->forge, stack);
    SINK_PUT(scene->forge.sink, RECORD_WAIT,
             .wait = {scene->forge.sample.thread, scene->now * MS, length * MS, kind, .stack = id,
                      .waker = NO_ID, .waker_stack = NO_ID, .call = *call ? ++scene->calls : 0,
                      .call_text = call});
    scene->now += length;
}

static void wait_for(struct scene *scene, uint64_t length, enum wait_kind kind, const char *call)
{
    wait_in(scene, "main", length, kind, call);
}

static void add_value(struct buffer *text, const char *key, json_t *value)
{
    value = json_is_array(value) ? json_array_get(value, 0) : value;
    assert_non_null(value);
    if (json_is_string(value))
        buffer_printf(text, "%s", json_string_value(value));
    else if (json_is_number(value))
        buffer_printf(text, "%.0f",
                      json_number_value(value) /
                          (strstr(key, "_ns") || strstr(key, "weight") ? (double)MS : 1));
    else
        buffer_printf(text, "%s", json_is_true(value) ? "yes" : json_is_null(value) ? "-" : "no");
}

/* Holds the given keys of each object in a list of the JSON report to a line of `wanted`. */
static void assert_list(const char *arguments, const char *list, const char *keys,
                        const char *wanted)
{
    json_t *report = forge_json(arguments), *objects = json_object_get(report, list);
    assert_non_null(objects);
    AUTO(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < json_array_size(objects); i++) {
        AUTO_FREE char *copy = must_strdup(keys);
        for (char *rest = copy; rest;) {
            const char *key = strsep(&rest, " ");
            add_value(&text, key, json_object_get(json_array_get(objects, i), key));
            buffer_printf(&text, "%s", rest ? "," : "\n");
        }
    }
    json_decref(report);
    assert_string_equal(buffer_text(&text), wanted);
}

#define assert_steps(keys, wanted) assert_list("--processes", "rows", keys, wanted)
#define assert_stages(wanted)                                                                      \
    assert_list("--processes", "stages",                                                           \
                "name running_percent no_cpu_percent starved_percent backed_up_percent "           \
                "bottleneck",                                                                      \
                wanted)

TEST(a_step_is_named_by_its_source_or_else_by_its_first_words)
{
    static const char *const cases[][2] = {
        {"gcc -O2 -MT a.o -include pre.c -c -o a.o ../src/lib/a.c", "gcc lib/a.c,../src/lib/a.c"},
        {"/usr/bin/x86_64-linux-gnu-g++-12 -c ./b.cpp c.cc", "g++-12 b.cpp +1,./b.cpp"},
        {"/usr/lib/cc1plus -dumpbase x.cc -dumpbase-ext .cc 'd e.cc' -o /tmp/ccA.s",
         "cc1plus d e.cc,d e.cc"},
        {"clang-16 -cc1 -main-file-name x.c -x c f.c", "clang-16 f.c,f.c"},
        {"rustc --crate-name serde src/lib.rs", "rustc src/lib.rs (serde),src/lib.rs"},
        {"javac -cp lib.jar A.java B.java", "javac A.java +1,A.java"},
        {"/go/pkg/tool/compile -o _pkg_.a -p fmt ./print.go", "compile print.go,./print.go"},
        {"as -o boot.o boot.s", "as boot.s,boot.s"},
        {"ld.gold -o build/app a.o", "ld.gold -o app,-"},
        {"ccache cc -c g.c", "ccache g.c,g.c"},
        {"/bin/bash ./libtool --mode=compile gcc -c -o h.lo h.c", "libtool h.c,h.c"},
        {"/usr/bin/gzip -9", "gzip -9,-"},
        {"python3.11 -u tools/gen.py out.c", "python3.11 gen.py out.c,-"},
        {"sh -c 'cd x && make'", "sh -c 'cd x && make',-"},
        {"cat a.c", "cat a.c,-"},
    };
    struct scene scene;
    begin(&scene, "make", 100, false);
    AUTO(buffer_free) struct buffer wanted = {0};
    buffer_printf(&wanted, "make,-\n");
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        add(&scene, (struct program){101 + i, 100, i + 1, i + 2, cases[i][0]});
        buffer_printf(&wanted, "%s\n", cases[i][1]);
    }
    run(&scene, 1);
    finish(&scene, 100);
    assert_steps("name source", buffer_text(&wanted));
}

TEST(a_compile_step_lends_its_source_to_its_passes_and_its_shell)
{
    struct scene scene;
    begin(&scene, "make", 100, false);
    add(&scene, (struct program){101, 100, 1, 90, "sh -c 'gcc $CFLAGS && mv a.Tpo a.Po'"});
    add(&scene, (struct program){102, 101, 2, 80, "gcc -o app a.c"});
    run(&scene, 1);
    add(&scene, (struct program){103, 102, 3, 50, "cc1"});
    run(&scene, 40);
    add(&scene, (struct program){104, 102, 50, 60, "as -o /tmp/ccB.o /tmp/ccA.s"});
    add(&scene, (struct program){105, 102, 60, 70, "ld -o app /tmp/ccB.o"});
    add(&scene, (struct program){106, 101, 81, 82, "mv a.Tpo a.Po"});
    finish(&scene, 100);
    assert_steps("name", "make\nsh (a.c)\ngcc a.c\ncc1 a.c\nas a.c\nld -o app\nmv a.Tpo a.Po\n");
    assert_says("--processes", "  as a.c\n");
    assert_says("--by=process", "102 gcc a.c");
    assert_says("--by=process --format=folded", "102 gcc -o app a.c;");
    assert_says("--processes -f", "  as -o /tmp/ccB.o /tmp/ccA.s\n");
}

TEST(a_shell_keeps_the_work_that_it_did_before_an_exec)
{
    struct scene scene;
    begin(&scene, "sh script", 400, false);
    add(&scene, (struct program){101, 100, 0, 100, "sh script"});
    run(&scene, 100);
    add(&scene, (struct program){101, 100, 0, 102, "cat /dev/null"});
    run(&scene, 2);
    add(&scene, (struct program){102, 100, 110, 160, "sh -c work"});
    run(&scene, 50);
    add(&scene, (struct program){102, 100, 160, 161, "env true"});
    run(&scene, 1);
    add(&scene, (struct program){102, 100, 161, 164, "true"});
    run(&scene, 3);
    add(&scene, (struct program){103, 100, 200, 300, "sh script"});
    add(&scene, (struct program){104, 103, 210, 290, "sleep 0.08"});
    add(&scene, (struct program){103, 100, 300, 310, "ls"});
    finish(&scene, 400);
    assert_steps("name depth start_ns elapsed_ns cpu_ns total_cpu_ns",
                 "sh script,0,0,400,100,156\n"
                 "cat null,1,100,2,2,2\n"
                 "sh -c work,1,110,54,51,54\n"
                 "true,2,161,3,3,3\n"
                 "sh script (subshell),1,200,110,0,0\n"
                 "sleep 0.08,2,210,80,0,0\n"
                 "ls,2,300,10,0,0\n");
}

static void forge_parallel_script(bool wall)
{
    struct scene scene;
    begin(&scene, "sh script", 1000, wall);
    wait_for(&scene, 400, WAIT_CHILD, "");
    wait_for(&scene, 600, WAIT_CHILD, "");
    add(&scene, (struct program){101, 100, 0, 400, "sh wrap"});
    wait_for(&scene, 400, WAIT_CHILD, "");
    add(&scene, (struct program){102, 101, 0, 400, "sleep 0.4"});
    wait_for(&scene, 400, WAIT_SLEEP, "");
    add(&scene, (struct program){103, 100, 1, 300, "bzip2 a"});
    run(&scene, 299);
    add(&scene, (struct program){104, 100, 400, 1000, "xz b"});
    run(&scene, 200);
    wait_for(&scene, 400, WAIT_RUNNABLE, "");
    finish(&scene, 1000);
}

TEST(wall_time_counts_no_wrapper_twice_and_shows_the_critical_path)
{
    forge_parallel_script(true);
    assert_steps("name total_weight total_cpu_ns on_path path_ns total_path_ns",
                 "sh script,1000,499,yes,0,1000\n"
                 "sh wrap,400,0,yes,0,400\n"
                 "sleep 0.4,400,0,yes,400,400\n"
                 "bzip2 a,299,299,no,0,0\n"
                 "xz b,600,200,yes,600,600\n");
    assert_prints("--processes -n", " 1.00 s  100.00  100.00    0 ns  499 ms  sh script\n"
                                    " 400 ms   40.00   40.00    0 ns    0 ns    sh wrap\n"
                                    " 400 ms   40.00   40.00    0 ns    0 ns      sleep 0.4\n"
                                    " 299 ms   29.90       - 1.00 ms  299 ms    bzip2 a\n"
                                    " 600 ms   60.00   60.00  400 ms  200 ms    xz b\n");
    assert_list("--processes --time=300ms-500ms", "rows", "name total_weight total_path_ns",
                "sh script,200,200\nsh wrap,100,100\nsleep 0.4,100,100\nxz b,100,100\n");
    assert_list("--processes event:elapsed -t 1", "rows", "name total_weight",
                "sh script,1000\nsh wrap,400\nsleep 0.4,400\nxz b,600\n");
    assert_says("--processes --format=csv", ",weight,total_weight,");
    assert_stages("");
}

TEST(a_flat_recording_marks_the_chain_of_steps_that_ended_last)
{
    forge_parallel_script(false);
    assert_steps("name on_path path_ns",
                 "sh script,yes,-\nsh wrap,yes,-\nsleep 0.4,yes,-\nbzip2 a,no,-\nxz b,yes,-\n");
    assert_says("--processes", "299 ms     bzip2 a\n");
    assert_says("--processes", "600 ms*    xz b\n");
}

TEST(a_large_build_fits_a_screen_and_names_its_longest_steps)
{
    struct scene scene;
    begin(&scene, "make", 8000, false);
    for (uint32_t i = 0; i < 400; i++) {
        uint64_t start = i * UINT64_C(20), length = i % 50 == 7 ? 19 : 10;
        AUTO_FREE char *driver = must_asprintf("gcc -c f%u.c", i);
        AUTO_FREE char *pass = must_asprintf("cc1 f%u.c", i);
        add(&scene, (struct program){1000 + i, 100, start, start + length, driver});
        add(&scene, (struct program){2000 + i, 1000 + i, start, start + length, pass});
        run(&scene, length);
    }
    finish(&scene, 8000);
    AUTO_FREE char *text = forge_report("--processes -n");
    size_t lines = 0;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    assert_int_equal(lines, 1 + 2 * (8 + 1));
    for (unsigned i = 7; i < 400; i += 50) {
        AUTO_FREE char *row = must_asprintf("  gcc f%u.c\n", i);
        assert_non_null(strstr(text, row));
    }
    assert_non_null(strstr(text, " 3.92 s    392 x gcc f0.c\n"));
    assert_says("--processes", "CPU by program: cc1 100%\n");
    assert_says("--processes -t 0", "    cc1 f399.c\n");
}

static void begin_pipeline(struct scene *scene, const char *shell)
{
    begin(scene, shell, 1000, true);
    wait_for(scene, 1000, WAIT_CHILD, "");
    add(scene, (struct program){101, 100, 0, 1000, "cat big", 0, 11});
    run(scene, 50);
    wait_for(scene, 50, WAIT_IO, "read /big");
    wait_for(scene, 900, WAIT_IO, "write pipe:[11]");
}

static void finish_pipeline(struct scene *scene)
{
    add(scene, (struct program){109, 100, 0, 1000, "sha256sum", 12, 0});
    wait_for(scene, 980, WAIT_IO, "read pipe:[12]");
    run(scene, 20);
    finish(scene, 1000);
}

TEST(the_bottleneck_of_a_pipeline_may_never_wait)
{
    struct scene scene;
    begin_pipeline(&scene, "sh job");
    add(&scene, (struct program){102, 100, 0, 1000, "gzip -9", 11, 12});
    run(&scene, 700);
    wait_for(&scene, 300, WAIT_RUNNABLE, "");
    finish_pipeline(&scene);
    assert_stages("cat big,5,0,0,90,no\ngzip -9,70,30,0,0,yes\nsha256sum,2,0,98,0,no\n");
    assert_steps("starved_percent bottleneck", "-,-\n0,no\n0,yes\n98,no\n");
    assert_says("--processes", "  gzip -9  <- bottleneck\n");
    assert_says("--processes --format=markdown",
                "| 5.00 | 0.00 | 0.00 | 90.00 | 5.00 | `cat big` |");
    assert_list("--processes comm:cat", "stages", "name", "");
}

TEST(a_stage_may_be_a_subshell_whose_pipes_are_not_seen)
{
    struct scene scene;
    begin_pipeline(&scene, "sh job");
    add(&scene, (struct program){102, 100, 0, 1000, "sh job"});
    run(&scene, 1000);
    finish_pipeline(&scene);
    assert_stages("cat big,5,0,0,90,no\nsh job (subshell),100,0,0,0,yes\nsha256sum,2,0,98,0,no\n");
}

TEST(a_stage_has_the_processes_within_it_and_may_be_slow_without_running)
{
    struct scene scene;
    begin_pipeline(&scene, "sh job");
    add(&scene, (struct program){102, 100, 0, 1000, "sh wrap", 11, 12});
    wait_for(&scene, 1000, WAIT_CHILD, "");
    add(&scene, (struct program){103, 102, 0, 1000, "upload", 11, 12});
    wait_for(&scene, 100, WAIT_IO, "read pipe:[11]");
    run(&scene, 100);
    wait_for(&scene, 800, WAIT_IO, "recvfrom 127.0.0.1:80");
    finish_pipeline(&scene);
    assert_stages("cat big,5,0,0,90,no\nupload,10,0,10,0,yes\nsha256sum,2,0,98,0,no\n");
}

TEST(the_rounds_of_a_loop_are_one_pipeline)
{
    struct scene scene;
    begin(&scene, "sh loop", 1000, true);
    for (uint32_t round = 0; round < 50; round++) {
        uint64_t start = round * UINT64_C(20);
        add(&scene, (struct program){200 + round, 100, start, start + 20, "xz -d", 0, 11 + round});
        run(&scene, 20);
        add(&scene, (struct program){300 + round, 100, start + 1, start + 21, "wc", 11 + round, 0});
        AUTO_FREE char *call = must_asprintf("read pipe:[%u]", 11 + round);
        wait_for(&scene, 18, WAIT_IO, call);
        run(&scene, 2);
    }
    finish(&scene, 1001);
    assert_stages("xz,100,0,0,0,yes\nwc,10,0,90,0,no\n");
}

TEST(jobs_whose_output_their_parent_collects_are_no_pipeline)
{
    struct scene scene;
    begin(&scene, "ninja", 100, true);
    wait_for(&scene, 100, WAIT_IO, "read pipe:[11]");
    add(&scene, (struct program){101, 100, 0, 100, "gzip a", 0, 11});
    run(&scene, 100);
    add(&scene, (struct program){102, 100, 0, 100, "xz b", 13, 12});
    wait_for(&scene, 100, WAIT_IO, "read pipe:[13]");
    finish(&scene, 100);
    assert_stages("");
}

TEST(workers_that_queue_for_a_pipe_are_starved_by_their_parent)
{
    struct scene scene;
    begin(&scene, "python3 pool.py", 1000, true);
    run(&scene, 1000);
    for (uint32_t pid = 101; pid <= 102; pid++) {
        add(&scene, (struct program){pid, 100, 0, 1000, "python3 pool.py"});
        wait_for(&scene, 450, WAIT_IO, "read pipe:[11]");
        wait_for(&scene, 450, WAIT_LOCK, "futex ");
        run(&scene, 100);
    }
    finish(&scene, 1000);
    assert_stages("python3 pool.py,100,0,0,0,yes\n2 x python3 pool.py,10,0,90,0,no\n");
}

TEST(a_place_that_xargs_leaves_empty_is_starved)
{
    struct scene scene;
    begin(&scene, "xargs -P2 gzip", 1000, true);
    wait_for(&scene, 1000, WAIT_CHILD, "");
    static const struct program jobs[] = {{101, 100, 0, 200, "gzip a"},
                                          {102, 100, 0, 1000, "gzip huge"},
                                          {103, 100, 200, 400, "gzip b"}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        add(&scene, jobs[i]);
        run(&scene, jobs[i].end - jobs[i].start);
    }
    finish(&scene, 1000);
    assert_stages("xargs -P2 gzip,0,0,0,100,no\n2 x gzip,70,0,30,0,yes\n");
}

TEST(threads_are_stages_by_their_names_or_else_by_their_functions)
{
    struct scene scene;
    begin(&scene, "app", 1000, true);
    run_in(&scene, "main;parse", 200);
    wait_in(&scene, "main;queue_push", 800, WAIT_IDLE, "");
    for (uint32_t tid = 101; tid <= 102; tid++) {
        add_thread(&scene, tid, "root", 0);
        run_in(&scene, "crunch", 900);
        wait_in(&scene, "crunch", 100, WAIT_RUNNABLE, "");
    }
    for (uint32_t tid = 103; tid <= 104; tid++) {
        add_thread(&scene, tid, tid == 103 ? "out-1" : "out-2", 0);
        wait_in(&scene, "add_all;queue_pop", 900, WAIT_IDLE, "");
        run_in(&scene, tid == 103 ? "add_all" : "flush", 100);
    }
    finish(&scene, 1000);
    assert_stages("main,20,0,0,80,no\n2 x crunch,90,10,0,0,yes\n2 x out,10,0,90,0,no\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_step_is_named_by_its_source_or_else_by_its_first_words),
        FOLDER_TEST(a_compile_step_lends_its_source_to_its_passes_and_its_shell),
        FOLDER_TEST(a_shell_keeps_the_work_that_it_did_before_an_exec),
        FOLDER_TEST(wall_time_counts_no_wrapper_twice_and_shows_the_critical_path),
        FOLDER_TEST(a_flat_recording_marks_the_chain_of_steps_that_ended_last),
        FOLDER_TEST(a_large_build_fits_a_screen_and_names_its_longest_steps),
        FOLDER_TEST(the_bottleneck_of_a_pipeline_may_never_wait),
        FOLDER_TEST(a_stage_may_be_a_subshell_whose_pipes_are_not_seen),
        FOLDER_TEST(a_stage_has_the_processes_within_it_and_may_be_slow_without_running),
        FOLDER_TEST(the_rounds_of_a_loop_are_one_pipeline),
        FOLDER_TEST(jobs_whose_output_their_parent_collects_are_no_pipeline),
        FOLDER_TEST(workers_that_queue_for_a_pipe_are_starved_by_their_parent),
        FOLDER_TEST(a_place_that_xargs_leaves_empty_is_starved),
        FOLDER_TEST(threads_are_stages_by_their_names_or_else_by_their_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
