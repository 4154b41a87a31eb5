/* Switches, wake-ups and marks become the right waits and spans. */
#include "libsample/proc/syscalls.h"
#include "tests/replay/replay.h"

#include <elf.h>
#include <sys/syscall.h>

static void block(struct replay *r, uint64_t time, struct task_ids task, uint64_t address)
{
    SAMPLE(r, time, task, USER, OFF_CPU, address, PERF_CONTEXT_USER, address);
    switch_task(r, time, task, PERF_RECORD_MISC_SWITCH_OUT);
}

static void wake(struct replay *r, uint64_t time, struct task_ids waker, uint32_t woken,
                 uint8_t flags)
{
    struct {
        uint32_t size;
        uint8_t head[4];
        uint32_t tid, padding;
    } raw = {12, {0, 0, flags}, woken};
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 48 + sizeof raw};
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(&r->ring, (uint64_t[]){WAKING, 0x1099}, 16);
    add_origin(r, time, waker);
    buffer_add(&r->ring, &raw, sizeof raw);
}

static void begin(struct replay *r, uint64_t time, uint64_t key, const char *name)
{
    EVENT(r, TIMED_SPAN_BEGIN, .time = time, .tid = 7, .span = {key, name});
}

static void end(struct replay *r, uint64_t time, uint64_t key)
{
    EVENT(r, TIMED_SPAN_END, .time = time, .tid = 7, .span.key = key);
}

static struct buffer requests;

static void note_pause(bool paused)
{
    buffer_printf(&requests, "%s ", paused ? "pause" : "resume");
}

/* The stack of block(..., 0x1001), whose binary does not exist. */
#define STACK "[truncated]+11;app+1"

TEST(a_wait_has_its_stack_and_a_preempted_thread_is_runnable)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    block(r, 100, MAIN(7), 0x1001);
    switch_task(r, 400, MAIN(7), 0);
    switch_task(r, 500, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    switch_task(r, 550, MAIN(7), 0);
    assert_string_equal(finish(r), "app/7 " STACK " blocked from 100 for 300\n"
                                   "app/7 [off-cpu]+0 runnable from 500 for 50\n");
    assert_int_equal(r->tallies[TALLY_PREEMPTED_NS], 50);
}

TEST(a_new_thread_is_runnable_until_it_first_runs)
{
    REPLAY(.off_cpu_event = OFF_CPU, .own_tasks = true);
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    switch_task(r, 90, THREAD(7, 8), 0);
    assert_string_equal(finish(r), "app/7 app/8 [off-cpu]+0 runnable from 20 for 70\n");
}

TEST(a_wait_is_split_at_a_rotation_and_leaves_out_a_pause)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    block(r, 100, MAIN(7), 0x1001);
    rotate(r, 200);
    EVENT(r, TIMED_PAUSE, .time = 300);
    rotate(r, 400);
    EVENT(r, TIMED_RESUME, .time = 1000);
    advance(r, 1050);
    assert_string_equal(finish(r), "app/7 " STACK " blocked from 100 for 100\n"
                                   "app/7 " STACK " still blocked from 200 for 100\n"
                                   "app/7 " STACK " blocked from 1000 for 50\n");
}

TEST(a_thread_that_runs_or_ends_waits_no_longer_even_if_its_switch_was_lost)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    block(r, 100, MAIN(7), 0x1001);
    block(r, 100, THREAD(7, 8), 0x1001);
    sample(r, 200, MAIN(7), 0x1002);
    quit(r, 200, THREAD(7, 8));
    advance(r, 1000);
    assert_string_equal(finish(r), "app/7 app+2\n");
}

TEST(a_wake_up_ends_the_wait_and_names_its_waker_unless_it_is_an_interrupt)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    exec(r, 20, 9, "hog");
    block(r, 100, MAIN(7), 0x1001);
    wake(r, 300, MAIN(9), 7, 0);
    wake(r, 301, MAIN(9), 7, 0); /* some kernels send it to both tasks' events */
    switch_task(r, 320, MAIN(7), 0);
    block(r, 400, MAIN(7), 0x1001);
    wake(r, 450, MAIN(9), 7, 0x08);
    switch_task(r, 460, MAIN(7), 0);
    assert_string_equal(finish(r), "app/7 " STACK " blocked from 100 for 200 until hog/9 hog+99\n"
                                   "app/7 " STACK " runnable from 300 for 20\n"
                                   "app/7 " STACK " blocked from 400 for 50\n"
                                   "app/7 " STACK " runnable from 450 for 10\n");
}

