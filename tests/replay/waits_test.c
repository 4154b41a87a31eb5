/* Switches, wake-ups and marks become the right waits and spans. */
#include "libsample/proc/syscalls.h"
#include "libsample/runtime/go/goroutine.h"
#include "tests/replay/replay.h"

#include <elf.h>
#include <sys/syscall.h>

static void block(struct replay *r, uint64_t time, struct task_ids task, uint64_t address)
{
    SAMPLE(r, time, task, USER, OFF_CPU, address, PERF_CONTEXT_USER, address);
    switch_task(r, time, task, PERF_RECORD_MISC_SWITCH_OUT);
}

/* The tracepoint's own fields have the ids of the initial PID namespace. */
struct global_tids {
    uint32_t waker, woken;
};

static void trace_wake(struct replay *r, uint64_t time, struct task_ids waker,
                       struct global_tids tids, uint8_t flags)
{
    struct {
        uint32_t size;
        uint8_t head[4];
        struct global_tids tids;
    } raw = {12, {0, 0, flags}, tids};
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 48 + sizeof raw};
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(&r->ring, (uint64_t[]){WAKING, 0x1099}, 16);
    add_origin(r, time, waker);
    buffer_add(&r->ring, &raw, sizeof raw);
}

static void wake(struct replay *r, uint64_t time, struct task_ids waker, uint32_t woken,
                 uint8_t flags)
{
    trace_wake(r, time, waker, (struct global_tids){waker.tid, woken}, flags);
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
    assert_int_equal(r->tallies[TALLY_PAUSED_NS], 700);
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
                                           {"futex_do_wait", "lock"},
                                           {"futex_wait_restart", "lock"},
                                           {"hrtimer_nanosleep_restart", "sleep"},
                                           {"poll_schedule_timeout.constprop.0", "poll"},
                                           {"__x64_sys_io_pgetevents", "io"},
                                           {"do_mq_timedreceive", "io"},
                                           {"folio_wait_bit_common", "io"},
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
    REPLAY(.live = true, .own_tasks = true, .request_pause = note_pause);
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

TEST(newer_system_calls_have_a_kind)
{
    assert_int_equal(wait_kind_of_syscall(455), WAIT_LOCK); /* futex_wait */
    assert_int_equal(wait_kind_of_syscall(SYS_io_pgetevents), WAIT_IO);
    assert_int_equal(wait_kind_of_syscall(SYS_mq_timedreceive), WAIT_IO);
}

/* A letter for each piece of a blocked wait so far: it has a Waker, or ended from Outside, by an
 * Unknown waker, or Later. */
static void assert_endings(struct replay *r, const char *expected)
{
    AUTO(buffer_free) struct buffer text = {0};
    push(r);
    stream_finish(r->stream);
    vec_each (record, &r->samples)
        if (record->type == RECORD_WAIT && record->wait.kind != WAIT_RUNNABLE)
            buffer_printf(&text, "%c",
                          record->wait.waker != NO_ID ? 'W' : "OUL"[record->wait.ending]);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(in_a_pid_namespace_a_thread_is_known_by_its_global_id)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    exec(r, 20, 9, "hog");
    block(r, 100, MAIN(7), 0x1001);
    trace_wake(r, 150, MAIN(9), (struct global_tids){5009, 5007}, 0); /* not yet known */
    switch_task(r, 160, MAIN(7), 0);
    trace_wake(r, 199, MAIN(7), (struct global_tids){5007, 5007}, 0); /* sched_switch */
    block(r, 200, MAIN(7), 0x1001);
    trace_wake(r, 250, MAIN(9), (struct global_tids){5009, 7}, 0); /* a stranger */
    switch_task(r, 260, MAIN(7), 0);
    block(r, 300, MAIN(7), 0x1001);
    trace_wake(r, 350, MAIN(9), (struct global_tids){5009, 5007}, 0);
    assert_endings(r, "UOW");
}

TEST(a_wait_ended_from_outside_only_if_no_waker_can_have_been_missed)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    exec(r, 20, 9, "hog");
    block(r, 100, MAIN(7), 0x1001);
    EVENT(r, TIMED_LOST, .time = 150, .lost = {1, LOSS_ANNOUNCED});
    switch_task(r, 160, MAIN(7), 0);
    wake(r, 199, MAIN(9), 7, 0); /* just before the switch is stamped */
    block(r, 200, MAIN(7), 0x1001);
    switch_task(r, 260, MAIN(7), 0);
    block(r, 300, MAIN(7), 0x1001);
    quit(r, 350, MAIN(9));
    switch_task(r, 360, MAIN(7), 0);
    block(r, 400, MAIN(7), 0x1001);
    switch_task(r, 460, MAIN(7), 0);
    block(r, 500, MAIN(7), 0x1001);
    advance(r, 600);
    assert_endings(r, "UUUOL");
}

