/* Which entry of a perf map names an address at a time. The times are taken between the writes and
 * the looks, so their order is exact. */
#include "libsample/base/file.h"
#include "libsample/runtime/runtime.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/stat.h>

static struct jit_file new_map(void)
{
    struct jit_file map = {.fd = -1};
    jit_attach(&map, memfd_create("map", 0));
    return map;
}

/* A time after all that has happened, and before all that follows. */
static uint64_t moment(void)
{
    uint64_t before = clock_now(), time;
    while ((time = clock_now()) == before) {
    }
    while (clock_now() == time) {
    }
    return time;
}

static void write_and_look(struct jit_file *map, const char *text)
{
    assert_true(file_write(map->fd, text, strlen(text)));
    perf_map_reader.update(map, false);
}

static void set_time_and_look(struct jit_file *map, int64_t from_now)
{
    uint64_t time = clock_read(CLOCK_REALTIME) + (uint64_t)from_now;
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
                                {(time_t)(time / NS_PER_S), (long)(time % NS_PER_S)}};
    assert_int_equal(futimens(map->fd, times), 0);
    perf_map_reader.update(map, false);
}

static void expect(struct jit_file *map, uint64_t address, uint64_t time, const char *name)
{
    uint32_t code = jit_identify(map, address, time, NULL);
    assert_string_equal(code == JIT_UNSURE ? "unsure"
                        : code == NO_ID    ? "none"
                                           : map->codes.at[code].extent.name,
                        name);
}

TEST(an_address_has_no_name_only_between_the_looks_around_its_change)
{
    struct jit_file map = new_map();
    write_and_look(&map, "1000 100 old\n2000 10 stays\n");
    uint64_t before = moment();
    write_and_look(&map, "");
    uint64_t between = moment();
    write_and_look(&map, "1080 800 new\n2000 10 stays\n");
    uint64_t after = moment();
    expect(&map, 0x1090, before, "old");
    expect(&map, 0x1090, between, "unsure");
    expect(&map, 0x1090, after, "new");
    expect(&map, 0x1090, 0, "unsure");
    expect(&map, 0x1010, between, "old");
    expect(&map, 0x1200, between, "new");
    expect(&map, 0x1200, 0, "new");
    expect(&map, 0x2008, after, "stays");
    expect(&map, 0x3000, after, "none");
    jit_free(&map);
}

TEST(entries_that_are_read_together_are_told_apart_only_afterwards)
{
    struct jit_file map = new_map();
    uint64_t before = moment();
    write_and_look(&map, "1000 10 first\n1000 10 second\n2000 10 same\n2000 10 same\n");
    expect(&map, 0x1000, before, "unsure");
    expect(&map, 0x2000, before, "same");
    expect(&map, 0x1000, moment(), "second");
    jit_free(&map);
}

TEST(an_entry_that_was_held_in_a_buffer_may_be_as_old_as_the_last_write)
{
    struct jit_file map = new_map();
    write_and_look(&map, "1000 10 old\n2000 10 ot");
    write_and_look(&map, "");
    uint64_t held = moment();
    write_and_look(&map, "");
    write_and_look(&map, "her\n1000 10 new\n");
    assert_true(map.lags);
    expect(&map, 0x1000, held, "unsure");
    expect(&map, 0x2000, held, "other");
    jit_free(&map);
}

TEST(a_buffer_that_ends_with_a_line_is_still_taken_for_one)
{
    struct jit_file map = new_map();
    AUTO_FREE char *full = must_asprintf("%1024s", "1000 10 old\n");
    write_and_look(&map, full);
    uint64_t held = moment();
    write_and_look(&map, "");
    write_and_look(&map, "1000 10 new\n");
    expect(&map, 0x1000, held, "unsure");
    jit_free(&map);
}

