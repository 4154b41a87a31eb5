/* Rules, expressions and walks on made-up tables and stacks, for each ABI on any host. */
#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/cfi/cfi.h"
#include "libsample/unwind/state.h"
#include "tests/unit/unit.h"

#include <dwarf.h>
#include <elf.h>

/* Function N has the addresses from N * FUNCTION on. */
enum {
    FUNCTION = 0x1000,
    FUNCTIONS = 8,
    STACK = 0x7000000,
    WORDS = 4096,
    DEPTH = 2048,
};

static struct world {
    struct unwind_space space;
    const struct unwind_abi *abi;
    struct cfi cfi;
    struct buffer section;
    struct interner rules;
    uint64_t registers[64], stack[WORDS];
    size_t valid;
    uint32_t frames[DEPTH];
    size_t depth;
} world;

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

static const struct unwind_rule *rule_at(uint64_t address)
{
    struct cfi_entry entry;
    struct cfi_row row;
    enum cfi_answer answer = cfi_find(&world.cfi, address, &entry);
    if (answer == CFI_NONE)
        return NULL;
    if (answer == CFI_CORRUPT || !cfi_run(&world.cfi, &entry, address, &row))
        row = (struct cfi_row){.flags = RULE_BAD};
    return rule_intern(&world.rules, &row);
}

static struct unwind_site site(struct unwind_space *space, uint64_t address)
{
    (void)space;
    if (address < FUNCTION || address >= FUNCTIONS * FUNCTION)
        return (struct unwind_site){NULL, 0, UNWIND_CODE_UNMAPPED};
    return (struct unwind_site){rule_at(address), (uint32_t)address, UNWIND_CODE_ANONYMOUS};
}

static struct unwind_table *locate(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    (void)space;
    *offset = address;
    return NULL;
}

static int clear_world(void **state)
{
    (void)state;
    cfi_free(&world.cfi);
    buffer_free(&world.section);
    interner_free(&world.rules);
    memset(&world, 0, sizeof world);
    return 0;
}

static void define(unsigned function, const uint8_t *program, size_t size)
{
    buffer_add_le(&world.section, 20 + size, 4);
    buffer_add_le(&world.section, world.section.len, 4);
    buffer_add_le(&world.section, function * FUNCTION, 8);
    buffer_add_le(&world.section, FUNCTION, 8);
    buffer_add(&world.section, program, size);
}

/* Starts an .eh_frame with its CIE. Function 1 is the root. */
static void start(uint32_t machine)
{
    clear_world(NULL);
    world.space = (struct unwind_space){site, locate};
    world.abi = unwind_abi(machine, true);
    world.cfi = (struct cfi){machine, .is_eh = true};
    world.valid = sizeof world.stack;
    uint8_t column = machine == EM_X86_64 ? 16 : machine == EM_AARCH64 ? 30 : 65;
    buffer_add(&world.section, BYTES(14, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, column));
    if (machine == EM_X86_64)
        buffer_add(&world.section, BYTES(DW_CFA_def_cfa, X86_SP, 8, DW_CFA_offset + 16, 1));
    else
        buffer_add(&world.section, BYTES(DW_CFA_def_cfa, world.abi->sp, 0, 0, 0));
    define(1, BYTES(DW_CFA_undefined, column));
}

/* Registers go by perf's numbers. */
static enum unwind_end walk(uint64_t pc)
{
    uint32_t machine = world.abi->machine;
    world.registers[machine == EM_X86_64 ? 8 : 32] = pc;
    world.registers[machine == EM_X86_64 ? 7 : world.abi->sp] = STACK;
    world.cfi.frames = (struct cfi_bytes){world.section.at, world.section.len};
    struct unwind_sample sample = {UINT64_MAX, world.registers, (const uint8_t *)world.stack,
                                   world.valid, sizeof world.stack};
    return unwind_walk(world.abi, &sample, &world.space, world.frames, DEPTH, &world.depth);
}

#define assert_walk(end, leaf, ...)                                                                \
    do {                                                                                           \
        const uint32_t expected[] = {leaf, ##__VA_ARGS__};                                         \
        assert_int_equal(walk(leaf), end);                                                         \
        assert_int_equal(world.depth, COUNT_OF(expected));                                         \
        assert_memory_equal(world.frames, expected, sizeof expected);                              \
    } while (0)

TEST(rows_follow_the_address_and_remembered_state)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_advance_loc + 4, DW_CFA_def_cfa_offset, 24, DW_CFA_advance_loc + 4,
                    DW_CFA_remember_state, DW_CFA_def_cfa_offset, 16, DW_CFA_advance_loc2, 0, 1,
                    DW_CFA_restore_state));
    memcpy(world.stack, (uint64_t[]){0x1101, 0x1201, 0x1301}, 24);
    assert_walk(UNWIND_WHOLE, 0x2003, 0x1100);
    assert_walk(UNWIND_WHOLE, 0x2004, 0x1300);
    assert_walk(UNWIND_WHOLE, 0x2107, 0x1200);
    assert_walk(UNWIND_WHOLE, 0x2108, 0x1300);
}

