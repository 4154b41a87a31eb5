/* Rules for code that toolchains ship without any, recognised by its place or its instructions. */
#include "libsample/unwind/code.h"

#include <dwarf.h>
#include <elf.h>

#define ARM_PUSH_X16_X30 "\xf0\x7b\xbf\xa9"
#define PPC_BCTR "\x20\x04\x80\x4e"
#define PPC_BLR "\x20\x00\x80\x4e"
#define PPC_READ_PC "\x05\x00\x9f\x42\xa6\x02\x68\x7d" /* bcl to the next; mflr r11 */
#define PPC_ADD_TO_SP 0x38210000U                      /* addi r1, r1, N */
#define PPC_FROM_LINK 0x7c0802a6U                      /* mflr rN */

#define SAVED_AT(place) ((struct step){RECOVER_SAVED, .offset = (int32_t)(place)})

/* The stack pointer is at a ucontext_t, whose general registers start 40 bytes in. */
static void x86_signal_row(struct cfi_row *row)
{
    static const uint8_t order[] = {8, 9,      10, 11, 12, 13, 14,     15,    5,
                                    4, X86_FP, 3,  1,  0,  2,  X86_SP, X86_PC};
    *row = (struct cfi_row){
        .cfa = {RECOVER_REGISTER, .from = X86_SP}, .flags = RULE_SIGNAL, .return_slot = X86_PC};
    for (size_t i = 0; i < sizeof order; i++)
        row->slots[order[i]] = SAVED_AT(40 + 8 * i);
}

/* The stack pointer is at a siginfo_t and a ucontext_t: x0 to x30, sp and pc start 312 bytes in. */
static void arm_signal_row(struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa = {RECOVER_REGISTER, .from = ARM_SP},
                            .flags = RULE_SIGNAL,
                            .return_slot = SLOT_RESUME};
    for (size_t i = 0; i <= 32; i++)
        row->slots[i < 32 ? i : SLOT_RESUME] = SAVED_AT(312 + 8 * i);
}

/* Looks for the two instructions that call rt_sigreturn. They may start one byte after the offset,
 * which is then a return address less one, or end at it. */
bool stub_signal_row(const struct unwind_table *table, uint64_t offset, struct cfi_row *row)
{
    struct code_window window = code_around(table, offset);
    for (int start = -9; start <= 1; start++) {
        if (table->abi->machine == EM_X86_64 &&
            CODE_AT(&window, start, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")) {
            x86_signal_row(row);
            return true;
        }
        if (table->abi->machine == EM_AARCH64 && start >= -8 &&
            CODE_AT(&window, start, "\x68\x11\x80\xd2\x01\x00\x00\xd4")) {
            arm_signal_row(row);
            return true;
        }
    }
    return false;
}

void stub_mend_arm_resolver(struct cfi_row *row)
{
    const struct step *link = &row->slots[ARM_LINK];
    if (link->how != RECOVER_SAVED || link->offset != 8 || row->cfa.how != RECOVER_REGISTER)
        return;
    row->cfa.offset = (int32_t)((uint32_t)row->cfa.offset + 16);
    for (struct step *step = row->slots; step < row->slots + SLOTS; step++) {
        if (step->how == RECOVER_SAVED)
            step->offset = (int32_t)((uint32_t)step->offset - 16);
    }
}

/* The ppc64le instruction at a distance in bytes. */
static uint32_t instruction_at(const struct code_window *window, int distance)
{
    struct cursor in = cursor_over_le(window->bytes + BEFORE + distance, 4);
    return cursor_u32(&in);
}

void stub_mend_ppc_epilogue(const struct unwind_table *table, uint64_t offset, struct cfi_row *row)
{
    if (offset % 4 || row->cfa.how != RECOVER_REGISTER || row->cfa.from != PPC_SP ||
        row->cfa.offset <= 0 || row->cfa.offset > INT16_MAX)
        return;
    struct code_window window = code_around(table, offset);
    bool leaves = CODE_AT(&window, 0, PPC_BCTR) || CODE_AT(&window, 0, PPC_BLR);
    if (leaves && instruction_at(&window, -4) == (PPC_ADD_TO_SP | (uint32_t)row->cfa.offset)) {
        row->cfa.offset = 0;
        row->slots[PPC_LINK] = (struct step){RECOVER_SAME};
    }
}

bool stub_frameless_row(const struct unwind_abi *abi, int pushed, struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa = {RECOVER_REGISTER, .from = abi->sp, .offset = pushed},
                            .flags = RULE_EXACT,
                            .return_slot = abi->link};
    if (abi_is_x86(abi)) {
        row->cfa.offset += abi->word;
        row->return_slot = X86_PC;
        row->slots[X86_PC] = SAVED_AT(-abi->word);
    }
    return true;
}

