/* Kernel records, in the orders that many CPUs can deliver them, become the right samples. */
#include "libsample/base/clock.h"
#include "libsample/stream/space.h"
#include "tests/replay/replay.h"

#define KERNEL_TEXT 0xffffffff81000000U

TEST(a_sample_waits_for_the_mapping_in_another_ring)
{
    REPLAY();
    sample(r, 50, MAIN(7), 0x1234);
    merge_push(&r->merge, &r->decoder.format, &r->ring);
    stream_advance(r->stream, merge_round(&r->merge));
    exec(r, 10, 7, "app");
    assert_string_equal(finish(r), "app/7 app+234\n");
}

TEST(no_mapping_is_believed_where_one_may_have_been_lost)
{
    REPLAY();
    exec(r, 10, 7, "app");
    sample(r, 20, MAIN(7), 0x1001);
    EVENT(r, .type = TIMED_GAP_BEGIN, .time = 30);
    sample(r, 40, MAIN(7), 0x1001);
    map(r, 50, MAIN(7), "early", 0x1000, 0x1000);
    sample(r, 60, MAIN(7), 0x1001);
    EVENT(r, .type = TIMED_GAP_END, .time = 70);
    map(r, 80, MAIN(7), "late", 0x1000, 0x1000);
    sample(r, 90, MAIN(7), 0x1001);
    assert_string_equal(
        finish(r), "app/7 app+1\napp/7 [unmapped]+1001\napp/7 [unmapped]+1001\napp/7 late+1\n");
    assert_non_null(strstr(buffer_text(&r->warnings), "missed which code"));
}

TEST(the_rings_of_many_cpus_are_merged_by_time)
{
    enum {
        CPUS = 256,
        COUNT = 5000
    };
    REPLAY();
    exec(r, 1, 7, "app");
    AUTO(buffer_free) struct buffer expected = {0};
    for (uint64_t i = 0; i < COUNT; i++)
        buffer_printf(&expected, "app/7 app+%x\n", (unsigned)i);
    for (r->cpu = 0; r->cpu < CPUS; r->cpu++)
        for (uint64_t i = 0; i < COUNT; i++)
            if (map_hash(i) % CPUS == r->cpu)
                sample(r, 10 + i, MAIN(7), 0x1000 + i);
    assert_string_equal(finish(r), buffer_text(&expected));
}

TEST(records_with_one_time_keep_their_order)
{
    REPLAY();
    exec(r, 10, 7, "app");
    sample(r, 20, MAIN(7), 0x1001);
    advance(r, 0);
    map(r, 20, MAIN(7), "new.so", 0x1000, 0x1000);
    advance(r, 0);
    sample(r, 20, MAIN(7), 0x1002);
    assert_string_equal(finish(r), "app/7 app+1\napp/7 new.so+2\n");
}

TEST(a_child_has_its_parents_mappings_as_of_the_fork_and_until_its_exec)
{
    REPLAY();
    sample(r, 40, MAIN(8), 0x1010);
    sample(r, 60, MAIN(8), 0x1020);
    sample(r, 70, MAIN(7), 0x1030);
    exec(r, 50, 8, "child");
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), MAIN(8));
    map(r, 30, MAIN(7), "late.so", 0x1000, 0x1000);
    assert_string_equal(finish(r), "app/8 app+10\nchild/8 child+20\napp/7 late.so+30\n");
}