TEST(a_call_at_the_end_of_a_function_belongs_to_it)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_nop));
    world.stack[0] = 0x2000;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x1fff);
}

TEST(a_return_address_may_be_in_a_register)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, 16, 5));
    world.registers[5] = 0x1235;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x1234);
}

TEST(a_popped_register_keeps_its_value)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_offset + X86_FP, 2));
    define(3, BYTES(DW_CFA_def_cfa, X86_FP, 16));
    world.registers[6] = STACK + 32;
    world.stack[0] = 0x3001;
    world.stack[5] = 0x1001;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x3000, 0x1000);
}

TEST(each_cut_has_its_cause)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_nop));
    define(3, BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 4));
    define(4, BYTES(0x3f));
    define(5, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_same_value, 16));
    assert_walk(UNWIND_STACK_COPY, 0x3000);
    assert_walk(UNWIND_BAD_RULES, 0x4000);
    assert_walk(UNWIND_BAD_RULES, 0x5000);
    assert_walk(UNWIND_NO_RULES, 0x6000);
    assert_walk(UNWIND_BAD_RULES, 0x2000); /* a stack of zeros is not a whole one */
    world.stack[0] = 0xdeadbeef;
    assert_walk(UNWIND_UNMAPPED, 0x2000);
    for (size_t i = 0; i < WORDS; i++)
        world.stack[i] = 0x2001;
    assert_int_equal(walk(0x2000), UNWIND_DEPTH);
    assert_int_equal(world.depth, DEPTH);
    world.valid = 0;
    assert_walk(UNWIND_NO_STACK, 0x2000);
}

TEST(arm64_strips_signatures_and_crosses_code_without_rules)
{
    start(EM_AARCH64);
    define(2, BYTES(DW_CFA_nop));
    define(4, BYTES(DW_CFA_AARCH64_negate_ra_state, DW_CFA_def_cfa_offset, 48,
                    DW_CFA_offset + ARM_FP, 6, DW_CFA_offset + ARM_LINK, 5));
    world.registers[ARM_LINK] = 0x0035000000003005;
    world.registers[ARM_FP] = STACK + 16;
    world.stack[2] = STACK + 80;
    world.stack[3] = 0x002a000000004005;
    world.stack[11] = 0x0071000000001005;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x3004, 0x4004, 0x1004);
    /* A function that has made a call cannot still have its return address in the register. */
    world.registers[ARM_LINK] = 0x2005;
    assert_walk(UNWIND_BAD_RULES, 0x2000, 0x2004);
}

TEST(ppc64_follows_the_back_chain_to_its_end)
{
    start(EM_PPC64);
    define(2, BYTES(DW_CFA_register, 65, 0));
    define(4, BYTES(DW_CFA_def_cfa, 31, 32, DW_CFA_offset_extended_sf, 65, 0x7e));
    world.registers[0] = 0x3005;
    world.stack[0] = STACK + 32;
    world.stack[4] = STACK + 64;
    world.stack[6] = 0x4005;
    world.stack[10] = 0x5005;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x3004, 0x4004, 0x5004);
}

TEST(ppc64_vector_registers_are_not_the_link_register)
{
    start(EM_PPC64);
    define(2, BYTES(DW_CFA_def_cfa_offset, 64, DW_CFA_offset_extended, 108, 6));
    world.registers[36] = 0x1005;
    world.stack[2] = 0x3005;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x1004);
}

TEST(a_ppc64_caller_without_a_frame_is_crossed_but_not_for_ever)
{
    start(EM_PPC64);
    define(2, BYTES(DW_CFA_nop));
    define(3, BYTES(DW_CFA_offset_extended_sf, 65, 0x7e));
    world.registers[36] = 0x3005;
    world.stack[2] = 0x1005;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x3004, 0x1004);
    world.stack[2] = 0x3105;
    assert_walk(UNWIND_BAD_RULES, 0x2000, 0x3004, 0x3104);
}

