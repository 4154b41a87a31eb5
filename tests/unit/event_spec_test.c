#include "tests/unit/unit.h"

#include "events/names/pmu.h"
#include "events/spec/spec.h"
#include "libsample/base/buffer.h"

#include <ctype.h>
#include <inttypes.h>

static struct event_specs parsed(const char *list, bool counting)
{
    struct event_specs specs = {0};
    struct error error;
    if (!event_specs_parse(&specs, list, counting, &error))
        fail_msg("%s: %s", list, error.text);
    return specs;
}

static unsigned modes_of(const struct event_spec *spec)
{
    struct event_modifiers modifiers = spec->modifiers;
    struct error error;
    vec_each (word, &spec->words)
        assert_true(modifiers_apply(&modifiers, *word, &error));
    return modifiers_modes(&modifiers) & (MODE_USER | MODE_KERNEL);
}

TEST(operf_fields_keep_their_places)
{
    AUTO(event_specs_free)
    struct event_specs specs =
        parsed("PM_RUN_CYC_GRP12:500000:0x41:0:1,l2_rqsts:9000:miss,a:7::1:0,b:8:0", false);
    assert_string_equal(specs.at[0].name, "PM_RUN_CYC");
    assert_int_equal(specs.at[0].modifiers.period, 500000);
    assert_int_equal(specs.at[0].unit_mask, 0x41);
    assert_int_equal(modes_of(&specs.at[0]), MODE_USER);
    assert_string_equal(specs.at[1].words.at[0], "miss");
    assert_false(specs.at[2].has_unit_mask);
    assert_int_equal(modes_of(&specs.at[2]), MODE_KERNEL);
    assert_true(specs.at[3].has_unit_mask);
}

TEST(ocount_leaves_the_count_out)
{
    AUTO(event_specs_free)
    struct event_specs specs = parsed("a:0:0:1,b:0x3f:1:0,c:63,d:100000:0:0:1,faults:100", true);
    assert_int_equal(modes_of(&specs.at[0]), MODE_USER);
    assert_int_equal(modes_of(&specs.at[1]), MODE_KERNEL);
    assert_int_equal(specs.at[1].unit_mask, 0x3f);
    assert_int_equal(specs.at[2].unit_mask, 63);
    assert_int_equal(modes_of(&specs.at[3]), MODE_USER);
    assert_false(specs.at[4].has_unit_mask);
}

TEST(groups_and_slashes_hold_their_commas)
{
    AUTO(event_specs_free)
    struct event_specs specs =
        parsed("a,{cpu/event=0x3c, umask = 1,period=9/p,skl::b:c=1}:u,d", false);
    assert_int_equal(specs.len, 4);
    const size_t leaders[] = {0, 1, 1, 3};
    for (size_t i = 0; i < specs.len; i++) {
        assert_int_equal(specs.at[i].leader, leaders[i]);
        assert_int_equal(specs.at[i].modifiers.modes_on, leaders[i] == 1 ? MODE_USER : 0);
    }
    assert_string_equal(specs.at[1].terms.at[1], "umask=1");
    assert_int_equal(specs.at[1].modifiers.period, 9);
    assert_int_equal(specs.at[1].modifiers.precise, 1);
    assert_string_equal(specs.at[2].prefix, "skl");
    assert_string_equal(specs.at[2].words.at[0], "c=1");
}

TEST(bad_syntax_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"a:0", "'a:0': count"},
        {"a:9223372036854775808", "count"},
        {"a:99999999999999999999999", "count"},
        {"a:1:0:2", "kernel field"},
        {"a:1:0:1:yes", "user field"},
        {"a:1:0:1:1:1", "too many fields"},
        {"a:1:0xZ", "unit mask"},
        {"a:", "nothing follows"},
        {":5", "no name"},
        {"a b", "commas"},
        {"a/x=1", "closing slash"},
        {"a/period=0/", "period"},
        {"a/period=1,freq=1/", "both"},
        {"a//pppp", "ppp"},
        {"a//z", "'z'"},
        {"{a,b", "closing brace"},
        {"{a,{b}}", "nest"},
        {"{}", "empty"},
        {"a}", "stray"},
        {" , ", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(event_specs_free) struct event_specs specs = {0};
        struct error error = {0};
        if (event_specs_parse(&specs, cases[i][0], false, &error) ||
            !strstr(error.text, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error.text);
    }
}

TEST(oversized_lists_are_refused)
{
    static const char *const pieces[] = {"a,", "a"};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO(buffer_free) struct buffer list = {0};
        for (int n = 0; n < 5000; n++)
            buffer_printf(&list, "%s", pieces[i]);
        AUTO(event_specs_free) struct event_specs specs = {0};
        struct error error;
        assert_false(event_specs_parse(&specs, buffer_text(&list), false, &error));
        assert_non_null(strstr(error.text, i ? "longer than" : "more than"));
    }
}