/* The parent forks, maps, execs and exits in every order that can happen. */
TEST(a_child_has_what_its_parent_did_before_the_fork_and_nothing_after)
{
    static const struct {
        const char *steps, *expected;
    } cases[] = {
        {"fmeq", "app/8 app+1\n"},     {"femq", "app/8 app+1\n"},   {"fq", "app/8 app+1\n"},
        {"mfeq", "app/8 lib.so+1\n"},  {"efmq", "next/8 next+1\n"}, {"mefq", "next/8 next+1\n"},
        {"emfq", "next/8 lib.so+1\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REPLAY();
        exec(r, 1, 7, "app");
        uint64_t time = 10;
        for (const char *step = cases[i].steps; *step; step++, time += 10) {
            if (*step == 'f')
                spawn(r, time, MAIN(7), MAIN(8));
            else if (*step == 'm')
                map(r, time, MAIN(7), "lib.so", 0x1000, 0x1000);
            else if (*step == 'e')
                exec(r, time, 7, "next");
            else
                quit(r, time, MAIN(7));
        }
        advance(r, NS_PER_S);
        stream_flush(r->stream);
        sample(r, 2 * NS_PER_S, MAIN(8), 0x1001);
        assert_string_equal(finish(r), cases[i].expected);
    }
}

TEST(threads_share_mappings_and_outlive_the_main_one)
{
    REPLAY();
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    map(r, 30, MAIN(7), "lib.so", 0x20000, 0x1000);
    quit(r, 40, MAIN(7));
    advance(r, NS_PER_S);
    stream_flush(r->stream);
    sample(r, 2 * NS_PER_S, THREAD(7, 8), 0x20001);
    assert_string_equal(finish(r), "app/7 app/8 lib.so+1\n");
}

TEST(an_exec_by_a_second_thread_replaces_the_process)
{
    REPLAY();
    exec(r, 10, 7, "app");
    map(r, 15, MAIN(7), "lib.so", 0x20000, 0x1000);
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    quit(r, 30, MAIN(7));
    sample(r, 35, THREAD(7, 8), 0x1001);
    exec(r, 40, 7, "next");
    sample(r, 50, MAIN(7), 0x1002);
    sample(r, 60, MAIN(7), 0x20001);
    assert_string_equal(finish(r), "app/7 app/8 app+1\nnext/7 next+2\nnext/7 [unmapped]+20001\n");
}

TEST(a_pid_used_again_has_nothing_of_its_last_owner)
{
    for (int exit_was_lost = 0; exit_was_lost < 2; exit_was_lost++) {
        REPLAY();
        exec(r, 10, 7, "first");
        map(r, 15, MAIN(7), "only.so", 0x20000, 0x1000);
        exec(r, 20, 9, "second");
        if (!exit_was_lost)
            quit(r, 30, MAIN(7));
        sample(r, 31, MAIN(7), 0x20001);
        spawn(r, 40, MAIN(9), MAIN(7));
        sample(r, 50, MAIN(7), 0x20001);
        assert_string_equal(finish(r), "first/7 only.so+1\nsecond/7 [unmapped]+20001\n");
    }
}

TEST(a_tid_used_again_in_another_process_is_another_thread_even_if_its_fork_was_lost)
{
    REPLAY();
    exec(r, 10, 7, "first");
    exec(r, 20, 9, "second");
    spawn(r, 30, MAIN(7), THREAD(7, 8));
    sample(r, 40, THREAD(7, 8), 0x1001);
    sample(r, 50, THREAD(9, 8), 0x1001);
    assert_string_equal(finish(r), "first/7 first/8 first+1\nsecond/9 second/8 second+1\n");
}

TEST(a_process_whose_fork_was_lost_is_unknown)
{
    REPLAY();
    exec(r, 10, 7, "app");
    sample(r, 20, MAIN(8), 0x1001);
    assert_string_equal(finish(r), "[unknown]/8 [unmapped]+1001\n");
}

TEST(an_old_kernels_new_name_keeps_the_mappings)
{
    AUTO(replay_free)
    struct replay *r = replay_new((struct stream_config){0}, (struct perf_event_attr){0});
    comm(r, 10, MAIN(7), "app", 0);
    map(r, 20, MAIN(7), "app", 0x1000, 0x1000);
    comm(r, 30, MAIN(7), "other", 0);
    sample(r, 40, MAIN(7), 0x1001);
    assert_string_equal(finish(r), "other/7 app+1\n");
}

TEST(every_program_of_a_command_is_listed_once_with_its_command_line)
{
    REPLAY(.own_tasks = true);
    stream_expect_command(r->stream, 7, "sh -c job");
    exec(r, 10, 7, "sh");
    spawn(r, 20, MAIN(7), MAIN(8));
    spawn(r, 21, MAIN(7), MAIN(8)); /* two events announce it */
    spawn(r, 30, MAIN(7), MAIN(9));
    comm(r, 39, MAIN(9), "job", PERF_RECORD_MISC_COMM_EXEC);
    exec(r, 40, 9, "job");
    assert_string_equal(finish(r), "");
    assert_string_equal(buffer_text(&r->process_list), "sh/7 sh/8 job/9 ");
    assert_string_equal(buffer_text(&r->commands), "sh/7: sh -c job\nsh/8: sh -c job\n");
}

TEST(a_program_that_takes_our_events_away_is_named)
{
    REPLAY(.own_tasks = true);
    comm(r, 10, MAIN(7), "passwd", PERF_RECORD_MISC_COMM_EXEC);
    quit(r, 20, MAIN(7));
    finish(r);
    assert_non_null(strstr(buffer_text(&r->warnings), "'passwd' was not sampled"));
}

TEST(a_thread_with_two_counters_on_one_cpu_is_counted_once)
{
    REPLAY(.own_tasks = true);
    exec(r, 10, 7, "app");
    SAMPLE(r, 20, MAIN(7), USER, FLAT_AGAIN, 0x1001);
    SAMPLE(r, 21, MAIN(7), USER, FLAT, 0x1002);
    r->cpu = 1;
    SAMPLE(r, 30, MAIN(7), USER, FLAT, 0x1003);
    assert_string_equal(finish(r), "app/7 app+1\napp/7 app+3\n");
}

/* No binary exists, so no chain can be seen to reach a root: that is cause 0x11. */
TEST(a_call_chain_gives_callers_and_says_why_it_ends)
{
    REPLAY();
    exec(r, 10, 7, "app");
    SAMPLE(r, 20, MAIN(7), KERNEL, CHAINED, KERNEL_TEXT, PERF_CONTEXT_KERNEL, KERNEL_TEXT,
           KERNEL_TEXT + 0x11, PERF_CONTEXT_USER, 0x1020, 0x1031, 0xbad0, 0);
    SAMPLE(r, 30, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x1002, 0x1011, 0xbad0,
           0x1021);
    SAMPLE(r, 40, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x1001, 0x1011, 0x1011, 0x1011,
           0x1011, 0x1011);
    SAMPLE(r, 50, MAIN(0), KERNEL, CHAINED, KERNEL_TEXT, PERF_CONTEXT_KERNEL, KERNEL_TEXT);
    assert_string_equal(
        finish(r),
        "app/7 [truncated]+11;app+30;app+20;[kernel]+ffffffff81000010;[kernel]+ffffffff81000000\n"
        "app/7 [truncated]+11;app+10;app+1\n"
        "app/7 [truncated]+5;app+10;app+10;app+10;app+10;app+10;app+1\n"
        "[idle]/0 [kernel]+ffffffff81000000\n");
}

/* A frame pointer that leads to itself fills the kernel's chain, here with zeros. */
TEST(a_full_user_chain_does_not_stop_the_unwinder)
{
    REPLAY();
    const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = 1,
        .sample_stack_user = 8192};
    const uint64_t id = FLAT_AGAIN + 1;
    decoder_add_id(&r->decoder, id, decoder_add_attr(&r->decoder, &attr, CHAINED, 0));
    exec(r, 10, 7, "app");
    /* After the chain come no registers and no stack. */
    const uint64_t body[6 + KERNEL_DEPTH + 3] = {id, 0x1001,           map_pair(7, 7),    20,
                                                 0,  KERNEL_DEPTH + 1, PERF_CONTEXT_USER, 0x1001};
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                             sizeof header + sizeof body};
    buffer_add(&r->ring, &header, sizeof header);
    buffer_add(&r->ring, body, sizeof body);
    finish(r);
    assert_int_equal(stream_totals(r->stream)->cuts[CUT_NO_USER_STACK], 1);
}

