/* The reader of V8's memory, on a heap whose every change is known. */
#include "libsample/unwind/state.h"
#include "tests/unit/unit.h"
#include "tests/unit/v8_forge.h"

#define HOT "hot /app.js:2:13"

static const char *name_at(struct forged_v8 *v8, uint64_t address, uint64_t time)
{
    v8_reader.look_up(&v8->file, address, time);
    uint32_t code = jit_find(&v8->file, address, time, NULL);
    return code == NO_ID ? "" : v8->file.codes.at[code].extent.name;
}

static size_t sites_at(struct forged_v8 *v8, uint64_t address, struct jit_site sites[4])
{
    return v8_reader.sites(&v8->file, jit_find(&v8->file, address, UINT64_MAX, NULL), address,
                           sites, 4);
}

/* A time that is later than all that has been read, and earlier than all that will be. */
static uint64_t moment(void)
{
    uint64_t time = clock_now() + 1;
    while (clock_now() <= time) {
    }
    return time;
}

static void collect(struct forged_v8 *v8)
{
    v8->memory[FORGED_COUNTER]++;
    v8->memory[FORGED_COUNTER + 4]++;
    forged_publish(v8);
}

TEST(each_kind_of_code_has_its_name)
{
    struct forged_v8 *v8 = forged_v8_new();
    assert_string_equal(name_at(v8, v8->optimised + 5, moment()), HOT);
    assert_string_equal(name_at(v8, v8->regexp + 5, moment()), "RegExp");
    assert_string_equal(name_at(v8, FORGED_WASM_CODE + 63, moment()), "spin-1-turbofan");
    assert_string_equal(name_at(v8, FORGED_WASM_CODE + 64, moment()), "");
    assert_string_equal(name_at(v8, v8->optimised + 32, moment()), "");
    forged_v8_free(v8);
}

TEST(optimised_code_has_the_lines_of_its_inlined_calls)
{
    struct forged_v8 *v8 = forged_v8_new();
    struct jit_site sites[4];
    name_at(v8, v8->optimised, moment());
    assert_int_equal(sites_at(v8, v8->optimised + 3, sites), 1);
    assert_int_equal(sites[0].line, 2);
    assert_int_equal(sites_at(v8, v8->optimised + 4, sites), 2);
    assert_string_equal(sites[0].function, "inner /app.js:5:15");
    assert_int_equal(sites[0].line, 6);
    assert_string_equal(sites[1].function, HOT);
    assert_string_equal(sites[1].file, "/app.js");
    assert_int_equal(sites[1].line, 3);
    forged_v8_free(v8);
}

TEST(bytecode_is_found_though_its_closure_has_moved)
{
    for (int has_moved = 0; has_moved < 2; has_moved++) {
        struct forged_v8 *v8 = forged_v8_new();
        struct jit_site sites[4];
        uint64_t closure = has_moved ? v8->script : v8->closure, first = v8->bytecode - 1 + 64;
        assert_int_not_equal(v8_bytecode_at(v8->file.runtime, v8->bytecode, closure, moment()),
                             NO_ID);
        assert_int_equal(sites_at(v8, first + 1, sites), 1);
        assert_string_equal(sites->function, HOT);
        assert_int_equal(sites->line, 2);
        assert_int_equal(sites_at(v8, first + 2, sites), 1);
        assert_int_equal(sites->line, 3);
        forged_v8_free(v8);
    }
}

TEST(a_freed_function_is_not_believed_though_its_memory_is_intact)
{
    struct forged_v8 *v8 = forged_v8_new();
    forged_at(v8, v8->functions - 1 + V8_ELEMENTS + 8, WORDS(3));
    forged_publish(v8);
    assert_int_equal(v8_bytecode_at(v8->file.runtime, v8->bytecode, v8->closure, moment()), NO_ID);
    forged_v8_free(v8);
}

TEST(code_that_outlasts_a_collection_keeps_its_name)
{
    struct forged_v8 *v8 = forged_v8_new();
    assert_string_equal(name_at(v8, v8->optimised, moment()), HOT);
    uint64_t before = moment();
    collect(v8);
    assert_string_equal(name_at(v8, v8->optimised, before), HOT);
    forged_v8_free(v8);
}

TEST(a_sample_before_a_collection_does_not_get_the_name_of_code_seen_only_after_it)
{
    struct forged_v8 *v8 = forged_v8_new();
    name_at(v8, v8->regexp, moment());
    uint64_t before = moment();
    collect(v8);
    assert_string_equal(name_at(v8, v8->optimised, before), "[replaced code]");
    assert_string_equal(name_at(v8, v8->optimised, moment()), HOT);
    forged_v8_free(v8);
}