/* One request, in whichever spelling, case and spacing, is the same request. */
TEST(every_spelling_means_the_same)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint64_t period = 1 + (random_next(&seed) >> (2 + random_below(&seed, 62)));
        unsigned modes = 1 + random_below(&seed, 3);
        int user = (modes & MODE_USER) != 0, kernel = (modes & MODE_KERNEL) != 0;
        const char *letters = user && kernel ? "uk" : user ? "u" : "k";
        AUTO_FREE char *clean = must_asprintf(
            "ev:%" PRIu64 ":0:%d:%d,ev_grp7:%" PRIu64 ":u=%d:k=%d,ev/period=%" PRIu64
            "/%s,{ev/period=0x%" PRIx64 "/}:%s",
            period, kernel, user, period, user, kernel, period, letters, period, letters);
        AUTO(buffer_free) struct buffer typed = {0};
        for (const char *at = clean; *at; at++) {
            const char *blank = strchr(",:{}/=", *at) && random_below(&seed, 2) ? " \t" : "";
            buffer_printf(&typed, "%s%c%s", blank, random_below(&seed, 2) ? toupper(*at) : *at,
                          blank);
        }
        buffer_printf(&typed, ",\r\n");

        AUTO(event_specs_free) struct event_specs specs = parsed(buffer_text(&typed), false);
        assert_int_equal(specs.len, 4);
        vec_each (spec, &specs) {
            assert_int_equal(strcasecmp(spec->name, "ev"), 0);
            assert_int_equal(spec->modifiers.period, period);
            assert_int_equal(modes_of(spec), modes);
        }
    }
}

/* Whatever is accepted, each event's own text parses to the same event again. */
TEST(accepted_text_parses_back)
{
    static const char *const pieces[] = {"a", "b_GRP1", ":", ":", "::", "/", ",",       "{",
                                         "}", "u",      "0", "1", "77", " ", "period=", "0x"};
    uint64_t seed = 2;
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        AUTO(buffer_free) struct buffer list = {0};
        for (uint64_t n = 1 + random_below(&seed, 9); n; n--)
            buffer_printf(&list, "%s", pieces[random_below(&seed, COUNT_OF(pieces))]);
        AUTO(event_specs_free) struct event_specs specs = {0};
        struct error error;
        if (!event_specs_parse(&specs, buffer_text(&list), false, &error))
            continue;
        vec_each (spec, &specs) {
            AUTO(event_specs_free) struct event_specs again = parsed(spec->text, false);
            assert_int_equal(again.len, 1);
            assert_string_equal(again.at[0].name, spec->name);
            assert_int_equal(again.at[0].unit_mask, spec->unit_mask);
            assert_true(spec->leader <= (size_t)(spec - specs.at));
            accepted++;
        }
    }
    assert_true(accepted > 1000);
}

TEST(a_format_spreads_bits_low_to_high_and_touches_no_others)
{
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        unsigned low = random_below(&seed, 16), low_bits = 1 + random_below(&seed, 16);
        unsigned high = 32 + random_below(&seed, 16), high_bits = 1 + random_below(&seed, 16);
        AUTO_FREE char *format = must_asprintf("config1:%u-%u,%u-%u", low, low + low_bits - 1, high,
                                               high + high_bits - 1);
        uint64_t limit = UINT64_C(1) << (low_bits + high_bits);
        uint64_t value = random_below(&seed, limit), before = random_next(&seed);
        uint64_t low_mask = (UINT64_C(1) << low_bits) - 1,
                 high_mask = (UINT64_C(1) << high_bits) - 1;
        uint64_t config[CONFIG_WORDS] = {0, before};
        struct error error;
        assert_true(pmu_format_apply(format, value, config, &error));
        assert_int_equal(config[1], (before & ~(low_mask << low | high_mask << high)) |
                                        (value & low_mask) << low | value >> low_bits << high);
        assert_int_equal(config[0] | config[2], 0);
        assert_false(pmu_format_apply(format, limit, config, &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operf_fields_keep_their_places),
        cmocka_unit_test(ocount_leaves_the_count_out),
        cmocka_unit_test(groups_and_slashes_hold_their_commas),
        cmocka_unit_test(bad_syntax_is_refused_with_its_cause),
        cmocka_unit_test(oversized_lists_are_refused),
        cmocka_unit_test(every_spelling_means_the_same),
        cmocka_unit_test(accepted_text_parses_back),
        cmocka_unit_test(a_format_spreads_bits_low_to_high_and_touches_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