/* A POWER kernel announces the mode again at each interrupt frame and signal frame. */
TEST(a_call_chain_keeps_the_code_that_a_handler_interrupted)
{
    REPLAY();
    exec(r, 10, 7, "app");
    SAMPLE(r, 20, MAIN(0), KERNEL, CHAINED, KERNEL_TEXT, PERF_CONTEXT_KERNEL, KERNEL_TEXT,
           PERF_CONTEXT_KERNEL, KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x21);
    SAMPLE(r, 30, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x1001, 0x1011,
           PERF_CONTEXT_USER, 0x1020, 0x1031);
    assert_string_equal(
        finish(r),
        "[idle]/0 [kernel]+ffffffff81000020;[kernel]+ffffffff81000010;[kernel]+ffffffff81000000\n"
        "app/7 [truncated]+11;app+30;app+20;app+10;app+1\n");
}

TEST(losses_throttles_and_garbage_are_counted_once)
{
    REPLAY();
    uint64_t lost[] = {0, 30}, off[] = {NS_PER_MS, 1, 1}, on[] = {4 * NS_PER_MS, 1, 1};
    ADD(r, 10, MAIN(7), PERF_RECORD_LOST, 0, lost);
    ADD(r, off[0], MAIN(7), PERF_RECORD_THROTTLE, 0, off);
    rotate(r, 2 * NS_PER_MS);
    stream_lost_at_least(r->stream, 35);
    ADD(r, on[0], MAIN(7), PERF_RECORD_UNTHROTTLE, 0, on);
    lost[1] = 7; /* five of which the counter showed already */
    ADD(r, on[0], MAIN(7), PERF_RECORD_LOST, 0, lost);
    buffer_add(&r->ring, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, 8}, 8);
    buffer_add(&r->ring, "torn", 4);
    assert_string_equal(finish(r), "");
    assert_int_equal(r->tallies[TALLY_LOST], 37);
    assert_int_equal(r->tallies[TALLY_THROTTLES], 1);
    assert_int_equal(r->tallies[TALLY_THROTTLED_NS], 3 * NS_PER_MS);
    assert_int_equal(r->tallies[TALLY_MALFORMED], 2);
}