TEST(of_a_whole_system_only_the_command_and_its_descendants_make_marks)
{
    REPLAY(.live = true, .request_pause = note_pause);
    stream_expect_command(r->stream, 7, "sh");
    exec(r, 10, 7, "sh");
    exec(r, 10, 9, "stranger");
    spawn(r, 20, MAIN(7), MAIN(8));
    exec(r, 30, 8, "job");
    comm(r, 40, MAIN(9), "@pause", 0);
    comm(r, 41, MAIN(9), "@+theirs", 0);
    comm(r, 50, MAIN(8), "@resume", 0);
    quit(r, 60, MAIN(7));
    spawn(r, 70, MAIN(9), MAIN(7));
    exec(r, 80, 7, "heir");
    comm(r, 90, MAIN(7), "@pause", 0);
    finish(r);
    assert_string_equal(buffer_text(&r->spans), "");
    assert_string_equal(buffer_text(&requests), "resume ");
    buffer_free(&requests);
}

TEST(a_late_start_is_a_pause_but_the_time_to_set_up_is_not)
{
    for (int is_late = 0; is_late < 2; is_late++) {
        REPLAY(.starts_paused = true, .starts_late = is_late);
        EVENT(r, TIMED_RESUME, .time = ORIGIN + 100);
        EVENT(r, TIMED_PAUSE, .time = 500);
        advance(r, 520);
        finish(r);
        assert_int_equal(r->tallies[TALLY_PAUSED_NS], is_late ? 120 : 20);
    }
}

#define PROBE(r, type, at, thread, ...)                                                            \
    EVENT(r, TIMED_SPAN_##type, .time = at, .tid = thread,                                         \
          .span = {1, "f", {__VA_ARGS__, .find_coroutine = goroutine_of_sample}})

/* It has the stack pointer, the program counter and R14, and one word of the stack, which is 0. */
static void sample_with(struct replay *r, uint64_t time, uint32_t tid, uint64_t sp, uint64_t r14)
{
    const uint64_t registers[] = {sp, 0x1001, r14};
    EVENT(r, TIMED_SAMPLE, .time = time, .pid = 7, .tid = tid,
          .sample = {
              .ip = 0x1001,
              .is_64bit = true,
              .wants_unwinding = true,
              .user = {
                  .mask = 0x400180, .registers = registers, .stack = (uint8_t[8]){0}, .valid = 8}});
}

static void assert_in_spans(struct replay *r, const char *ids)
{
    AUTO(buffer_free) struct buffer text = {0};
    push(r);
    stream_finish(r->stream);
    vec_each (record, &r->samples)
        buffer_printf(&text, "%ju ", (uintmax_t)record->sample.span);
    assert_string_equal(buffer_text(&text), ids);
}

TEST(a_goroutine_takes_its_span_to_another_thread_and_stack)
{
    REPLAY(.machine = EM_X86_64);
    const uint64_t a = 0xc000001000, b = 0xc000002000, c = 0xc000003000;
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    PROBE(r, BEGIN, 100, 7, a, 0x1000, 0x2000, 64);
    sample_with(r, 105, 7, 0x1f00, a);
    PROBE(r, BEGIN, 110, 7, b, 0x3000, 0x4000, 64);
    sample_with(r, 115, 7, 0x7fff0000, 3); /* in C */
    sample_with(r, 120, 7, 0x5f00, c);
    sample_with(r, 150, 8, 0x8f00, a);
    PROBE(r, END, 160, 8, a, 0x7000, 0x9000, 64);
    PROBE(r, END, 200, 7, b, 0x3000, 0x4000, 64);
    assert_in_spans(r, "1 2 0 1 ");
    assert_string_equal(buffer_text(&r->spans), "app/7 app/8 f #1 in #0 from 100 for 60 waited 40\n"
                                                "app/7 f #2 in #0 from 110 for 90 waited 80\n");
}

TEST(a_child_is_in_the_span_of_the_goroutine_that_forked_it)
{
    REPLAY(.machine = EM_X86_64);
    const uint64_t a = 0xc000001000, b = 0xc000002000;
    exec(r, 10, 7, "app");
    PROBE(r, BEGIN, 100, 7, a, 0x1000, 0x2000, 64);
    spawn(r, 110, MAIN(7), MAIN(8));
    sample_with(r, 120, 7, 0x5f00, b);
    spawn(r, 130, MAIN(7), MAIN(9));
    sample(r, 140, MAIN(8), 0x1001);
    sample(r, 150, MAIN(9), 0x1001);
    PROBE(r, END, 160, 7, a, 0x1000, 0x2000, 64);
    sample(r, 170, MAIN(8), 0x1001);
    assert_in_spans(r, "0 1 0 0 ");
}

