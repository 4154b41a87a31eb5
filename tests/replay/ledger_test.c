/* Sampled allocations and releases become MEMORY records. Times are in microseconds. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

#define US NS_PER_US

static void allocate(struct replay *r, uint64_t time, struct task_ids task, uint64_t site,
                     uint64_t address, uint64_t size)
{
    EVENT(r, TIMED_ALLOCATION, .time = time * US, .pid = task.pid, .tid = task.tid,
          .sample = {
              .ip = 0x1000 + site, .weight = size, .data_address = address, .block_size = size});
}

static void release(struct replay *r, uint64_t time, uint32_t pid, uint64_t address)
{
    EVENT(r, TIMED_RELEASE, .time = time * US, .pid = pid, .release = {.address = address});
}

static const char *memory_of(struct replay *r)
{
    finish(r);
    return buffer_text(&r->memory);
}

TEST(a_peak_between_two_steps_has_its_own)
{
    REPLAY();
    exec(r, 10, 7, "app");
    allocate(r, 100, MAIN(7), 0xa, 1, 10);
    allocate(r, 200, MAIN(7), 0xb, 2, 500);
    release(r, 300, 7, 2);
    allocate(r, 400, MAIN(7), 0xa, 3, 20);
    assert_string_equal(memory_of(r), "200 us app/7 app+a live 10\n"
                                      "200 us app/7 app+b live 500\n"
                                      "400 us app/7 app+a live 30\n"
                                      "400 us app/7 app+a allocated 30 calls 2\n"
                                      "400 us app/7 app+b live 0\n"
                                      "400 us app/7 app+b allocated 500 calls 1\n");
}

TEST(a_sample_stands_for_many_calls_with_an_error)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t i = 0; i < 4; i++)
        EVENT(r, TIMED_ALLOCATION, .time = 100 * US, .pid = 7, .tid = 7,
              .sample = {.ip = 0x100a, .weight = 65536, .data_address = i, .block_size = 64});
    assert_string_equal(memory_of(r), "100 us app/7 app+a live 262144 error 127\n"
                                      "100 us app/7 app+a allocated 262144 error 127 calls 4096\n");
}

TEST(a_mapping_is_released_in_parts)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t i = 0; i < 2; i++)
        EVENT(r, TIMED_ALLOCATION, .time = 100 * US, .pid = 7, .tid = 7,
              .sample = {.ip = 0x100a + i,
                         .weight = 100,
                         .data_address = 1000 + 90 * i,
                         .block_size = 100,
                         .is_mapping = true});
    EVENT(r, TIMED_RELEASE, .time = 100 * US, .pid = 7, .release = {.address = 1010, .size = 20});
    EVENT(r, TIMED_RELEASE, .time = 100 * US, .pid = 7, .release = {.address = 1080, .size = 500});
    assert_string_equal(memory_of(r), "100 us app/7 app+a live 90\n"
                                      "100 us app/7 app+b live 100\n"
                                      "101 us app/7 app+a live 60\n"
                                      "101 us app/7 app+a allocated 100 calls 1\n"
                                      "101 us app/7 app+b live 0\n"
                                      "101 us app/7 app+b allocated 100 calls 1\n");
}

TEST(a_block_that_seems_fleeting_has_its_weight_once_it_outlasts_many_more)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t i = 0; i <= 16; i++)
        EVENT(r, TIMED_ALLOCATION, .time = 100 * US, .pid = 7, .tid = 7,
              .sample = {.ip = i ? 0x100b : 0x100a,
                         .weight = 500,
                         .data_address = i,
                         .block_size = 10,
                         .seems_fleeting = true});
    assert_string_equal(memory_of(r), "100 us app/7 app+a live 500\n"
                                      "100 us app/7 app+a allocated 500 calls 50\n"
                                      "100 us app/7 app+b live 160\n"
                                      "100 us app/7 app+b allocated 8000 calls 800\n");
}

TEST(an_exit_leaves_memory_and_an_exec_releases_it)
{
    REPLAY();
    exec(r, 10, 7, "sh");
    allocate(r, 100, MAIN(7), 0xa, 1, 10);
    exec(r, 200 * US, 7, "app");
    allocate(r, 300, MAIN(7), 0xb, 1, 20);
    EVENT(r, TIMED_RSS, .time = 350 * US, .pid = 7, .tid = 7, .rss = 4096);
    quit(r, 400 * US, MAIN(7));
    assert_string_equal(memory_of(r), "100 us sh/7 sh+a live 10\n"
                                      "100 us sh/7 sh+a allocated 10 calls 1\n"
                                      "200 us sh/7 sh+a live 0\n"
                                      "350 us app/7 - rss 4096\n"
                                      "300 us app/7 app+b live 20\n"
                                      "300 us app/7 app+b allocated 20 calls 1\n"
                                      "400 us app/7 app+b left 20\n"
                                      "400 us app/7 - left 4096\n"
                                      "400 us app/7 - rss 0\n");
}

TEST(pages_take_a_step_with_each_rss)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t i = 1; i <= 2; i++) {
        EVENT(r, TIMED_ALLOCATION, .time = 100 * i * US, .pid = 7, .tid = 7,
              .sample = {.ip = 0x100a,
                         .weight = 4096,
                         .data_address = i,
                         .block_size = 4096,
                         .is_page = true});
        EVENT(r, TIMED_RSS, .time = (100 * i + 10) * US, .pid = 7, .tid = 7, .rss = 5000 * i);
    }
    assert_string_equal(memory_of(r), "100 us app/7 app+a live 4096\n"
                                      "110 us app/7 - rss 5000\n"
                                      "200 us app/7 app+a live 8192\n"
                                      "210 us app/7 - rss 10000\n");
}

TEST(pages_of_a_block_that_was_just_freed_are_not_left)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t i = 1; i <= 2; i++) {
        allocate(r, 100, MAIN(7), 0xa, i << 30, 1 << 20);
        EVENT(r, TIMED_ALLOCATION, .time = 100 * US, .pid = 7, .tid = 7,
              .sample = {.event = 1,
                         .ip = 0x100b,
                         .weight = 4096 * i,
                         .data_address = (i << 30) + 8192,
                         .block_size = 4096,
                         .is_page = true});
    }
    release(r, 1000, 7, 1 << 30); /* the page map would have shown if its page had gone */
    release(r, 900000, 7, 2U << 30);
    quit(r, 901 * NS_PER_MS, MAIN(7));
    assert_non_null(strstr(memory_of(r), " app+b left 4096"));
}

