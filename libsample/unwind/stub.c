/* Rules for code that toolchains ship without any, recognised by its place or its instructions. */
#include "libsample/image/binary.h"
#include "libsample/unwind/table.h"

#include <dwarf.h>
#include <elf.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_FP "\x55"
#define MOVE_FP "\x48\x89\xe5"
#define ARM_PUSH_X16_X30 "\xf0\x7b\xbf\xa9"

/* The bytes around an address; zeros if they cannot be read. */
struct window {
    uint8_t bytes[32];
};

enum {
    BEFORE = 16
};

static struct window read_window(const struct unwind_table *table, uint64_t offset)
{
    struct window window;
    if (offset < BEFORE ||
        !binary_read(table->binary, offset - BEFORE, window.bytes, sizeof window.bytes))
        memset(&window, 0, sizeof window);
    return window;
}

#define CODE_AT(window, distance, code)                                                            \
    (!memcmp((window)->bytes + BEFORE + (distance), code, sizeof(code) - 1))

static struct step saved_at(size_t offset)
{
    return (struct step){RECOVER_SAVED, .offset = (int32_t)offset};
}

/* The stack pointer is at a ucontext_t, whose general registers start 40 bytes in. */
static void x86_signal_row(struct row *row)
{
    static const uint8_t order[] = {8, 9,      10, 11, 12, 13, 14,     15,    5,
                                    4, X86_FP, 3,  1,  0,  2,  X86_SP, X86_PC};
    *row = (struct row){
        {RECOVER_REGISTER, .from = X86_SP}, .flags = RULE_SIGNAL, .return_slot = X86_PC};
    for (size_t i = 0; i < sizeof order; i++)
        row->slots[order[i]] = saved_at(40 + 8 * i);
}

/* The stack pointer is at a siginfo_t and a ucontext_t: x0 to x30, sp and pc start 312 bytes in. */
static void arm_signal_row(struct row *row)
{
    *row = (struct row){
        {RECOVER_REGISTER, .from = ARM_SP}, .flags = RULE_SIGNAL, .return_slot = SLOT_RESUME};
    for (size_t i = 0; i <= 32; i++)
        row->slots[i < 32 ? i : SLOT_RESUME] = saved_at(312 + 8 * i);
}

/* Looks for the two instructions that call rt_sigreturn. They may start one byte after the offset,
 * which is then a return address less one, or end at it. */
