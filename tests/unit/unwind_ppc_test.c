/* Runs ppc64le's lazy binding on a model of the processor, and unwinds before each instruction. */
#include "libsample/base/buffer.h"
#include "libsample/elf/binary.h"
#include "libsample/unwind/ppc_kernel.h"
#include "libsample/unwind/unwind.h"
#include "tests/unit/unit.h"

#include <dwarf.h>
#include <elf.h>

/* The addresses of the program's parts, which are their file offsets too. */
enum {
    ROOT = 0x200,
    CALLER = 0x240,
    STUB = 0x280,
    GLINK = 0x2c0,
    RESOLVER = 0x300,
    FIXUP = 0x3c0,
    TARGET = 0x3e0,
    HEADER = 0x400,
    STACK = 0x7000000,
    PC = 32, /* perf's register numbers */
    LINK = 36,
};

#define D_FORM(opcode, first, second, number)                                                      \
    ((uint32_t)(opcode) << 26 | (first) << 21 | (second) << 16 | ((uint32_t)(number)&0xffff))
#define STD(from, offset) D_FORM(62, from, 1, offset)
#define LD(to, offset) D_FORM(58, to, 1, offset)
#define PUSH(size) D_FORM(62, 1, 1, -(size) | 1)
#define POP(size) D_FORM(14, 1, 1, size)
#define MFLR(to) (0x7c0802a6U | (to) << 21)
#define MTLR(from) (0x7c0803a6U | (from) << 21)
#define CALL(distance) (0x48000001U | (distance))
#define CALL_NEXT 0x429f0005U
#define BCTR 0x4e800420U
#define BLR 0x4e800020U
#define WORK 0x60000000U /* stands for what touches neither the stack nor the return address */

#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__})
#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

struct model {
    struct unwind_space space;
    struct buffer file;
    struct unwind_table *table;
    uint64_t registers[64], stack[64];
};

static void put_code(struct model *model, size_t address, const uint32_t *code, size_t size)
{
    memcpy(model->file.at + address, code, size);
}

static void put_rules(struct model *model, unsigned start, unsigned size, const uint8_t *program,
                      size_t program_size)
{
    buffer_add_le(&model->file, 20 + program_size, 4);
    buffer_add_le(&model->file, model->file.len - (HEADER + 8), 4);
    buffer_add_le(&model->file, start, 8);
    buffer_add_le(&model->file, size, 8);
    buffer_add(&model->file, program, program_size);
}

/* The resolver's rules are as glibc has them: they do not say that its frame is popped. */
static void build(struct model *model, bool stubs_have_rules)
{
    while (model->file.len < HEADER)
        buffer_add_le(&model->file, 0, 8);
    put_code(model, CALLER, WORDS(MFLR(0), STD(0, 16), PUSH(32), CALL(STUB - CALLER - 12)));
    put_code(model, STUB, WORDS(STD(2, 24), WORK, WORK, BCTR));
    put_code(model, GLINK, WORDS(MFLR(0), CALL_NEXT, MFLR(11), MTLR(0), LD(0, 8), WORK, BCTR));
    put_code(model, RESOLVER,
             WORDS(WORK, WORK, PUSH(96), STD(3, 32), LD(0, 32), MFLR(0), WORK, STD(0, 112), WORK,
                   CALL(FIXUP - RESOLVER - 36), LD(0, 112), WORK, MTLR(0), LD(3, 32), POP(96),
                   BCTR));
    put_code(model, FIXUP, WORDS(WORK, BLR));

    buffer_add(&model->file, BYTES(1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit));
    buffer_add_le(&model->file, HEADER + 8, 4);
    buffer_add(&model->file,
               BYTES(12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 4, 0x78, 65, DW_CFA_def_cfa, 1, 0));
    put_rules(model, ROOT, 16, BYTES(DW_CFA_undefined, 65));
    put_rules(model, CALLER, 32,
              BYTES(DW_CFA_advance_loc + 3, DW_CFA_def_cfa_offset, 32, DW_CFA_offset_extended_sf,
                    65, 0x7e));
    put_rules(model, RESOLVER, 64,
              BYTES(DW_CFA_advance_loc + 3, DW_CFA_def_cfa_offset, 96, DW_CFA_advance_loc + 5,
                    DW_CFA_offset_extended_sf, 65, 0x7e));
    put_rules(model, FIXUP, 8, BYTES(DW_CFA_nop));
    if (stubs_have_rules) {
        put_rules(model, STUB, 16, BYTES(DW_CFA_nop));
        put_rules(model, GLINK, 28,
                  BYTES(DW_CFA_advance_loc + 2, DW_CFA_register, 65, 0, DW_CFA_advance_loc + 2,
                        DW_CFA_restore_extended, 65));
    }
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[2];
    } start = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                ET_DYN,
                EM_PPC64,
                EV_CURRENT,
                .e_phoff = sizeof start.header,
                .e_ehsize = sizeof start.header,
                .e_phentsize = sizeof *start.segments,
                .e_phnum = 2},
               {{PT_LOAD, PF_R | PF_X, .p_filesz = model->file.len, .p_memsz = model->file.len},
                {PT_GNU_EH_FRAME, PF_R, HEADER, HEADER, .p_filesz = 8}}};
    memcpy(model->file.at, &start, sizeof start);
}

static struct unwind_table *locate(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    *offset = address;
    return address - ROOT < HEADER - ROOT ? CONTAINER_OF(space, struct model, space)->table : NULL;
}

static struct unwind_site site(struct unwind_space *space, uint64_t address)
{
    struct unwind_table *table = locate(space, address, &address);
    return (struct unwind_site){table ? unwind_rule_at(table, address) : NULL, (uint32_t)address,
                                table ? UNWIND_CODE_FILE : UNWIND_CODE_UNMAPPED};
}