TEST(a_look_at_a_sleeper_is_for_the_whole_of_that_wait_and_no_other)
{
    REPLAY(.off_cpu_event = OFF_CPU, .machine = EM_X86_64);
    const uint64_t code = 1ULL << 40;
    const struct timed_sample look = {
        .ip = code + 5,
        .sp = 2 * code,
        .wants_unwinding = true,
        .is_64bit = true,
        .user = {.stack = (uint8_t[64]){0}, .valid = 64, .requested = 64},
        .wait_kind = wait_kind_of_syscall(SYS_futex)};
    stream_adopt_thread(r->stream, 7, 7, "app", true);
    map(r, 2, MAIN(7), "app", code, 0x1000);
    EVENT(r, TIMED_SLEEPER, .time = 300, .pid = 7, .tid = 7, .sample = look);
    switch_task(r, 501, MAIN(7), 0);
    switch_task(r, 600, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
    advance(r, 650);
    EVENT(r, TIMED_SLEEPER, .time = 400, .pid = 7, .tid = 7, .sample = look);
    advance(r, 700);
    assert_string_equal(finish(r), "app/7 [truncated]+11;app+5 lock from 1 for 500\n"
                                   "app/7 [off-cpu]+0 blocked from 600 for 100\n");
}

TEST(kernel_functions_show_the_kind_of_a_wait)
{
    static const char *const cases[][2] = {{"__x64_sys_clock_nanosleep", "sleep"},
                                           {"__arm64_sys_futex", "lock"},
                                           {"futex_wait_queue", "lock"},
                                           {"ksys_read", "io"},
                                           {"__x64_sys_fdatasync", "io"},
                                           {"io_schedule_timeout", "io"},
                                           {"do_epoll_wait", "poll"},
                                           {"__x64_sys_ppoll", "poll"},
                                           {"do_select.constprop.0", "poll"},
                                           {"kernel_wait4", "child"},
                                           {"do_syscall_64", "blocked"},
                                           {"schedule", "blocked"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(wait_kind_name(wait_kind_of_function(cases[i][0])), cases[i][1]);
    assert_true(wait_is_scheduler("__schedule") && wait_is_scheduler("schedule_hrtimeout_range"));
    assert_false(wait_is_scheduler("schedule_work") || wait_is_scheduler("futex_wait"));
}

TEST(spans_nest_label_their_samples_and_last_through_a_rotation)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    begin(r, 100, 1, "request");
    sample(r, 110, MAIN(7), 0x1002);
    begin(r, 120, 2, "query");
    block(r, 130, MAIN(7), 0x1001);
    switch_task(r, 160, MAIN(7), 0);
    end(r, 170, 2);
    rotate(r, 200);
    end(r, 300, 1);
    sample(r, 310, MAIN(7), 0x1003);
    assert_string_equal(finish(r), "app/7 app+2 in #1\napp/7 " STACK
                                   " blocked from 130 for 30 in #2\napp/7 app+3\n");
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 query #2 in #1 from 120 for 50 waited 30\n"
                        "app/7 request #1 in #0 from 100 for 100 waited 30 open\n"
                        "app/7 request #1 in #0 from 100 for 200 waited 30\n");
}

TEST(a_span_whose_end_is_not_seen_is_unfinished)
{
    REPLAY();
    exec(r, 10, 7, "app");
    end(r, 20, 9);
    begin(r, 100, 1, "outer");
    begin(r, 110, 2, "thrown");
    end(r, 120, 1);
    begin(r, 200, 1, "again");
    begin(r, 210, 1, "exits");
    quit(r, 220, MAIN(7));
    begin(r, 230, 1, "read too late");
    EVENT(r, TIMED_LOST, .time = 300, .lost = {6, LOSS_SPANS});
    finish(r);
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 thrown #2 in #1 from 110 for 10 waited 0 unfinished\n"
                        "app/7 outer #1 in #0 from 100 for 20 waited 0\n"
                        "app/7 again #3 in #0 from 200 for 10 waited 0 unfinished\n"
                        "app/7 exits #4 in #0 from 210 for 10 waited 0 unfinished\n");
    assert_int_equal(r->tallies[TALLY_SPANS_DROPPED], 7);
}