TEST(a_child_does_not_release_what_its_parent_holds)
{
    REPLAY();
    exec(r, 10, 7, "app");
    allocate(r, 100, MAIN(7), 0xa, 1, 10);
    spawn(r, 200 * US, MAIN(7), MAIN(8));
    release(r, 300, 8, 1);
    quit(r, 400 * US, MAIN(8));
    assert_string_equal(memory_of(r), "100 us app/7 app+a live 10\n"
                                      "100 us app/7 app+a allocated 10 calls 1\n");
}

TEST(a_new_part_states_what_is_live_though_its_thread_has_ended)
{
    REPLAY();
    exec(r, 10, 7, "app");
    spawn(r, 20, MAIN(7), THREAD(7, 8));
    allocate(r, 100, THREAD(7, 8), 0xa, 1, 10);
    allocate(r, 100, THREAD(7, 8), 0xa, 2, 20);
    quit(r, 200 * US, THREAD(7, 8));
    rotate(r, NS_PER_S);
    rotate(r, 2 * NS_PER_S);
    r->memory.len = 0;
    release(r, 3000000, 7, 1);
    assert_string_equal(memory_of(r), "2000000 us app/7 app/8 app+a live 30\n"
                                      "3000000 us app/7 app/8 app+a live 20\n");
}

TEST(churn_is_written_by_steps_and_not_by_calls)
{
    REPLAY();
    exec(r, 10, 7, "app");
    for (uint64_t time = 100; time < 1000000; time += 10) {
        allocate(r, time, MAIN(7), 0xa, time, 10);
        release(r, time + 5, 7, time);
    }
    size_t lines = 0;
    for (const char *c = memory_of(r); *c; c++)
        lines += *c == '\n';
    assert_between(lines, 100, 400);
    assert_non_null(strstr(buffer_text(&r->memory), " live 10\n"));
    assert_null(strstr(buffer_text(&r->memory), " live 20\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_peak_between_two_steps_has_its_own),
        cmocka_unit_test(a_sample_stands_for_many_calls_with_an_error),
        cmocka_unit_test(a_mapping_is_released_in_parts),
        cmocka_unit_test(a_block_that_seems_fleeting_has_its_weight_once_it_outlasts_many_more),
        cmocka_unit_test(an_exit_leaves_memory_and_an_exec_releases_it),
        cmocka_unit_test(pages_take_a_step_with_each_rss),
        cmocka_unit_test(pages_of_a_block_that_was_just_freed_are_not_left),
        cmocka_unit_test(a_child_does_not_release_what_its_parent_holds),
        cmocka_unit_test(a_new_part_states_what_is_live_though_its_thread_has_ended),
        cmocka_unit_test(churn_is_written_by_steps_and_not_by_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
