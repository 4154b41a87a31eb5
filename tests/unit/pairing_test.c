/* Which native frame runs each group of an interpreter's frames. */
#include "libsample/base/buffer.h"
#include "libsample/runtime/instant/pairing.h"
#include "tests/unit/unit.h"

enum {
    FRAME_SIZE = 100,
    FRAMES_MAX = 32
};

/* `native` has a letter for each frame, leaf first: L for the loop, i for the rest of the
 * interpreter, s for a switcher, and o for other code. A final ~ is a cut at nonsense. `entries`
 * has a digit for each group, the position of the frame that holds its entry, or ? if that is
 * unknown. `expected` has each group's position, or ~ for beyond the cut; then / and the position
 * of a new root's caller. It is "no" if the groups must be refused. */
static void assert_paired(const char *native, const char *entries, uint16_t chains,
                          const char *expected)
{
    static const uint8_t role_of[] = {
        ['L'] = ROLE_LOOP, ['i'] = ROLE_INTERPRETER, ['s'] = ROLE_SWITCHER, ['o'] = ROLE_OTHER};
    uint8_t roles[FRAMES_MAX];
    uint64_t stack_pointers[FRAMES_MAX] = {0};
    size_t count = strcspn(native, "~");
    for (size_t i = 0; i < count; i++) {
        roles[i] = role_of[(uint8_t)native[i]];
        stack_pointers[i] = FRAME_SIZE * (i + 1);
    }
    struct walk_stack stack = {.count = strlen(entries), .chains = chains};
    for (size_t i = 0; i < stack.count; i++)
        stack.frames[i] = (struct walk_frame){
            .code = 1,
            .is_entry = true,
            .on_stack = entries[i] == '?' ? 0 : FRAME_SIZE * (entries[i] - '0' + 1) + 8};
    struct pairing pairing = {.roles = roles,
                              .count = count,
                              .is_cut = native[count],
                              .is_damaged = native[count],
                              .stack_pointers = stack_pointers};
    AUTO(buffer_free) struct buffer found = {0};
    if (pairing_place_groups(&pairing, &stack)) {
        vec_each (group, &pairing.groups)
            buffer_printf(&found, "%c",
                          group->position == POSITION_BEYOND ? '~' : (int)('0' + group->position));
        if (pairing.count < count)
            buffer_printf(&found, "/%zu", pairing.count);
    } else {
        buffer_printf(&found, "no");
    }
    vec_free(&pairing.groups);
    assert_string_equal(buffer_text(&found), expected);
}

TEST(an_entry_goes_with_the_frame_that_holds_it)
{
    assert_paired("LoLio", "02", 1, "02");
    assert_paired("iioiio", "14", 1, "14");
    assert_paired("LoLoLo", "24", 1, "24");
    assert_paired("LoLoLo", "402", 2, "024");
    assert_paired("LoL~", "029", 1, "02~");
}

TEST(entries_that_do_not_fit_are_refused)
{
    assert_paired("LoLio", "1", 1, "no");
    assert_paired("LoLoLo", "04", 1, "no");
    assert_paired("Lio", "09", 1, "no");
}

TEST(groups_are_counted_off_only_if_no_other_order_is_possible)
{
    assert_paired("LoLo", "??", 1, "02");
    assert_paired("LoLiLo", "??", 1, "24");
    assert_paired("LiLo", "???", 1, "022");
    assert_paired("LoL~", "???", 1, "02~");
    assert_paired("LoLo", "?", 1, "no");
    assert_paired("LoLo", "???", 1, "no");
    assert_paired("LoLo", "??", 2, "no");
}

TEST(a_coroutine_ends_where_it_was_started)
{
    assert_paired("LissiLo", "0", 1, "0/2");
    assert_paired("LissiLo", "?", 1, "0/2");
    assert_paired("LisiLis~", "??", 1, "04/6");
    assert_paired("sLis~", "1", 1, "1/3");
    assert_paired("ossLi~", "9", 1, "/3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_goes_with_the_frame_that_holds_it),
        cmocka_unit_test(entries_that_do_not_fit_are_refused),
        cmocka_unit_test(groups_are_counted_off_only_if_no_other_order_is_possible),
        cmocka_unit_test(a_coroutine_ends_where_it_was_started),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