static bool evaluate(const uint8_t *code, size_t size, uint64_t *result)
{
    uint64_t registers[] = {STACK, 0x200b}, stack[] = {0x1122334455667788};
    struct unwind_sample sample = {3 << 7, registers, (const uint8_t *)stack, 8, 8};
    struct state state;
    unsigned budget = 100;
    return state_start(&state, unwind_abi(EM_X86_64, true), &sample) &&
           state_evaluate(&state, code, size, NULL, &budget, result);
}

#define assert_value(expected, ...)                                                                \
    (assert_true(evaluate(BYTES(__VA_ARGS__), &value)), assert_int_equal(value, expected))
#define assert_fault(...) assert_false(evaluate(BYTES(__VA_ARGS__), &value))

TEST(expressions_compute)
{
    uint64_t value = 0;
    /* The rule of a PLT entry, after its push. */
    assert_value(STACK + 16, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
                 DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
    assert_value(0x7788, DW_OP_breg7, 0, DW_OP_deref_size, 2);
    assert_value(-3, DW_OP_const1s, 0xf9, DW_OP_lit2, DW_OP_div);
    assert_value(-2, DW_OP_consts, 0x78, DW_OP_lit2, DW_OP_shra);
    assert_value(1, DW_OP_consts, 0x7f, DW_OP_lit0, DW_OP_lt);
    assert_value(4, DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus);
    assert_value(4, DW_OP_lit1, DW_OP_lit2, DW_OP_lit4, DW_OP_rot, DW_OP_pick, 2);
    /* Doubles 1, five times over. */
    assert_value(32, DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_dup, DW_OP_plus, DW_OP_swap,
                 DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop);
}

TEST(faulty_expressions_fail)
{
    uint64_t value = 0;
    assert_fault(DW_OP_skip, 0xfd, 0xff);
    assert_fault(DW_OP_lit0, DW_OP_skip, 0x10, 0);
    assert_fault(DW_OP_lit1, DW_OP_lit0, DW_OP_mod);
    assert_fault(DW_OP_lit1, DW_OP_plus);
    assert_fault(DW_OP_breg7, 8, DW_OP_deref);
    assert_fault(DW_OP_breg3, 0);
    assert_fault(DW_OP_const8u, 1);
    assert_fault(DW_OP_lit0, DW_OP_lit0, DW_OP_call_frame_cfa);
}

TEST(a_huge_register_number_costs_nothing)
{
    start(EM_X86_64);
    define(2, BYTES(DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x3f, 1));
    world.stack[0] = 0x1001;
    assert_walk(UNWIND_WHOLE, 0x2000, 0x1000);
}

/* With no root to reach, no x86 stack may be called whole. */
TEST(random_stacks_are_marked_and_yield_only_mapped_code)
{
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        start(EM_X86_64);
        define(2, BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_offset + X86_FP, 2));
        define(3, BYTES(DW_CFA_def_cfa, X86_FP, 16, DW_CFA_offset + X86_FP, 2));
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t kinds[] = {0, random_next(&seed), 0x2001 + random_below(&seed, 3 * FUNCTION),
                                STACK + 8 * random_below(&seed, WORDS)};
            world.stack[i] = kinds[random_below(&seed, COUNT_OF(kinds))];
        }
        world.registers[6] = STACK + 8 * random_below(&seed, 64);
        assert_int_not_equal(walk(0x2000 + round % 3 * FUNCTION), UNWIND_WHOLE);
        for (size_t i = 0; i < world.depth; i++)
            assert_between(world.frames[i], 0x2000, 0x5000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_follow_the_address_and_remembered_state),
        cmocka_unit_test(a_call_at_the_end_of_a_function_belongs_to_it),
        cmocka_unit_test(a_return_address_may_be_in_a_register),
        cmocka_unit_test(a_popped_register_keeps_its_value),
        cmocka_unit_test(each_cut_has_its_cause),
        cmocka_unit_test(arm64_strips_signatures_and_crosses_code_without_rules),
        cmocka_unit_test(ppc64_follows_the_back_chain_to_its_end),
        cmocka_unit_test(ppc64_vector_registers_are_not_the_link_register),
        cmocka_unit_test(a_ppc64_caller_without_a_frame_is_crossed_but_not_for_ever),
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(faulty_expressions_fail),
        cmocka_unit_test(a_huge_register_number_costs_nothing),
        cmocka_unit_test(random_stacks_are_marked_and_yield_only_mapped_code),
    };
    return cmocka_run_group_tests(tests, NULL, clear_world);
}
