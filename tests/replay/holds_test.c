/* Waiting for a CPU becomes throttling where a cgroup's quota explains it, and nowhere else. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

#define MS NS_PER_MS

static void release(struct replay *r, uint64_t after, uint64_t before, uint64_t length)
{
    EVENT(r, TIMED_HOLD, .time = after * MS, .hold = {after * MS, before * MS, length * MS});
}

static void preempt(struct replay *r, uint64_t time)
{
    switch_task(r, time * MS, MAIN(7),
                PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
}

static void queue(struct replay *r, uint64_t from, uint64_t to)
{
    preempt(r, from);
    switch_task(r, to * MS, MAIN(7), 0);
}

static void poll_at(struct replay *r, uint64_t time, uint64_t ran, uint64_t queued, bool is_last)
{
    EVENT(r, TIMED_POLL, .time = time * MS, .pid = 7, .tid = 7,
          .poll = {.ran = ran * MS, .queued = queued * MS, .is_last = is_last});
}

#define READY "app/7 [off-cpu]+0 "

TEST(only_a_wait_across_a_release_is_throttled)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    queue(r, 5, 15);
    queue(r, 30, 100);
    queue(r, 110, 120);
    release(r, 98, 102, 70);
    assert_string_equal(finish(r), READY "runnable from 5000000 for 10000000\n" READY
                                         "throttled from 30000000 for 70000000\n" READY
                                         "runnable from 110000000 for 10000000\n");
    assert_int_equal(r->tallies[TALLY_PREEMPTED_NS], 20 * MS);
}

TEST(a_short_hold_takes_only_its_length_of_a_long_wait_for_a_cpu)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    queue(r, 70, 130);
    release(r, 98, 102, 5);
    assert_string_equal(finish(r), READY "throttled from 70000000 for 5000000\n" READY
                                         "runnable from 75000000 for 55000000\n");
}

TEST(a_sleep_across_a_release_is_not_throttled)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    switch_task(r, 30 * MS, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
    switch_task(r, 150 * MS, MAIN(7), 0);
    release(r, 98, 102, 70);
    assert_string_equal(finish(r), READY "blocked from 30000000 for 120000000\n");
}

TEST(a_flush_in_the_middle_of_a_hold_does_not_call_its_start_runnable)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    release(r, 1, 2, 1);
    preempt(r, 30);
    advance(r, 60 * MS);
    stream_flush(r->stream);
    release(r, 98, 102, 70);
    switch_task(r, 100 * MS, MAIN(7), 0);
    assert_string_equal(finish(r), READY "throttled from 30000000 for 70000000\n");
}

TEST(a_polled_thread_is_throttled_for_the_queueing_between_the_polls_around_a_release)
{
    REPLAY(.off_cpu_event = OFF_CPU);
    exec(r, 10, 7, "app");
    poll_at(r, 20, 0, 0, false);
    release(r, 98, 102, 70);
    poll_at(r, 110, 14, 76, true);
    poll_at(r, 150, 34, 96, true);
    assert_string_equal(finish(r), READY "throttled from 34000000 for 70000000\n" READY
                                         "runnable from 104000000 for 6000000\n" READY
                                         "runnable from 130000000 for 20000000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_wait_across_a_release_is_throttled),
        cmocka_unit_test(a_short_hold_takes_only_its_length_of_a_long_wait_for_a_cpu),
        cmocka_unit_test(a_sleep_across_a_release_is_not_throttled),
        cmocka_unit_test(a_flush_in_the_middle_of_a_hold_does_not_call_its_start_runnable),
        cmocka_unit_test(
            a_polled_thread_is_throttled_for_the_queueing_between_the_polls_around_a_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