TEST(a_mapping_cuts_away_what_it_overlaps)
{
    enum {
        SIZE = 200
    };
    struct catalog_place model[SIZE] = {0};
    AUTO(space_free) struct space space = {0};
    uint64_t seed = 1;
    for (uint32_t image = 1; image < 500; image++) {
        uint64_t start = random_below(&seed, SIZE - 30), end = start + random_below(&seed, 30);
        space_map(&space, (struct mapping){start, end, 1000, image}, image);
        for (uint64_t address = 0; address < SIZE; address++) {
            if (address >= start && address < end)
                model[address] = (struct catalog_place){image, 1000 + address - start};
            const struct mapping *found = space_find(&space, address);
            assert_int_equal(found ? found->image : 0, model[address].handle);
            assert_int_equal(found ? address - found->start + found->offset : 0,
                             model[address].offset);
        }
    }
}

TEST(samples_have_the_name_that_their_thread_had_at_the_time)
{
    REPLAY();
    const struct task_ids worker = {7, 8};
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), worker);
    sample(r, 30, worker, 0x1001);
    comm(r, 40, worker, "load", 0);
    sample(r, 50, worker, 0x1002);
    comm(r, 60, worker, "query", 0);
    sample(r, 70, worker, 0x1003);
    comm(r, 80, worker, "load", 0);
    sample(r, 90, worker, 0x1004);
    comm(r, 100, worker, "idle", 0);
    advance(r, 200);
    assert_int_equal(r->threads.len, 2);
    assert_string_equal(
        finish(r),
        "app/7 load/8 app+1\napp/7 load/8 app+2\napp/7 query/8 app+3\napp/7 load/8 app+4\n");
}

TEST(a_first_name_that_comes_late_is_not_for_earlier_samples)
{
    REPLAY();
    exec(r, 10, 7, "app");
    sample(r, 20, MAIN(7), 0x1001);
    comm(r, 2 * NS_PER_S, MAIN(7), "late", 0);
    sample(r, 3 * NS_PER_S, MAIN(7), 0x1002);
    rotate(r, 3 * NS_PER_S);
    sample(r, 4 * NS_PER_S, MAIN(7), 0x1003);
    assert_string_equal(finish(r), "app/7 app+1\napp/7 late/7 app+2\napp/7 late/7 app+3\n");
}

TEST(a_forked_process_has_its_name_at_the_time_and_its_first_from_the_start)
{
    REPLAY(.own_tasks = true);
    stream_expect_command(r->stream, 7, "db --serve");
    exec(r, 10, 7, "db");
    spawn(r, 20, MAIN(7), MAIN(8));
    sample(r, 30, MAIN(8), 0x1001);
    comm(r, 40, MAIN(8), "writer", 0);
    sample(r, 50, MAIN(8), 0x1002);
    comm(r, 60, MAIN(8), "vacuum", 0);
    sample(r, 70, MAIN(8), 0x1003);
    comm(r, 80, MAIN(8), "writer", 0);
    sample(r, 90, MAIN(8), 0x1004);
    comm(r, 95, MAIN(8), "done", 0);
    assert_string_equal(finish(r), "writer/8 db+1\nwriter/8 db+2\nvacuum/8 db+3\nwriter/8 db+4\n");
    assert_string_equal(buffer_text(&r->process_list), "writer/8 vacuum/8 db/7 ");
    assert_string_equal(buffer_text(&r->commands),
                        "writer/8: db --serve\nvacuum/8: db --serve\ndb/7: db --serve\n");
}