/* A write sets the file's time before it adds its bytes. */
TEST(a_look_in_the_middle_of_a_write_does_not_take_the_buffer_for_written)
{
    struct jit_file map = new_map();
    write_and_look(&map, "1000 10 old\n2000 10 ot");
    write_and_look(&map, "");
    uint64_t held = moment();
    write_and_look(&map, "");
    set_time_and_look(&map, NS_PER_S); /* so that no delay in reading the clocks hides the fault */
    assert_true(map.latest < held);
    write_and_look(&map, "her\n1000 10 new\n");
    expect(&map, 0x1000, held, "unsure");
    jit_free(&map);
}

TEST(a_write_that_has_reached_the_end_of_a_page_may_have_more_to_add)
{
    struct jit_file map = new_map();
    AUTO_FREE char *page = must_asprintf("%4096s", "1000 10 old\n2000 10 ot");
    uint64_t held = moment();
    write_and_look(&map, "");
    assert_true(file_write(map.fd, page, strlen(page)));
    set_time_and_look(&map, NS_PER_S);
    assert_true(map.latest < held);
    jit_free(&map);
}

TEST(a_write_is_whole_once_the_next_has_begun)
{
    struct jit_file map = new_map();
    AUTO_FREE char *page = must_asprintf("%4096s", "1000 10 old\n");
    uint64_t held = moment();
    assert_true(file_write(map.fd, page, strlen(page)));
    set_time_and_look(&map, NS_PER_S);
    set_time_and_look(&map, 2 * NS_PER_S);
    assert_true(map.latest > held);
    jit_free(&map);
}

TEST(a_files_clock_that_has_stalled_does_not_date_code_too_early)
{
    struct jit_file map = new_map();
    write_and_look(&map, "1000 10 old\n");
    uint64_t before = moment();
    assert_true(file_write(map.fd, "1000 10 new\n", strlen("1000 10 new\n")));
    set_time_and_look(&map, -200 * (int64_t)NS_PER_MS);
    expect(&map, 0x1000, before, "unsure");
    jit_free(&map);
}

TEST(a_map_that_is_written_anew_does_not_say_when_its_code_came)
{
    struct jit_file map = new_map();
    write_and_look(&map, "1000 10 old\n2000 10 stays\n");
    uint64_t between = moment();
    write_and_look(&map, "");
    assert_int_equal(lseek(map.fd, 0, SEEK_SET), 0);
    map.modified = 0; /* the file's clock may not have ticked */
    write_and_look(&map, "1000 10 new\n2000 10 stays\n");
    expect(&map, 0x1000, between, "unsure");
    expect(&map, 0x2000, between, "stays");
    expect(&map, 0x1000, moment(), "new");
    jit_free(&map);
}

TEST(a_search_that_gives_up_does_not_take_a_later_name)
{
    struct jit_file dump = {.fd = -1, .timed = true};
    for (uint64_t time = 1; time <= 10000; time++)
        jit_add(&dump, (struct extent){0x1000, 16, time == 1 ? "first" : "later"}, time);
    expect(&dump, 0x1000, 1, "unsure");
    expect(&dump, 0x1000, 9000, "later");
    jit_free(&dump);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_no_name_only_between_the_looks_around_its_change),
        cmocka_unit_test(entries_that_are_read_together_are_told_apart_only_afterwards),
        cmocka_unit_test(an_entry_that_was_held_in_a_buffer_may_be_as_old_as_the_last_write),
        cmocka_unit_test(a_buffer_that_ends_with_a_line_is_still_taken_for_one),
        cmocka_unit_test(a_look_in_the_middle_of_a_write_does_not_take_the_buffer_for_written),
        cmocka_unit_test(a_write_that_has_reached_the_end_of_a_page_may_have_more_to_add),
        cmocka_unit_test(a_write_is_whole_once_the_next_has_begun),
        cmocka_unit_test(a_files_clock_that_has_stalled_does_not_date_code_too_early),
        cmocka_unit_test(a_map_that_is_written_anew_does_not_say_when_its_code_came),
        cmocka_unit_test(a_search_that_gives_up_does_not_take_a_later_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
