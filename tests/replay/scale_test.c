/* The stream with as many tasks as a large server has. tests/live/faults.bats has smaller, live
 * forms of these. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

#include <malloc.h>

enum {
    PARENT = 7,
    FIRST_CHILD = 100
};

static size_t lines_in(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* A child that is forked at this time, runs a program, gets one sample and exits. */
static void live_briefly(struct replay *r, uint64_t time, uint32_t pid)
{
    spawn(r, time, MAIN(PARENT), MAIN(pid));
    exec(r, time + 1, pid, "child");
    sample(r, time + 3, MAIN(pid), 0x1010);
    quit(r, time + 4, MAIN(pid));
}

TEST(each_of_2000_adopted_threads_has_its_own_samples)
{
    enum {
        THREADS = 2000
    };
    REPLAY(.own_tasks = true);
    for (uint32_t i = 0; i < THREADS; i++)
        stream_adopt_thread(r->stream, PARENT, PARENT + i, "server", false);
    map(r, 10, MAIN(PARENT), "server", 0x1000, 0x8000);
    AUTO(buffer_free) struct buffer expected = {0};
    for (uint32_t i = 1; i < THREADS; i++) {
        sample(r, 20 + i, THREAD(PARENT, PARENT + i), 0x1000 + i);
        buffer_printf(&expected, "server/%d server/%u server+%x\n", PARENT, PARENT + i, i);
    }
    assert_string_equal(finish(r), buffer_text(&expected));
}

TEST(each_of_20000_children_is_listed_with_its_sample)
{
    enum {
        CHILDREN = 20000
    };
    REPLAY(.own_tasks = true);
    exec(r, 10, PARENT, "make");
    AUTO(buffer_free) struct buffer expected = {0};
    for (uint32_t i = 0; i < CHILDREN; i++) {
        live_briefly(r, 20 + 10 * i, FIRST_CHILD + i);
        buffer_printf(&expected, "child/%u child+10\n", FIRST_CHILD + i);
    }
    assert_string_equal(finish(r), buffer_text(&expected));
}

static size_t allocated(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Replays one part with 1,000 children, and forgets its text. */
static void replay_part(struct replay *r, uint32_t part)
{
    enum {
        CHILDREN = 1000
    };
    uint64_t start = (uint64_t)(part + 1) * NS_PER_S;
    for (uint32_t i = 0; i < CHILDREN; i++)
        live_briefly(r, start + 10 * i, FIRST_CHILD + part * CHILDREN + i);
    rotate(r, start + NS_PER_S - 1);
    assert_int_equal(lines_in(buffer_text(&r->text)), CHILDREN);
    r->text.len = r->process_list.len = r->lifetimes.len = 0;
}

TEST(memory_stays_flat_over_100_rotations_and_100000_short_processes)
{
    if (!allocated()) {
        print_message("# a sanitizer's allocator keeps no count of its bytes\n");
        skip();
    }
    REPLAY(.own_tasks = true);
    exec(r, 10, PARENT, "make");
    size_t warm = 0;
    for (uint32_t part = 0; part < 100; part++) {
        replay_part(r, part);
        warm = part < 10 ? allocated() : warm;
    }
    /* A leak of one byte for each process would be more than this. */
    assert_true(allocated() < warm + (64 << 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_of_2000_adopted_threads_has_its_own_samples),
        cmocka_unit_test(each_of_20000_children_is_listed_with_its_sample),
        cmocka_unit_test(memory_stays_flat_over_100_rotations_and_100000_short_processes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