TEST(tasks_outside_our_pid_namespace_are_not_the_idle_task)
{
    REPLAY();
    exec(r, 10, 0, "secret");
    sample(r, 20, MAIN(0), 0x1001);
    SAMPLE(r, 30, MAIN(0), KERNEL, CHAINED, KERNEL_TEXT, PERF_CONTEXT_KERNEL, KERNEL_TEXT,
           PERF_CONTEXT_USER, 0x1001);
    SAMPLE(r, 40, MAIN(0), KERNEL, FLAT, KERNEL_TEXT);
    spawn(r, 50, MAIN(0), MAIN(8));
    sample(r, 60, MAIN(8), 0x1001);
    assert_string_equal(finish(r), "[other namespace]/0 [other namespace]+0\n"
                                   "[other namespace]/0 [truncated]+13;[kernel]+ffffffff81000000\n"
                                   "[idle or other namespace]/0 [kernel]+ffffffff81000000\n"
                                   "[unknown]/8 [unmapped]+1001\n");
}

TEST(samples_of_a_guest_or_the_hypervisor_are_named_so)
{
    REPLAY();
    exec(r, 10, 7, "qemu");
    SAMPLE(r, 20, MAIN(7), GUEST_KERNEL, FLAT, KERNEL_TEXT);
    SAMPLE(r, 30, MAIN(7), GUEST_USER, FLAT, 0x1001);
    SAMPLE(r, 40, MAIN(7), HYPERVISOR, FLAT, 0x1001);
    assert_string_equal(finish(r), "qemu/7 [guest]+0\nqemu/7 [guest]+0\nqemu/7 [hypervisor]+0\n");
}

TEST(a_kernel_address_in_a_user_only_event_is_skid_and_needs_no_kernel_names)
{
    AUTO(replay_free)
    struct replay *r = replay_new((struct stream_config){0},
                                  (struct perf_event_attr){.comm_exec = 1, .exclude_kernel = 1});
    exec(r, 10, 7, "app");
    SAMPLE(r, 20, MAIN(7), KERNEL, FLAT, KERNEL_TEXT);
    SAMPLE(r, 30, MAIN(7), KERNEL, CHAINED, KERNEL_TEXT, PERF_CONTEXT_USER, 0x1001);
    assert_string_equal(finish(r), "app/7 [skid]+0\napp/7 [truncated]+11;app+1;[skid]+0\n");
    assert_null(strstr(buffer_text(&r->warnings), "Kernel"));
}

TEST(a_precise_sample_has_callers_only_if_the_stack_is_still_its_own)
{
    REPLAY();
    exec(r, 10, 7, "app");
    map(r, 15, MAIN(7), "lib.so", 0x20000, 0x1000);
    SAMPLE(r, 20, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x20002, 0x1011, 0x20021);
    SAMPLE(r, 30, MAIN(7), USER, CHAINED, 0x20001, PERF_CONTEXT_USER, 0x1002, 0x1011);
    assert_string_equal(finish(r),
                        "app/7 [truncated]+11;lib.so+20;app+1\napp/7 [truncated]+12;lib.so+1\n");
}

TEST(a_counters_total_of_losses_is_not_added_to_those_announced)
{
    AUTO(replay_free)
    struct replay *r =
        replay_new((struct stream_config){0}, (struct perf_event_attr){.read_format = 1 << 4});
    uint64_t announced[] = {0, 30}, first = 20, second = 12, discarded = 5, filtered = 1000;
    ADD(r, 10, MAIN(7), PERF_RECORD_LOST, 0, announced);
    ADD(r, 20, MAIN(7), PERF_RECORD_LOST_SAMPLES, 0, discarded);
    ADD(r, 0, MAIN(0), PERF_RECORD_LOST_SAMPLES, 0, first);
    ADD(r, 0, MAIN(0), PERF_RECORD_LOST_SAMPLES, 0, second);
    ADD(r, 0, MAIN(0), PERF_RECORD_LOST_SAMPLES, 1 << 15, filtered);
    finish(r);
    assert_int_equal(r->tallies[TALLY_LOST], 32 + 5);
    assert_int_equal(r->tallies[TALLY_DISCARDED], 5);
}

TEST(a_program_lasts_from_its_fork_to_its_exit_or_its_next_exec)
{
    REPLAY(.own_tasks = true);
    exec(r, 10, 7, "make");
    spawn(r, 20, MAIN(7), MAIN(8));
    exec(r, 30, 8, "sh");
    exec(r, 40, 8, "cc");
    quit(r, 50, MAIN(8));
    finish(r);
    assert_string_equal(
        buffer_text(&r->lifetimes),
        "make/7 of 0 from 10\nsh/8 of 7 from 20\nsh/8 to 40\ncc/8 of 7 from 40\ncc/8 to 50\n");
}

