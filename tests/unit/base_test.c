/* Containers against plain models, and values and text as people give them. */
#include "libsample/base/buffer.h"
#include "libsample/base/cpulist.h"
#include "libsample/base/cursor.h"
#include "libsample/base/intern.h"
#include "libsample/base/parse.h"
#include "libsample/base/text.h"
#include "tests/unit/unit.h"

TEST(a_map_behaves_as_an_array)
{
    enum {
        KEYS = 300
    };
    uint32_t model[KEYS];
    memset(model, 0xff, sizeof model);
    AUTO(map_free) struct map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 50000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        model[key] = random_below(&seed, 2) ? step : NO_ID;
        if (model[key] == NO_ID)
            map_remove(&map, key << 40);
        else
            map_set(&map, key << 40, step);
        key = random_below(&seed, KEYS);
        assert_int_equal(map_get(&map, key << 40), model[key]);
    }
}

TEST(interned_strings_keep_their_numbers_and_places)
{
    AUTO(interner_free) struct interner names = {0};
    const char *first = intern_keep(&names, "0");
    for (uint32_t i = 0; i < 40000; i++) {
        AUTO_FREE char *name = must_asprintf("%u", i % 20000);
        assert_int_equal(intern_string(&names, name), i % 20000);
    }
    assert_ptr_equal(first, interned(&names, 0));
    assert_int_equal(intern_find(&names, "20000", 5), NO_ID);
}

TEST(varints_read_back_and_a_failure_sticks)
{
    AUTO(buffer_free) struct buffer bytes = {0};
    for (int shift = 0; shift < 64; shift++)
        buffer_add_varint(&bytes, UINT64_MAX >> shift);
    buffer_add(&bytes, "\x80\x80", 2);
    struct cursor in = cursor_over(bytes.at, bytes.len);
    for (int shift = 0; shift < 64; shift++)
        assert_int_equal(cursor_varint(&in), UINT64_MAX >> shift);
    assert_false(in.failed);
    assert_int_equal(cursor_varint(&in), 0);
    assert_string_equal(cursor_string(&in), "");
    assert_true(in.failed);
}

TEST(times_and_sizes_are_read_as_people_type_them)
{
    struct error error;
    uint64_t value;
    assert_true(parse_time(" 1.5 MS\r\n", &value, &error));
    assert_int_equal(value, 1500000);
    assert_true(parse_time("2", &value, &error));
    assert_int_equal(value, 2000000000);
    assert_true(parse_size("32k", &value, &error));
    assert_int_equal(value, 32768);
    static const char *const wrong[] = {"", "-1", "1e3", "nan", "0x10", "1,5", "99999999999h"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(parse_time(wrong[i], &value, &error));
        assert_false(parse_size(wrong[i], &value, &error));
    }
    assert_false(parse_number("18446744073709551616", 0, UINT64_MAX, &value, &error));
}

static void assert_takes(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

TEST(cpu_lists_are_sorted_and_joined)
{
    struct error error;
    AUTO(cpulist_free) struct cpulist cpus = {0};
    assert_true(cpulist_parse(&cpus, "7, 2-3,0,3\n", &error));
    assert_takes(cpulist_format(&cpus), "0,2-3,7");
    assert_false(cpulist_has(&cpus, (struct cpu){1}));
    assert_false(cpulist_parse(&cpus, "3-1", &error));
    assert_false(cpulist_parse(&cpus, "0-4000000000", &error));
}

TEST(untrusted_text_loses_its_powers)
{
    assert_takes(text_utf8("caf\xc3\xa9\n\xc0\xaf\xed\xa0\x80\xe2\x82"),
                 "caf\xc3\xa9\n\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    assert_takes(text_printable("\033[2J\xc2\x9b"), "\\x1b[2J\\xc2\\x9b");
    struct buffer line = {0};
    text_add_word(&line, "a");
    text_add_word(&line, "it's $(x)");
    text_add_word(&line, "");
    assert_takes(buffer_text(&line), "a 'it'\\''s $(x)' ''");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_behaves_as_an_array),
        cmocka_unit_test(interned_strings_keep_their_numbers_and_places),
        cmocka_unit_test(varints_read_back_and_a_failure_sticks),
        cmocka_unit_test(times_and_sizes_are_read_as_people_type_them),
        cmocka_unit_test(cpu_lists_are_sorted_and_joined),
        cmocka_unit_test(untrusted_text_loses_its_powers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