/* How many words the PLTs of GNU ld, gold, lld and mold have pushed when they reach an instruction.
 * The header, which calls the lazy resolver, needs two: an entry pushes the first, except in mold.
 */
static int x86_plt_pushed(const struct code_window *first, const struct code_window *window,
                          uint64_t position)
{
    if (CODE_AT(first, 0, ENDBR64 "\x41\x53") && position < 16)
        return (position > 4) + (position > 6);
    if (CODE_AT(first, 0, "\xf3\x0f\x1e\xfb\x51") && position < 16)
        return (position > 4) + CODE_AT(window, 0, "\xff\x61\x04");
    if (CODE_AT(first, 0, "\x41\x53") && position < 16)
        return (position > 0) + (position > 2);
    if ((CODE_AT(first, 0, "\xff\x35") || CODE_AT(first, 0, "\xff\xb3")) && position < 16)
        return 1 + (position > 0);
    return (CODE_AT(window, 0, "\xe9") || CODE_AT(window, 0, "\xf2\xe9")) &&
           CODE_AT(window, -5, "\x68");
}

static bool plt_row(const struct unwind_table *table, const struct code_window *window,
                    uint64_t offset, uint64_t position, struct cfi_row *row)
{
    struct code_window first = code_around(table, offset - position);
    if (table->abi->machine == EM_AARCH64) {
        /* The 32-byte header starts with this push, perhaps after a landing pad. */
        unsigned push = CODE_AT(&first, 0, ARM_PUSH_X16_X30) ? 0 : 4;
        bool pushed = CODE_AT(&first, push, ARM_PUSH_X16_X30) && position > push && position < 32;
        return stub_frameless_row(table->abi, pushed ? 16 : 0, row);
    }
    /* lld's 32-bit retpolines move the return address about. */
    struct code_window second = code_around(table, offset - position + BEFORE);
    if (table->abi->word == 4 &&
        memmem(second.bytes, sizeof second.bytes, "\xf3\x90\x0f\xae\xe8", 5)) {
        *row = (struct cfi_row){.flags = RULE_BAD};
        return true;
    }
    return stub_frameless_row(table->abi,
                              table->abi->word * x86_plt_pushed(&first, window, position), row);
}

/* glibc has no rule after the system call in clone and clone3, where parent and child share code.
 * The child, whose result is 0, has a new stack with no return address on it. */
static bool x86_clone_row(const struct unwind_abi *abi, const struct code_window *window,
                          struct cfi_row *row)
{
    static const uint8_t parents_slot[] = {DW_OP_breg7, 0,        DW_OP_breg0, 0,
                                           DW_OP_lit0,  DW_OP_ne, DW_OP_mul};
    if (!CODE_AT(window, -2, "\x0f\x05\x48\x85\xc0\x7c") || !CODE_AT(window, 5, "\x74\x01\xc3"))
        return false;
    stub_frameless_row(abi, 0, row);
    row->slots[X86_PC] = (struct step){RECOVER_SAVED_EXPRESSION, .size = sizeof parents_slot};
    row->bytes = parents_slot;
    return true;
}

/* Some ppc64le stubs find their own address with a call, and meanwhile keep the return address in
 * another register. lld and mold give them no rules. */
static bool ppc_stub_row(const struct unwind_abi *abi, const struct code_window *window,
                         struct cfi_row *row)
{
    int call = CODE_AT(window, -4, PPC_READ_PC) ? -4 : -8;
    uint32_t save = instruction_at(window, call - 4);
    if (!CODE_AT(window, call, PPC_READ_PC) || (save & ~(31U << 21)) != PPC_FROM_LINK)
        return false;
    stub_frameless_row(abi, 0, row);
    row->slots[PPC_LINK] = (struct step){RECOVER_REGISTER, .from = save >> 21 & 31};
    return true;
}

bool stub_row(const struct unwind_table *table, uint64_t offset, uint64_t address,
              struct cfi_row *row)
{
    struct code_window window = code_around(table, offset);
    if (table->abi->machine == EM_PPC64)
        return ppc_stub_row(table->abi, &window, row);
    for (size_t i = 0; i < COUNT_OF(table->plts); i++) {
        if (address - table->plts[i].address < table->plts[i].size)
            return plt_row(table, &window, offset, address - table->plts[i].address, row);
    }
    if (abi_is_x86(table->abi) && root_is_entry(table, offset, address)) {
        *row = (struct cfi_row){.flags = RULE_OUTERMOST};
        return true;
    }
    return abi_is_x86(table->abi) && x86_clone_row(table->abi, &window, row);
}