TEST(a_heap_that_is_first_seen_after_collections_does_not_name_earlier_samples)
{
    struct forged_v8 *v8 = forged_v8_new();
    uint64_t before = moment();
    collect(v8);
    assert_string_equal(name_at(v8, v8->optimised, before), "[replaced code]");
    forged_v8_free(v8);
}

TEST(a_successor_at_the_same_address_has_its_own_name)
{
    struct forged_v8 *v8 = forged_v8_new();
    struct v8 *reader = v8->file.runtime;
    v8_bytecode_at(reader, v8->bytecode, v8->closure, moment());
    uint64_t between = moment();
    forged_at(v8, v8->functions - 1 + V8_ELEMENTS + 8, WORDS(3));
    forged_function(v8, "inner", 2, 47, v8->bytecode);
    collect(v8);
    assert_int_equal(v8_bytecode_at(reader, v8->bytecode, v8->closure, between), NO_ID);
    uint64_t after = moment();
    assert_int_not_equal(v8_bytecode_at(reader, v8->bytecode, v8->closure, after), NO_ID);
    assert_string_equal(name_at(v8, v8->bytecode, after), "inner /app.js:5:15");
    assert_string_equal(name_at(v8, v8->bytecode, between), "[replaced code]");
    forged_v8_free(v8);
}

TEST(code_that_is_first_read_in_a_worker_s_successor_does_not_name_the_worker_s_sample)
{
    struct forged_v8 *v8 = forged_v8_new();
    uint64_t time = moment();
    assert_string_equal(name_at(v8, v8->regexp, time), "RegExp");
    v8->memory[FORGED_RANDOM]++;
    forged_publish(v8);
    assert_string_equal(name_at(v8, v8->optimised, time), "");
    forged_v8_free(v8);
}

TEST(a_worker_s_code_is_not_believed_in_a_successor_that_came_while_a_collection_was_noted)
{
    struct forged_v8 *v8 = forged_v8_new();
    assert_string_equal(name_at(v8, v8->optimised, moment()), HOT);
    uint64_t time = moment();
    collect(v8);
    v8_advance(v8->file.runtime, time);
    v8->memory[FORGED_RANDOM]++;
    forged_publish(v8);
    assert_string_equal(name_at(v8, v8->optimised, time), "[replaced code]");
    forged_v8_free(v8);
}

TEST(code_is_believed_after_the_process_ends_only_if_its_heap_was_quiet)
{
    for (int is_quiet = 0; is_quiet < 2; is_quiet++) {
        struct forged_v8 *v8 = forged_v8_new();
        name_at(v8, v8->optimised, moment());
        if (!is_quiet)
            collect(v8);
        assert_string_equal(name_at(v8, v8->optimised, moment()), HOT);
        uint64_t last = moment();
        assert_int_equal(ftruncate(v8->file.fd, 0), 0);
        assert_string_equal(name_at(v8, v8->optimised, last), is_quiet ? HOT : "[replaced code]");
        forged_v8_free(v8);
    }
}

TEST(a_frame_is_not_named_after_bytecode_that_an_earlier_one_has_left)
{
    for (int is_own = 0; is_own < 2; is_own++) {
        struct forged_v8 *v8 = forged_v8_new();
        uint64_t closure = is_own ? v8->closure : v8->script, function = 0;
        const uint64_t stack[] = {0, SMALL(65), v8->bytecode, 0, closure, closure, 0, 0};
        const uint64_t registers[24] = {[6] = 0x20000 + 48, 0x20000, 0x3000};
        struct unwind_sample sample = {0xffffff, registers, (const uint8_t *)stack, sizeof stack,
                                       sizeof stack};
        struct state frame;
        assert_true(state_start(&frame, unwind_abi(EM_X86_64, true), &sample));
        frame.exact = false;
        v8_reader.rule(&v8->file, &frame, moment(), &function);
        assert_int_equal(function, is_own ? v8->bytecode + 65 : 0);
        forged_v8_free(v8);
    }
}