TEST(a_script_marks_spans_through_its_name_and_its_children_are_in_them)
{
    REPLAY(.live = true, .request_pause = note_pause);
    exec(r, 10, 7, "sh");
    const char *names[] = {"@pause", "@resume", "@+a long name, ", "@.in two", "sh"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        comm(r, 20, MAIN(7), names[i], 0);
    spawn(r, 30, MAIN(7), MAIN(8));
    exec(r, 40, 8, "job");
    sample(r, 50, MAIN(8), 0x1001);
    comm(r, 60, MAIN(7), "@-", 0);
    sample(r, 70, MAIN(8), 0x1002);
    assert_string_equal(finish(r), "job/8 job+1 in #1\njob/8 job+2\n");
    assert_string_equal(buffer_text(&r->spans),
                        "sh/7 a long name, in two #1 in #0 from 20 for 40 waited 0\n");
    assert_string_equal(buffer_text(&requests), "pause resume ");
    buffer_free(&requests);
}

TEST(while_switches_are_sampled_a_short_wait_takes_the_stack_of_a_like_one)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    EVENT(r, TIMED_SPARSE);
    const uint64_t waits[][2] = {
        {0x1001, 3000}, {0x1002, 900000}, {0, 2500}, {0, 800000}, {0, 50000000}};
    for (uint64_t i = 0; i < COUNT_OF(waits); i++) {
        uint64_t time = (i + 1) * 1000000;
        if (waits[i][0])
            block(r, time, MAIN(7), waits[i][0]);
        else
            switch_task(r, time, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
        switch_task(r, time + waits[i][1], MAIN(7), 0);
    }
    assert_string_equal(finish(r), "app/7 [truncated]+11;app+1 blocked from 1000000 for 3000\n"
                                   "app/7 [truncated]+11;app+2 blocked from 2000000 for 900000\n"
                                   "app/7 [truncated]+11;app+1 blocked from 3000000 for 2500\n"
                                   "app/7 [truncated]+11;app+2 blocked from 4000000 for 800000\n"
                                   "app/7 [off-cpu]+0 blocked from 5000000 for 50000000\n");
}

TEST(while_switches_are_sampled_a_preemption_takes_the_stack_of_another)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    const uint16_t preempted = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    exec(r, 10, 7, "app");
    EVENT(r, TIMED_SPARSE);
    SAMPLE(r, 100, MAIN(7), USER, OFF_CPU, 0x1001, PERF_CONTEXT_USER, 0x1001);
    switch_task(r, 100, MAIN(7), preempted);
    switch_task(r, 110, MAIN(7), 0);
    block(r, 200, MAIN(7), 0x1002);
    switch_task(r, 210, MAIN(7), 0);
    switch_task(r, 300, MAIN(7), preempted);
    switch_task(r, 310, MAIN(7), 0);
    assert_string_equal(finish(r), "app/7 " STACK " runnable from 100 for 10\n"
                                   "app/7 [truncated]+11;app+2 blocked from 200 for 10\n"
                                   "app/7 " STACK " runnable from 300 for 10\n");
    /* As in a report, only the blocked one counts among the stacks. */
    const uint64_t *cuts = stream_totals(r->stream)->cuts;
    uint64_t stacks = 0;
    for (size_t kind = 0; kind < CUT_KINDS; kind++)
        stacks += cuts[kind];
    assert_int_equal(stacks, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_its_stack_and_a_preempted_thread_is_runnable),
        cmocka_unit_test(a_new_thread_is_runnable_until_it_first_runs),
        cmocka_unit_test(a_wait_is_split_at_a_rotation_and_leaves_out_a_pause),
        cmocka_unit_test(a_thread_that_runs_or_ends_waits_no_longer_even_if_its_switch_was_lost),
        cmocka_unit_test(a_wake_up_ends_the_wait_and_names_its_waker_unless_it_is_an_interrupt),
        cmocka_unit_test(a_look_at_a_sleeper_is_for_the_whole_of_that_wait_and_no_other),
        cmocka_unit_test(kernel_functions_show_the_kind_of_a_wait),
        cmocka_unit_test(spans_nest_label_their_samples_and_last_through_a_rotation),
        cmocka_unit_test(a_span_whose_end_is_not_seen_is_unfinished),
        cmocka_unit_test(a_script_marks_spans_through_its_name_and_its_children_are_in_them),
        cmocka_unit_test(while_switches_are_sampled_a_short_wait_takes_the_stack_of_a_like_one),
        cmocka_unit_test(while_switches_are_sampled_a_preemption_takes_the_stack_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
