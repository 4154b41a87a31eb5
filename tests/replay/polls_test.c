/* What is known without privilege becomes whole time: polls, looks at some waits, a clock of user
 * mode, and stand-ins. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

#include <elf.h>

#define MS NS_PER_MS
#define CODE (UINT64_C(1) << 40)

static void poll_at(struct replay *r, uint64_t time, struct timed_poll poll)
{
    EVENT(r, TIMED_POLL, .time = time, .pid = 7, .tid = 7, .poll = poll);
}

static void look_at(struct replay *r, uint64_t time, uint64_t offset, enum wait_kind kind)
{
    EVENT(r, TIMED_SLEEPER, .time = time, .pid = 7, .tid = 7,
          .sample = {.ip = CODE + offset,
                     .sp = 2 * CODE,
                     .wants_unwinding = true,
                     .is_64bit = true,
                     .user = {.stack = (uint8_t[64]){0}, .valid = 64, .requested = 64},
                     .wait_kind = kind});
}

static struct replay *new_replay(struct stream_config config)
{
    config.off_cpu_event = OFF_CPU;
    config.machine = EM_X86_64;
    config.looks_at_waits = true;
    struct replay *r =
        replay_new(config, (struct perf_event_attr){.comm_exec = 1, .sample_period = 100});
    exec(r, 10, 7, "app");
    map(r, 11, MAIN(7), "app", CODE, 0x1000);
    return r;
}

/* As `finish`, but it keeps the records. */
static void settle(struct replay *r)
{
    push(r);
    stream_finish(r->stream);
}

/* The total length of the waits of a kind, and their number. */
static uint64_t waited(const struct replay *r, enum wait_kind kind, uint64_t *count)
{
    uint64_t total = *count = 0;
    vec_each (record, &r->samples)
        if (record->type == RECORD_WAIT && record->wait.kind == kind) {
            total += record->wait.length;
            *count += !record->wait.continued;
        }
    return total;
}

static void assert_waited(const struct replay *r, enum wait_kind kind, uint64_t count,
                          uint64_t total)
{
    uint64_t found;
    assert_int_equal(waited(r, kind, &found), total);
    assert_int_equal(found, count);
}

TEST(a_polled_wait_has_the_time_that_the_thread_neither_ran_nor_queued)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, 1 * MS, (struct timed_poll){0});
    poll_at(r, 5 * MS, (struct timed_poll){.ran = 3 * MS, .blocks = 1, .is_asleep = true});
    look_at(r, 5 * MS, 5, WAIT_IO);
    rotate(r, 50 * MS);
    poll_at(r, 108 * MS,
            (struct timed_poll){.ran = 5 * MS, .queued = 2 * MS, .blocks = 1, .is_last = true});
    const char *text = finish(r);
    assert_non_null(strstr(text, "app+5 io from 4000000 for 46000000\n"));
    assert_non_null(strstr(text, "app+5 still io from 50000000 for 54000000"));
    assert_non_null(strstr(text, "runnable from 106000000 for 2000000\n"));
}

TEST(waits_between_polls_count_as_the_next_that_is_seen_or_else_as_unknown)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, 1 * MS, (struct timed_poll){0});
    poll_at(r, 3 * MS, (struct timed_poll){.ran = MS, .blocks = 10, .is_asleep = true});
    look_at(r, 3 * MS, 5, WAIT_LOCK);
    poll_at(r, 4 * MS, (struct timed_poll){.ran = 2 * MS, .blocks = 10});
    poll_at(r, 24 * MS, (struct timed_poll){.ran = 12 * MS, .blocks = 110});
    settle(r);
    assert_waited(r, WAIT_LOCK, 10, MS);
    assert_waited(r, WAIT_BLOCKED, 100, 10 * MS);
}

TEST(a_long_wait_keeps_its_time_beside_short_ones_and_has_the_queueing_that_follows_it)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, 1 * MS, (struct timed_poll){.is_asleep = true});
    look_at(r, 1 * MS, 5, WAIT_IO);
    poll_at(r, 6 * MS, (struct timed_poll){.is_unchanged = true});
    poll_at(r, 9 * MS,
            (struct timed_poll){.ran = 400000, .queued = 2 * MS, .blocks = 5, .is_asleep = true});
    look_at(r, 9 * MS, 6, WAIT_LOCK);
    settle(r);
    assert_waited(r, WAIT_IO, 3, 5300000);
    assert_waited(r, WAIT_LOCK, 3, 300000);
    assert_non_null(strstr(finish(r), "app+5 runnable from 6500000 for 2000000\n"));
}