TEST(code_that_is_overwritten_before_its_instructions_are_read_keeps_its_caller)
{
    for (int is_collected = 0; is_collected < 2; is_collected++) {
        struct forged_v8 *v8 = forged_v8_new();
        uint64_t time = moment(), function = 0;
        assert_string_equal(name_at(v8, v8->optimised, time), HOT);
        if (is_collected) {
            collect(v8);
            name_at(v8, v8->regexp, moment());
        }
        /* The instruction is a return, but the stack has no address to return to. */
        const uint64_t stack[8] = {0};
        const uint64_t registers[24] = {[6] = 0x20000 + 48, 0x20000, v8->optimised + 6};
        struct unwind_sample sample = {0xffffff, registers, (const uint8_t *)stack, sizeof stack,
                                       sizeof stack};
        struct state frame;
        assert_true(state_start(&frame, unwind_abi(EM_X86_64, true), &sample));
        const struct unwind_rule *rule = v8_reader.rule(&v8->file, &frame, time, &function);
        assert_int_equal(rule->cfa.how, is_collected ? RECOVER_REGISTER : RECOVER_UNDEFINED);
        forged_v8_free(v8);
    }
}

TEST(arm64_code_that_has_replaced_a_running_function_has_that_function_s_frame)
{
    const uint64_t returns = 0xd65f03c0, calls = 0x94000000;
    for (int is_replacement = 0; is_replacement < 2; is_replacement++) {
        struct forged_v8 *v8 = forged_v8_new();
        uint64_t time = moment(), function = 0;
        forged_at(v8, v8->optimised, WORDS((is_replacement ? returns : calls) << 32 | returns));
        forged_publish(v8);
        assert_string_equal(name_at(v8, v8->optimised, time), HOT);
        ((struct v8 *)v8->file.runtime)->heap.layout.machine = EM_AARCH64;
        const uint64_t stack[8] = {0};
        const uint64_t registers[33] = {
            [ARM_FP] = 0x20000 + 48, v8->optimised + 8, 0x20000, v8->optimised};
        struct unwind_sample sample = {0x1ffffffff, registers, (const uint8_t *)stack, sizeof stack,
                                       sizeof stack};
        struct state frame;
        assert_true(state_start(&frame, unwind_abi(EM_AARCH64, true), &sample));
        const struct unwind_rule *rule = v8_reader.rule(&v8->file, &frame, time, &function);
        assert_int_equal(rule->cfa.from, is_replacement ? ARM_FP : ARM_SP);
        forged_v8_free(v8);
    }
}

TEST(code_has_a_frame_only_between_its_prologue_and_its_epilogue)
{
    struct forged_v8 *v8 = forged_v8_new();
    struct v8 *reader = v8->file.runtime;
    uint32_t index = v8_code_at(reader, v8->optimised, moment());
    const struct v8_code *code = &reader->codes.at[index];
    static const struct {
        uint64_t offset;
        bool has_frame;
        uint16_t pushed;
    } places[] = {{0, false, 0}, {1, false, 8}, {4, true, 0}, {5, true, 0}, {6, false, 0}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct v8_leaf leaf =
            v8_examine_leaf(&reader->heap, code, v8->optimised + places[i].offset);
        assert_int_equal(leaf.has_frame, places[i].has_frame);
        assert_int_equal(leaf.pushed, places[i].pushed);
    }
    forged_v8_free(v8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_code_has_its_name),
        cmocka_unit_test(optimised_code_has_the_lines_of_its_inlined_calls),
        cmocka_unit_test(bytecode_is_found_though_its_closure_has_moved),
        cmocka_unit_test(a_freed_function_is_not_believed_though_its_memory_is_intact),
        cmocka_unit_test(code_that_outlasts_a_collection_keeps_its_name),
        cmocka_unit_test(
            a_sample_before_a_collection_does_not_get_the_name_of_code_seen_only_after_it),
        cmocka_unit_test(a_heap_that_is_first_seen_after_collections_does_not_name_earlier_samples),
        cmocka_unit_test(a_successor_at_the_same_address_has_its_own_name),
        cmocka_unit_test(
            code_that_is_first_read_in_a_worker_s_successor_does_not_name_the_worker_s_sample),
        cmocka_unit_test(
            a_worker_s_code_is_not_believed_in_a_successor_that_came_while_a_collection_was_noted),
        cmocka_unit_test(code_is_believed_after_the_process_ends_only_if_its_heap_was_quiet),
        cmocka_unit_test(a_frame_is_not_named_after_bytecode_that_an_earlier_one_has_left),
        cmocka_unit_test(
            code_that_is_overwritten_before_its_instructions_are_read_keeps_its_caller),
        cmocka_unit_test(arm64_code_that_has_replaced_a_running_function_has_that_function_s_frame),
        cmocka_unit_test(code_has_a_frame_only_between_its_prologue_and_its_epilogue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