TEST(spans_follow_a_request_to_pause_or_resume_before_the_sources_do)
{
    REPLAY(.off_cpu_event = OFF_CPU, .live = true, .own_tasks = true);
    exec(r, 10, 7, "app");
    comm(r, 15, MAIN(7), "@+outer", 0);
    comm(r, 20, MAIN(7), "@pause", 0);
    comm(r, 30, MAIN(7), "@+set-up", 0);
    comm(r, 40, MAIN(7), "@-", 0);
    comm(r, 50, MAIN(7), "@resume", 0);
    begin(r, 60, 1, "first");
    EVENT(r, TIMED_PAUSE, .time = 70);
    end(r, 80, 1);
    begin(r, 90, 1, "second");
    block(r, 100, MAIN(7), 0x1001);
    switch_task(r, 130, MAIN(7), 0);
    EVENT(r, TIMED_RESUME, .time = 140);
    end(r, 150, 1);
    EVENT(r, TIMED_ASKED_PAUSE, .time = 160);
    EVENT(r, TIMED_PAUSE, .time = 170);
    begin(r, 180, 1, "set-up");
    end(r, 190, 1);
    EVENT(r, TIMED_RESUME, .time = 200); /* by a signal */
    begin(r, 210, 1, "third");
    end(r, 220, 1);
    finish(r);
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 outer #1 in #0 from 15 for 5 waited 0 unfinished\n"
                        "app/7 first #2 in #0 from 60 for 20 waited 0\n"
                        "app/7 second #3 in #0 from 90 for 60 waited 30\n"
                        "app/7 third #4 in #0 from 210 for 10 waited 0\n");
}

TEST(a_call_that_was_left_without_a_return_gets_no_later_samples_or_calls)
{
    REPLAY(.machine = EM_X86_64);
    exec(r, 10, 7, "app");
    PROBE(r, BEGIN, 100, 7, .depth = -0x8000ULL);
    PROBE(r, BEGIN, 110, 7, .depth = -0x7000ULL, .return_address = 0x1234);
    sample_with(r, 120, 7, 0x6f00, 0);
    sample_with(r, 130, 7, 0x7000, 0); /* another function has its place */
    sample_with(r, 140, 7, 0x8f00, 0);
    PROBE(r, BEGIN, 150, 7, .depth = -0x9000ULL);
    PROBE(r, END, 160, 7, .depth = -0x9000ULL);
    assert_in_spans(r, "2 1 0 ");
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 f #2 in #1 from 110 for 40 waited 0 unfinished\n"
                        "app/7 f #1 in #0 from 100 for 50 waited 0 unfinished\n"
                        "app/7 f #3 in #0 from 150 for 10 waited 0\n");
}

TEST(a_jump_to_the_entry_is_no_new_call_and_no_span_lasts_through_lost_hits)
{
    REPLAY();
    exec(r, 10, 7, "app");
    PROBE(r, BEGIN, 100, 7, .depth = 8);
    PROBE(r, END, 110, 7, .depth = 8, .loops = true);
    PROBE(r, BEGIN, 111, 7, .depth = 8);
    PROBE(r, END, 120, 7, .depth = 8);
    PROBE(r, BEGIN, 200, 7, .depth = 8);
    PROBE(r, END, 900, 7, .depth = 8, .follows_loss = true);
    finish(r);
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 f #1 in #0 from 100 for 20 waited 0\n"
                        "app/7 f #2 in #0 from 200 for 700 waited 0 unfinished\n");
}

TEST(a_coroutine_that_changes_threads_does_not_finish_its_earlier_call)
{
    REPLAY();
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    PROBE(r, BEGIN, 100, 7, .depth = 8);
    PROBE(r, END, 110, 8, .depth = 8);
    PROBE(r, BEGIN, 500, 8, .depth = 8);
    PROBE(r, END, 510, 7, .depth = 8);
    finish(r);
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 f #1 in #0 from 100 for 10 waited 0 unfinished\n"
                        "app/7 app/8 f #2 in #0 from 500 for 10 waited 0 unfinished\n");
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
        cmocka_unit_test(newer_system_calls_have_a_kind),
        cmocka_unit_test(in_a_pid_namespace_a_thread_is_known_by_its_global_id),
        cmocka_unit_test(a_wait_ended_from_outside_only_if_no_waker_can_have_been_missed),
        cmocka_unit_test(of_a_whole_system_only_the_command_and_its_descendants_make_marks),
        cmocka_unit_test(a_late_start_is_a_pause_but_the_time_to_set_up_is_not),
        cmocka_unit_test(a_goroutine_takes_its_span_to_another_thread_and_stack),
        cmocka_unit_test(a_child_is_in_the_span_of_the_goroutine_that_forked_it),
        cmocka_unit_test(spans_follow_a_request_to_pause_or_resume_before_the_sources_do),
        cmocka_unit_test(a_call_that_was_left_without_a_return_gets_no_later_samples_or_calls),
        cmocka_unit_test(a_jump_to_the_entry_is_no_new_call_and_no_span_lasts_through_lost_hits),
        cmocka_unit_test(a_coroutine_that_changes_threads_does_not_finish_its_earlier_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