TEST(a_copied_space_keeps_its_mappings_and_a_version_never_has_two_meanings)
{
    AUTO(space_free) struct space parent = {0};
    space_map(&parent, (struct mapping){10, 20, 0, 100}, 1);
    space_map(&parent, (struct mapping){30, 40, 0, 101}, 2);
    assert_int_equal(parent.version, 1); /* nothing that was cached has changed */
    AUTO(space_free) struct space child = space_copy(&parent);
    assert_ptr_equal(space_find(&child, 10), space_find(&parent, 10));
    space_map(&child, (struct mapping){50, 60, 0, 102}, 3);
    space_map(&parent, (struct mapping){50, 60, 0, 103}, 4);
    assert_int_not_equal(child.version, parent.version);
    space_map(&child, (struct mapping){15, 35, 0, 104}, 5);
    assert_int_equal(child.version, 5);
    assert_int_equal(space_find(&child, 32)->image, 104);
    assert_int_equal(space_find(&parent, 32)->image, 101);
}

TEST(a_chain_that_ends_in_generated_code_says_so)
{
    REPLAY();
    exec(r, 10, 7, "app");
    struct {
        struct task_ids task;
        uint64_t start, size, offset;
        char path[8];
    } code = {{7, 7}, 0x20000, 0x1000, 0, "//anon"};
    ADD(r, 15, MAIN(7), PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, code);
    SAMPLE(r, 20, MAIN(7), USER, CHAINED, 0x1001, PERF_CONTEXT_USER, 0x1001, 0x20011);
    finish(r);
    assert_int_equal(stream_totals(r->stream)->cuts[CUT_JIT], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_waits_for_the_mapping_in_another_ring),
        cmocka_unit_test(no_mapping_is_believed_where_one_may_have_been_lost),
        cmocka_unit_test(the_rings_of_many_cpus_are_merged_by_time),
        cmocka_unit_test(records_with_one_time_keep_their_order),
        cmocka_unit_test(a_child_has_its_parents_mappings_as_of_the_fork_and_until_its_exec),
        cmocka_unit_test(a_child_has_what_its_parent_did_before_the_fork_and_nothing_after),
        cmocka_unit_test(threads_share_mappings_and_outlive_the_main_one),
        cmocka_unit_test(an_exec_by_a_second_thread_replaces_the_process),
        cmocka_unit_test(a_pid_used_again_has_nothing_of_its_last_owner),
        cmocka_unit_test(
            a_tid_used_again_in_another_process_is_another_thread_even_if_its_fork_was_lost),
        cmocka_unit_test(a_process_whose_fork_was_lost_is_unknown),
        cmocka_unit_test(an_old_kernels_new_name_keeps_the_mappings),
        cmocka_unit_test(every_program_of_a_command_is_listed_once_with_its_command_line),
        cmocka_unit_test(a_program_that_takes_our_events_away_is_named),
        cmocka_unit_test(a_thread_with_two_counters_on_one_cpu_is_counted_once),
        cmocka_unit_test(a_call_chain_gives_callers_and_says_why_it_ends),
        cmocka_unit_test(a_full_user_chain_does_not_stop_the_unwinder),
        cmocka_unit_test(a_call_chain_keeps_the_code_that_a_handler_interrupted),
        cmocka_unit_test(losses_throttles_and_garbage_are_counted_once),
        cmocka_unit_test(a_mapping_cuts_away_what_it_overlaps),
        cmocka_unit_test(samples_have_the_name_that_their_thread_had_at_the_time),
        cmocka_unit_test(a_first_name_that_comes_late_is_not_for_earlier_samples),
        cmocka_unit_test(a_forked_process_has_its_name_at_the_time_and_its_first_from_the_start),
        cmocka_unit_test(tasks_outside_our_pid_namespace_are_not_the_idle_task),
        cmocka_unit_test(samples_of_a_guest_or_the_hypervisor_are_named_so),
        cmocka_unit_test(a_kernel_address_in_a_user_only_event_is_skid_and_needs_no_kernel_names),
        cmocka_unit_test(a_precise_sample_has_callers_only_if_the_stack_is_still_its_own),
        cmocka_unit_test(a_counters_total_of_losses_is_not_added_to_those_announced),
        cmocka_unit_test(a_program_lasts_from_its_fork_to_its_exit_or_its_next_exec),
        cmocka_unit_test(a_copied_space_keeps_its_mappings_and_a_version_never_has_two_meanings),
        cmocka_unit_test(a_chain_that_ends_in_generated_code_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