bool stub_signal_row(const struct unwind_table *table, uint64_t offset, struct row *row)
{
    struct window window = read_window(table, offset);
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

void stub_mend_arm_resolver(struct row *row)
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

/* The row of a function that has put nothing on the stack but `pushed` bytes of no interest. */
static bool frameless_row(const struct unwind_abi *abi, int pushed, struct row *row)
{
    *row = (struct row){{RECOVER_REGISTER, .from = abi->sp, .offset = pushed},
                        .flags = RULE_EXACT,
                        .return_slot = abi->link};
    if (abi->link == NO_SLOT) {
        row->cfa.offset += 8;
        row->return_slot = X86_PC;
        row->slots[X86_PC] = (struct step){RECOVER_SAVED, .offset = -8};
    }
    return true;
}

/* What the PLTs of GNU ld, gold, lld and mold have pushed when they reach an instruction; -1 for
 * the header that calls the lazy resolver, where they differ. */
static int x86_plt_pushed(const struct window *window, uint64_t position, bool has_header)
{
    if (has_header && position < 16)
        return -1;
    if (CODE_AT(window, 0, "\xe9") || CODE_AT(window, 0, "\xf2\xe9"))
        return CODE_AT(window, -5, "\x68") ? 8 : 0;
    return 0;
}

static bool plt_row(const struct unwind_table *table, const struct window *window, uint64_t offset,
                    uint64_t position, struct row *row)
{
    struct window first = read_window(table, offset - position);
    if (table->abi->machine == EM_AARCH64) {
        /* The 32-byte header starts with this push, perhaps after a landing pad. */
        unsigned push = CODE_AT(&first, 0, ARM_PUSH_X16_X30) ? 0 : 4;
        bool pushed = CODE_AT(&first, push, ARM_PUSH_X16_X30) && position > push && position < 32;
        return frameless_row(table->abi, pushed ? 16 : 0, row);
    }
    bool has_header = CODE_AT(&first, 0, "\xff\x35") || CODE_AT(&first, 0, ENDBR64 "\x41\x53");
    int pushed = x86_plt_pushed(window, position, has_header);
    return table->abi->machine == EM_X86_64 && pushed >= 0 &&
           frameless_row(table->abi, pushed, row);
}

/* _init and _fini are all between `sub $8, %rsp` and `add $8, %rsp; ret`. */
static bool x86_init_row(const struct unwind_table *table, uint64_t offset, uint64_t position,
                         struct row *row)
{
    struct window first = read_window(table, offset - position);
    unsigned start = CODE_AT(&first, 0, ENDBR64) ? 4 : 0;
    if (!CODE_AT(&first, start, "\x48\x83\xec\x08"))
        return false;
    frameless_row(table->abi, position > start ? 8 : 0, row);
    row->flags = 0;
    return true;
}

/* glibc's loader starts by passing on its stack pointer; programs clear the frame pointer. */
static bool is_x86_entry(const struct unwind_table *table, uint64_t offset, uint64_t position)
{
    if (position >= 80)
        return false;
    struct window first = read_window(table, offset - position);
    unsigned start = CODE_AT(&first, 0, ENDBR64) ? 4 : 0;
    if (CODE_AT(&first, start, "\x48\x89\xe7"))
        return true;
    return position < 32 &&
           (CODE_AT(&first, start, "\x31\xed") || CODE_AT(&first, start, "\x48\x31\xed"));
}

/* glibc has no rule after the system call in clone and clone3, where parent and child share code.
 * The child, whose result is 0, has a new stack with no return address on it. */
static bool x86_clone_row(const struct unwind_abi *abi, struct row *row)
{
    static const uint8_t parents_slot[] = {DW_OP_breg7, 0,        DW_OP_breg0, 0,
                                           DW_OP_lit0,  DW_OP_ne, DW_OP_mul};
    frameless_row(abi, 0, row);
    row->slots[X86_PC] = (struct step){RECOVER_SAVED_EXPRESSION, .size = sizeof parents_slot};
    row->bytes = parents_slot;
    return true;
}

static bool x86_row(const struct unwind_table *table, const struct window *window, uint64_t offset,
                    uint64_t address, struct row *row)
{
    if (table->entry && is_x86_entry(table, offset, address - table->entry)) {
        *row = (struct row){.flags = RULE_OUTERMOST};
        return true;
    }
    if (CODE_AT(window, -2, "\x0f\x05\x48\x85\xc0\x7c") && CODE_AT(window, 5, "\x74\x01\xc3"))
        return x86_clone_row(table->abi, row);
    /* The ends of a function, where the frame pointer is still or again the caller's. */
    if (CODE_AT(window, 0, "\xc3") || CODE_AT(window, 0, PUSH_FP MOVE_FP) ||
        CODE_AT(window, 0, ENDBR64 PUSH_FP MOVE_FP))
        return frameless_row(table->abi, 0, row);
    if (CODE_AT(window, -1, PUSH_FP MOVE_FP))
        return frameless_row(table->abi, 8, row);
    if (address - table->init.address < table->init.size)
        return x86_init_row(table, offset, address - table->init.address, row);
    if (address - table->fini.address < table->fini.size)
        return x86_init_row(table, offset, address - table->fini.address, row);
    return false;
}

bool stub_row(const struct unwind_table *table, uint64_t offset, uint64_t address, struct row *row)
{
    struct window window = read_window(table, offset);
    for (size_t i = 0; i < COUNT_OF(table->plts); i++) {
        if (address - table->plts[i].address < table->plts[i].size)
            return plt_row(table, &window, offset, address - table->plts[i].address, row);
    }
    return table->abi->machine == EM_X86_64 && x86_row(table, &window, offset, address, row);
}