/* The tracer's holds count as queueing, and the scheduler's total may have some of them too. */
TEST(no_estimate_outlasts_its_thread)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, 1 * MS, (struct timed_poll){.is_asleep = true});
    look_at(r, 1 * MS, 5, WAIT_IO);
    rotate(r, 8 * MS);
    poll_at(r, 10 * MS, (struct timed_poll){.ran = 1, .queued = 3 * MS, .is_last = true});
    assert_non_null(strstr(finish(r), "runnable from 8000001 for 1999999\n"));
}

static uint64_t longest_wait(const struct replay *r)
{
    uint64_t longest = 0, length = 0;
    vec_each (record, &r->samples)
        if (record->type == RECORD_WAIT) {
            length = record->wait.length + (record->wait.continued ? length : 0);
            longest = length > longest ? length : longest;
        }
    return longest;
}

/* The thread sleeps for 70 ms at a time, and is polled in the middle of every third sleep. */
TEST(late_polls_do_not_give_one_wait_the_time_of_several)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, MS, (struct timed_poll){0});
    for (uint64_t i = 0; i < 4; i++) {
        uint64_t time = (36 + 210 * i) * MS;
        poll_at(r, time, (struct timed_poll){.ran = i + 1, .blocks = 1 + 3 * i, .is_asleep = true});
        look_at(r, time, 5, WAIT_SLEEP);
        advance(r, time + 150 * MS);
        stream_flush(r->stream);
    }
    poll_at(r, 841 * MS, (struct timed_poll){.ran = 5, .blocks = 12, .is_last = true});
    settle(r);
    assert_waited(r, WAIT_SLEEP, 12, 840 * MS - 5);
    assert_between(longest_wait(r), 70 * MS, 2 * 70 * MS - 1);
}

TEST(time_that_a_thread_lost_without_blocking_is_runnable)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    for (uint64_t i = 0; i <= 10; i++)
        poll_at(r, MS + i * 4100000, (struct timed_poll){.ran = i * 4 * MS, .is_last = i == 10});
    settle(r);
    assert_waited(r, WAIT_RUNNABLE, 1, MS);
    assert_waited(r, WAIT_BLOCKED, 0, 0);
}

TEST(preempted_time_goes_to_the_sample_that_follows_it_and_not_to_one_before_a_wait)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, 1 * MS, (struct timed_poll){0});
    sample(r, 1 * MS + 1, MAIN(7), CODE + 1);
    poll_at(r, 2 * MS, (struct timed_poll){.ran = MS, .blocks = 1, .is_asleep = true});
    look_at(r, 2 * MS, 5, WAIT_SLEEP);
    struct timed_poll poll = {.ran = 5 * MS, .queued = 80 * MS, .blocks = 1, .preemptions = 3};
    poll_at(r, 686 * MS, poll);
    sample(r, 686 * MS + 1, MAIN(7), CODE + 2);
    poll.is_last = true;
    poll_at(r, 686 * MS + 2, poll);
    const char *text = finish(r);
    assert_non_null(strstr(text, "app+2 runnable from 626000001 for 60000000\n"));
    assert_null(strstr(text, "app+1 runnable"));
}

/* Returns the end of the last wait. */
static uint64_t assert_waits_follow_each_other(const struct replay *r)
{
    uint64_t end = 0;
    vec_each (record, &r->samples)
        if (record->type == RECORD_WAIT) {
            assert_true(record->wait.time >= end);
            end = record->wait.time + record->wait.length;
        }
    return end;
}