static uint64_t *word_at(struct model *model, uint64_t address)
{
    return &model->stack[(address - STACK) / 8];
}

static void execute(struct model *model)
{
    uint64_t *registers = model->registers, pc = registers[PC];
    uint32_t code;
    memcpy(&code, model->file.at + pc, sizeof code);
    unsigned first = code >> 21 & 31;
    uint64_t address = registers[1] + (uint64_t)(int16_t)(code & 0xfffc);
    registers[PC] += 4;
    if (code >> 26 == 62)
        *word_at(model, address) = registers[first];
    if (code >> 26 == 58)
        registers[first] = *word_at(model, address);
    if (code >> 26 == 14 || (code >> 26 == 62 && code & 1))
        registers[1] = address;
    if (code == MFLR(first))
        registers[first] = registers[LINK];
    if (code == MTLR(first))
        registers[LINK] = registers[first];
    if (code >> 26 == 18 || code == CALL_NEXT) {
        registers[LINK] = pc + 4;
        registers[PC] = pc + (code & 0xfffc);
    }
    if (code == BLR)
        registers[PC] = registers[LINK];
    if (code == BCTR)
        registers[PC] = pc < GLINK ? GLINK : pc < RESOLVER ? RESOLVER : TARGET;
}

static void assert_true_callers(struct model *model)
{
    uint64_t pc = model->registers[PC], sp = model->registers[1];
    uint32_t expected[4] = {(uint32_t)pc}, frames[8];
    size_t depth = 1, count, size = STACK + sizeof model->stack - sp;
    if (pc >= FIXUP)
        expected[depth++] = RESOLVER + 39;
    if (pc >= STUB)
        expected[depth++] = CALLER + 15;
    expected[depth++] = ROOT + 3;
    struct unwind_sample sample = {UINT64_MAX, model->registers,
                                   (const uint8_t *)word_at(model, sp), size, size};
    assert_int_equal(unwind_walk(unwind_abi(EM_PPC64, true), &sample, &model->space, frames,
                                 COUNT_OF(frames), &count),
                     UNWIND_WHOLE);
    assert_int_equal(count, depth);
    assert_memory_equal(frames, expected, depth * sizeof *frames);
}

static void run_lazy_binding(bool stubs_have_rules)
{
    struct model model = {{site, locate},
                          .registers = {[1] = STACK + 384, [PC] = CALLER, [LINK] = ROOT + 4}};
    struct error error;
    build(&model, stubs_have_rules);
    struct binary *binary = binary_from_memory(model.file.at, model.file.len, "model", &error);
    assert_non_null(binary);
    model.table = unwind_table_new(binary);
    unsigned steps = 0;
    for (; model.registers[PC] != TARGET; steps++) {
        assert_true_callers(&model);
        execute(&model);
    }
    assert_int_equal(steps, 33);
    unwind_table_free(model.table);
    binary_close(binary);
    buffer_free(&model.file);
}

TEST(every_instruction_has_its_callers_with_the_stubs_of_ld_and_gold)
{
    run_lazy_binding(true);
}

TEST(every_instruction_has_its_callers_with_the_stubs_of_lld_and_mold)
{
    run_lazy_binding(false);
}

static struct extent page_of(struct ppc_kernel *kernel __attribute__((unused)), uint64_t address)
{
    return (struct extent){.start = address & ~UINT64_C(0xfff), .size = 0x1000};
}

#define REPAIRS(wanted, gap, address, ...)                                                         \
    do {                                                                                           \
        const uint64_t chain[] = {__VA_ARGS__};                                                    \
        struct ppc_repair repair =                                                                 \
            ppc_kernel_repair(&kernel, address, cursor_over(chain, sizeof chain));                 \
        assert_int_equal(repair.entry, wanted);                                                    \
        assert_int_equal(repair.is_gap, gap);                                                      \
    } while (0)

/* The function at 0x4000 calls that at 0x3000, and so on down to 0x1000. */
TEST(the_kernels_chain_has_true_callers_or_an_unknown_one)
{
    struct ppc_kernel kernel = {page_of};
    /* Before it has a frame; then with one, and with an old address in the link's place. */
    REPAIRS(0, false, 0x1000, 0x2100, 0x3100, 0x4100);
    REPAIRS(2, true, 0x1010, 0x2100, 0x3100, 0x4100);
    REPAIRS(2, true, 0x1020, 0x2100, 0x9100, 0x3100, 0x4100);
    REPAIRS(2, false, 0x1020, 0x2100, 0x2080, 0x3100, 0x4100);
    /* Those have shown what 0x4100 calls, and one after the link is saved shows it of 0x3100. */
    REPAIRS(0, false, 0x1010, 0x2100, 0x3100, 0x4100);
    REPAIRS(0, false, 0x1030, 0x2100, 0, 0x3100, 0x4100);
    REPAIRS(2, false, 0x1020, 0x2100, 0x9100, 0x3100, 0x4100);
    /* After a call of its own; then with its frame popped. */
    REPAIRS(1, false, 0x1200, 0x1100, 0x2100, 0x3100, 0x4100);
    REPAIRS(1, true, 0x1ff4, 0x1100, 0x3100, 0x4100);
    map_free(&kernel.calls);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_its_callers_with_the_stubs_of_ld_and_gold),
        cmocka_unit_test(every_instruction_has_its_callers_with_the_stubs_of_lld_and_mold),
        cmocka_unit_test(the_kernels_chain_has_true_callers_or_an_unknown_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
