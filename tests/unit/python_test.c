/* Python's line tables and qualified names, and how stacks are matched to their samples. */
#include "libsample/runtime/instant/captures.h"
#include "libsample/runtime/python/layout.h"
#include "libsample/runtime/python/lines.h"
#include "libsample/runtime/runtime.h"
#include "tests/unit/unit.h"

static uint32_t line_at(unsigned minor, const char *table, size_t size, int32_t offset)
{
    return python_line(minor, cursor_over(table, size), 100, offset);
}

TEST(each_kind_of_line_table_is_read)
{
    const char *starts = "\x00\x01\x06\x02\x04\xff";
    assert_int_equal(line_at(9, starts, 6, -1), 100);
    assert_int_equal(line_at(9, starts, 6, 4), 101);
    assert_int_equal(line_at(9, starts, 6, 6), 103);
    assert_int_equal(line_at(9, starts, 6, 10), 102);

    const char *ranges = "\x04\x01\x02\x80\x04\xfe";
    assert_int_equal(line_at(10, ranges, 6, 2), 101);
    assert_int_equal(line_at(10, ranges, 6, 4), 0);
    assert_int_equal(line_at(10, ranges, 6, 6), 99);
    assert_int_equal(line_at(10, ranges, 6, 10), 0);

    /* Short; two lines on, for two units; none; 70 lines on; long, three lines back. */
    const char *locations = "\x80\x00\xe1\x04\x08\xf8\xe8\x4c\x02\xf0\x07\x00\x01\x01";
    const uint32_t lines[] = {100, 102, 102, 0, 172, 169, 0};
    for (int32_t unit = 0; unit < (int32_t)COUNT_OF(lines); unit++)
        assert_int_equal(line_at(11, locations, 14, 2 * unit), lines[unit]);
}

static void assert_qualified(uint32_t line, const char *name, const char *expected)
{
    static const char source[] = "class Outer:\r\n"
                                 "    text = '''\n"
                                 "class Quoted:\n"
                                 "'''\n"
                                 "# class Comment: (\n"
                                 "    @decorated(\n"
                                 "1)\n"
                                 "    async def method(self):\n"
                                 "\n"
                                 "        def inner(): pass\n"
                                 "        return \\\n"
                                 "lambda: 1\n"
                                 "def free(): pass";
    AUTO_FREE char *found = python_qualify(source, line, name);
    assert_string_equal(found ?: "(none)", expected);
}

TEST(names_are_qualified_by_the_source)
{
    assert_qualified(1, "<module>", "<module>");
    assert_qualified(1, "Outer", "Outer");
    assert_qualified(6, "method", "Outer.method");
    assert_qualified(10, "inner", "Outer.method.<locals>.inner");
    assert_qualified(12, "<lambda>", "Outer.method.<locals>.<lambda>");
    assert_qualified(13, "free", "free");
    assert_qualified(10, "moved", "(none)");
}

static void add(struct captures *captures, uint32_t tid, uint64_t time, uint64_t ip)
{
    struct walk_stack stack = {
        {WALK_STACK, RUNTIME_PYTHON, offsetof(struct walk_stack, frames)}, time, ip, .tid = tid};
    captures_add(captures, &stack, stack.header.size);
}

static uint64_t take(struct captures *captures, uint32_t tid, uint64_t time, uint64_t ip)
{
    const struct walk_stack *stack = captures_take(captures, tid, time, ip, 100000);
    return stack ? stack->time : 0;
}

TEST(a_sample_gets_its_own_stack_or_none)
{
    AUTO(captures_free) struct captures captures = captures_new(&cpython, WALK_DEPTH_MAX);
    add(&captures, 1, 1000010, 7);
    add(&captures, 2, 1000020, 7);
    add(&captures, 1, 1999990, 7);
    add(&captures, 1, 2005000, 7);
    add(&captures, 1, 4000010, 8);
    assert_int_equal(take(&captures, 1, 1000000, 7), 1000010);
    assert_int_equal(take(&captures, 1, 2000000, 7), 1999990);
    assert_int_equal(take(&captures, 1, 2005010, 7), 2005000);
    assert_int_equal(take(&captures, 1, 3000000, 8), 0);
    assert_int_equal(take(&captures, 1, 4000000, 9), 0);
    assert_int_equal(take(&captures, 3, 4000000, 8), 0);
    captures_expire(&captures, 4000000);
    assert_int_equal(take(&captures, 2, 1000000, 7), 0);
    assert_int_equal(take(&captures, 1, 4000000, 8), 4000010);
}

TEST(a_sample_that_is_stamped_after_a_long_walk_gets_that_stack)
{
    AUTO(captures_free) struct captures captures = captures_new(&cpython, WALK_DEPTH_MAX);
    struct walk_stack stack = {{WALK_STACK, RUNTIME_PYTHON, offsetof(struct walk_stack, frames)},
                               1000000,
                               7,
                               900000,
                               .tid = 1};
    captures_add(&captures, &stack, stack.header.size);
    add(&captures, 1, 1950000, 7);
    assert_int_equal(take(&captures, 1, 1900010, 7), 1000000);
    assert_int_equal(take(&captures, 1, 1950010, 7), 1950000);
}

TEST(unknown_versions_have_no_layout)
{
    const uint64_t zeros[PYTHON_OFFSETS_WORDS] = {0};
    struct python_layout layout;
    assert_true(python_layout_find(0x030b02f0, zeros, &layout));
    assert_false(python_layout_find(0x030c00b1, zeros, &layout));
    assert_false(python_layout_find(PYTHON_VERSION(8), zeros, &layout));
    assert_false(python_layout_find(PYTHON_VERSION(13), zeros, &layout));
    assert_false(python_layout_find(PYTHON_VERSION(PYTHON_NEWEST + 1), zeros, &layout));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_line_table_is_read),
        cmocka_unit_test(names_are_qualified_by_the_source),
        cmocka_unit_test(a_sample_gets_its_own_stack_or_none),
        cmocka_unit_test(a_sample_that_is_stamped_after_a_long_walk_gets_that_stack),
        cmocka_unit_test(unknown_versions_have_no_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