TEST(any_polls_add_up_to_the_scheduler_s_totals_without_overlap)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
        struct timed_poll poll = {0};
        uint64_t time = MS, blocked = 0, random = seed, count;
        poll_at(r, time, poll);
        for (int step = 0; step < 40; step++) {
            uint64_t ran = 1 + (random = map_hash(random)) % (4 * MS);
            uint64_t queued = random % 3 * (random >> 56 & 1 ? MS : 1000);
            uint64_t blocks = 1 + (random >> 8) % 4, slept = blocks * ((random >> 16) % (3 * MS));
            time += ran + queued + slept;
            blocked += slept;
            poll = (struct timed_poll){.ran = poll.ran + ran,
                                       .queued = poll.queued + queued,
                                       .blocks = poll.blocks + blocks,
                                       .is_asleep = step < 39 && random >> 40 & 1,
                                       .is_last = step == 39};
            poll_at(r, time, poll);
            if (poll.is_asleep)
                look_at(r, time, 5, WAIT_BLOCKED);
            if (random >> 48 & 1) {
                advance(r, time);
                stream_flush(r->stream);
            }
        }
        settle(r);
        assert_int_equal(waited(r, WAIT_BLOCKED, &count), blocked);
        assert_int_equal(waited(r, WAIT_RUNNABLE, &count), poll.queued);
        assert_true(assert_waits_follow_each_other(r) <= time);
    }
}

/* In each round the thread sleeps for 3 ms, queues, runs for 1 ms and then makes a mark. */
TEST(a_wait_that_a_mark_ends_does_not_count_the_time_after_it_twice)
{
    for (uint64_t queued = 0; queued <= 4 * MS; queued += 2 * MS) {
        AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
        uint64_t round = 4 * MS + queued, rounds = 100, count;
        poll_at(r, MS, (struct timed_poll){0});
        for (uint64_t i = 0; i < rounds; i++) {
            uint64_t began = MS + i * round;
            poll_at(r, began + MS,
                    (struct timed_poll){
                        .ran = i * MS, .queued = i * queued, .blocks = i + 1, .is_asleep = true});
            look_at(r, began + MS, 5, WAIT_SLEEP);
            EVENT(r, TIMED_SPAN_BEGIN, .time = began + round - 1, .tid = 7, .span = {1, "work"});
        }
        poll_at(
            r, MS + rounds * round,
            (struct timed_poll){
                .ran = rounds * MS, .queued = rounds * queued, .blocks = rounds, .is_last = true});
        settle(r);
        uint64_t total = waited(r, WAIT_SLEEP, &count) + waited(r, WAIT_RUNNABLE, &count);
        /* Only the last round's running is left without a later wait to make up for it. */
        assert_between(total, rounds * (round - MS), rounds * (round - MS) + MS);
        assert_true(assert_waits_follow_each_other(r) <= MS + rounds * round + MS);
    }
}

static void sleep_for(struct replay *r, uint64_t time, uint64_t length)
{
    switch_task(r, time, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
    switch_task(r, time + length, MAIN(7), 0);
}

TEST(an_unseen_wait_borrows_only_from_one_of_about_its_length)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    sleep_for(r, 1 * MS, 2 * MS);
    look_at(r, 2 * MS, 5, WAIT_IO);
    sleep_for(r, 4 * MS, 200000);
    look_at(r, 4 * MS + 1, 6, WAIT_LOCK);
    sleep_for(r, 5 * MS, 1900000);
    sleep_for(r, 8 * MS, 150000);
    sleep_for(r, 9 * MS, 5000);
    settle(r);
    assert_waited(r, WAIT_IO, 2, 3900000);
    assert_waited(r, WAIT_LOCK, 2, 350000);
    assert_waited(r, WAIT_BLOCKED, 1, 5000);
}

