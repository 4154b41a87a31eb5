/* With a wall clock, a thread's samples add up to the time between its switches. */
#include "tests/replay/replay.h"

enum {
    PERIOD = 100
};

static struct replay *new_replay(bool has_wall_clock)
{
    struct replay *r = replay_new(
        (struct stream_config){
            .off_cpu_event = OFF_CPU, .has_wall_clock = has_wall_clock, .wall_clock = FLAT},
        (struct perf_event_attr){.comm_exec = 1, .sample_period = PERIOD});
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    return r;
}

/* The thread has the CPU for a time, and gets the ticks of a clock that runs all along. */
static void run(struct replay *r, uint32_t tid, uint64_t from, uint64_t to)
{
    switch_task(r, from, THREAD(7, tid), 0);
    for (uint64_t tick = from - from % PERIOD + PERIOD; tick <= to; tick += PERIOD)
        sample(r, tick, THREAD(7, tid), 0x1001);
    switch_task(r, to, THREAD(7, tid), PERF_RECORD_MISC_SWITCH_OUT);
}

static void assert_weights(struct replay *r, uint32_t tid, const char *expected)
{
    AUTO(buffer_free) struct buffer text = {0};
    advance(r, UINT64_MAX);
    vec_each (record, &r->samples)
        if (record->type == RECORD_SAMPLE && r->thread_ids.at[record->sample.thread].tid == tid)
            buffer_printf(&text, "%s%ju", text.len ? " " : "", (uintmax_t)record->sample.weight);
    assert_string_equal(buffer_text(&text), expected);
}

/* Each thread runs for 1,200, but one gets 16 ticks and the other 8. */
static void take_turns(struct replay *r)
{
    for (uint64_t time = 1075; time < 3475; time += 300) {
        run(r, 7, time, time + 150);
        run(r, 8, time + 150, time + 300);
    }
}

TEST(threads_that_share_a_clock_stay_within_two_periods_of_their_time)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    take_turns(r);
    assert_weights(r, 7, "100 100 100 100 100 100 75 100 50 100 50 100 50 100 50 100");
    assert_weights(r, 8, "100 100 100 100 100 125 150 150");
}

TEST(other_samples_keep_their_period)
{
    AUTO(replay_free) struct replay *r = new_replay(false);
    take_turns(r);
    assert_weights(r, 8, "100 100 100 100 100 100 100 100");
}

TEST(a_steady_thread_and_a_brief_one_keep_the_period)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    run(r, 7, 1001, 1490);
    run(r, 8, 1490, 1510);
    assert_weights(r, 7, "100 100 100 100");
    assert_weights(r, 8, "100");
}

/* The main thread runs from 1000 and has no tick from 1100 to 3000. */
static void before_gap(struct replay *r)
{
    switch_task(r, 1000, MAIN(7), 0);
    sample(r, 1100, MAIN(7), 0x1001);
    advance(r, 1150);
}

static void after_gap(struct replay *r, const char *weights)
{
    sample(r, 3000, MAIN(7), 0x1001);
    sample(r, 3100, MAIN(7), 0x1001);
    assert_weights(r, 7, weights);
}

TEST(a_late_tick_stands_for_the_time_that_the_thread_was_held_up)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    before_gap(r);
    after_gap(r, "100 1700 100");
}

TEST(no_sample_stands_for_those_that_went_missing)
{
    const enum tally_kind kinds[] = {TALLY_LOST, TALLY_SHED, TALLY_THROTTLES, TALLY_MALFORMED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO(replay_free) struct replay *r = new_replay(true);
        before_gap(r);
        stream_tally(r->stream, kinds[i], 1);
        after_gap(r, "100 100 100");
    }
}

TEST(no_sample_stands_for_a_pause_of_the_recording)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    before_gap(r);
    EVENT(r, TIMED_PAUSE, .time = stream_time(r->stream));
    run(r, 7, 1201, 1299);
    switch_task(r, 1400, MAIN(7), 0);
    advance(r, 2900);
    EVENT(r, TIMED_RESUME, .time = 2900);
    after_gap(r, "100 100 100");
}

TEST(a_thread_that_was_running_at_the_attach_is_timed_from_its_first_sample)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    sample(r, 2000, MAIN(7), 0x1001);
    after_gap(r, "100 800 100");
}

TEST(weights_are_corrected_again_after_a_loss)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    switch_task(r, 100, MAIN(7), 0);
    EVENT(r, TIMED_LOST, .time = 1050, .lost = {1, LOSS_ANNOUNCED});
    sample(r, 1100, MAIN(7), 0x1001);
    after_gap(r, "100 1700 100");
}

TEST(shed_samples_are_missing_up_to_the_time_of_the_shedding)
{
    AUTO(replay_free) struct replay *r = new_replay(true);
    EVENT(r, TIMED_LOST, .lost = {1, LOSS_SHED, .until = 2900});
    before_gap(r);
    after_gap(r, "100 100 100");
}

/* A turn takes 10 us of the clock, of which only 6 lie between the stamps of its switches. */
TEST(the_cost_of_frequent_switches_is_running_time)
{
    AUTO(replay_free)
    struct replay *r = replay_new(
        (struct stream_config){
            .off_cpu_event = OFF_CPU, .has_wall_clock = true, .wall_clock = FLAT},
        (struct perf_event_attr){.comm_exec = 1, .sample_period = 1000000});
    exec(r, 10, 7, "app");
    const uint64_t turns = 30000, apart = 20000;
    for (uint64_t turn = 1; turn <= turns; turn++) {
        switch_task(r, turn * apart, MAIN(7), 0);
        if (turn % 100 == 0)
            sample(r, turn * apart + 1, MAIN(7), 0x1001);
        switch_task(r, turn * apart + 6000, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
    }
    advance(r, UINT64_MAX);
    uint64_t ran = 0, waited = 0;
    vec_each (record, &r->samples)
        if (record->type == RECORD_SAMPLE)
            ran += record->sample.weight;
        else
            waited += record->wait.length;
    assert_in_range(ran, 295000000, 300000000);
    assert_in_range(ran + waited, 598000000, 602000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_share_a_clock_stay_within_two_periods_of_their_time),
        cmocka_unit_test(other_samples_keep_their_period),
        cmocka_unit_test(a_steady_thread_and_a_brief_one_keep_the_period),
        cmocka_unit_test(a_late_tick_stands_for_the_time_that_the_thread_was_held_up),
        cmocka_unit_test(no_sample_stands_for_those_that_went_missing),
        cmocka_unit_test(no_sample_stands_for_a_pause_of_the_recording),
        cmocka_unit_test(a_thread_that_was_running_at_the_attach_is_timed_from_its_first_sample),
        cmocka_unit_test(weights_are_corrected_again_after_a_loss),
        cmocka_unit_test(shed_samples_are_missing_up_to_the_time_of_the_shedding),
        cmocka_unit_test(the_cost_of_frequent_switches_is_running_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