static uint64_t occurrences(const char *text, const char *part)
{
    uint64_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static uint64_t total_weight(const struct replay *r)
{
    uint64_t total = 0;
    vec_each (record, &r->samples)
        total += record->type == RECORD_SAMPLE ? record->sample.weight : 0;
    return total;
}

TEST(the_ticks_that_a_clock_of_user_mode_misses_are_the_kernel_s)
{
    AUTO(replay_free)
    struct replay *r = new_replay(
        (struct stream_config){.has_wall_clock = true, .wall_clock = FLAT, .kernel_period = 100});
    for (uint64_t time = 110; time <= 1010; time += 100)
        sample(r, time, MAIN(7), CODE + 1);
    EVENT(r, TIMED_EXIT, .time = 3060, .pid = 7, .tid = 7);
    settle(r);
    assert_int_equal(total_weight(r), 3050);
    const char *text = finish(r);
    assert_int_equal(occurrences(text, "app+1"), 10);
    assert_int_equal(occurrences(text, "[kernel]"), 19);
    assert_int_equal(occurrences(text, "[unsampled]"), 1);
}

static void stand_in(struct replay *r, uint64_t time, uint64_t ip, uint32_t replaces)
{
    EVENT(r, TIMED_STAND_IN, .time = time, .pid = 7, .tid = 7,
          .sample = {.ip = ip, .weight = 500, .replaces = replaces});
}

/* The thread has a sample of weight 100 at every 100, and one stand-in. */
static const char *play_stand_in(struct replay *r)
{
    stand_in(r, 150, 0, 8);
    stand_in(r, 650, CODE + 2, 3);
    for (uint64_t time = 100; time <= 1100; time += 100)
        sample(r, time, MAIN(7), CODE + 1);
    settle(r);
    assert_int_equal(total_weight(r), 800);
    return finish(r);
}

TEST(stand_ins_replace_samples_for_as_long_as_they_come)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    assert_string_equal(play_stand_in(r), "app/7 app+1\napp/7 app+2\napp/7 app+1\napp/7 app+1\n");
}

TEST(a_stand_in_for_cycles_weighs_what_it_has_replaced)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){.counts_cycles = true});
    stand_in(r, 150, 0, 8);
    stand_in(r, 450, CODE + 2, 8);
    for (uint64_t time = 200; time <= 400; time += 100)
        sample(r, time, MAIN(7), CODE + 1);
    settle(r);
    assert_int_equal(total_weight(r), 300);
}

/* The poll in the first span learns of three waits of 1 ms before it. */
TEST(waits_that_a_span_has_no_room_for_go_to_the_next_of_its_name)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    poll_at(r, MS, (struct timed_poll){0});
    const char *names[] = {"nap", "work", "nap"};
    for (uint64_t i = 0; i < COUNT_OF(names); i++) {
        EVENT(r, TIMED_SPAN_BEGIN, .time = (5 + 2 * i) * MS - 1, .tid = 7, .span = {1, names[i]});
        if (!i) {
            poll_at(r, 5 * MS, (struct timed_poll){.ran = MS, .blocks = 3, .is_asleep = true});
            look_at(r, 5 * MS, 5, WAIT_SLEEP);
        }
        EVENT(r, TIMED_SPAN_END, .time = (6 + 2 * i) * MS - 1, .tid = 7, .span.key = 1);
    }
    finish(r);
    assert_string_equal(buffer_text(&r->spans),
                        "app/7 nap #1 in #0 from 4999999 for 1000000 waited 1000000\n"
                        "app/7 work #2 in #0 from 6999999 for 1000000 waited 0\n"
                        "app/7 nap #3 in #0 from 8999999 for 1000000 waited 1000000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_polled_wait_has_the_time_that_the_thread_neither_ran_nor_queued),
        cmocka_unit_test(waits_between_polls_count_as_the_next_that_is_seen_or_else_as_unknown),
        cmocka_unit_test(
            a_long_wait_keeps_its_time_beside_short_ones_and_has_the_queueing_that_follows_it),
        cmocka_unit_test(no_estimate_outlasts_its_thread),
        cmocka_unit_test(late_polls_do_not_give_one_wait_the_time_of_several),
        cmocka_unit_test(time_that_a_thread_lost_without_blocking_is_runnable),
        cmocka_unit_test(
            preempted_time_goes_to_the_sample_that_follows_it_and_not_to_one_before_a_wait),
        cmocka_unit_test(any_polls_add_up_to_the_scheduler_s_totals_without_overlap),
        cmocka_unit_test(a_wait_that_a_mark_ends_does_not_count_the_time_after_it_twice),
        cmocka_unit_test(an_unseen_wait_borrows_only_from_one_of_about_its_length),
        cmocka_unit_test(the_ticks_that_a_clock_of_user_mode_misses_are_the_kernel_s),
        cmocka_unit_test(stand_ins_replace_samples_for_as_long_as_they_come),
        cmocka_unit_test(a_stand_in_for_cycles_weighs_what_it_has_replaced),
        cmocka_unit_test(waits_that_a_span_has_no_room_for_go_to_the_next_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
