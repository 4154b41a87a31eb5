/* Recognises code that takes a thread out of its callers: to an exception's handler, to a setjmp or
 * to another coroutine. Registers and stack are then partly those of the destination, and such
 * rules as the code has would give callers that never called it. */
#include "libsample/elf/function.h"
#include "libsample/unwind/code.h"
#include "libsample/unwind/flow.h"
#include "libsample/unwind/transfer.h"
#include "libsample/unwind/walk.h"

#include <elf.h>
#include <sys/param.h>

enum {
    RAISER_MIN = 128, /* bytes in one of libgcc's functions that deliver an exception */
    RAISER_MAX = 4096,
    SWITCHER_MAX = 512, /* bytes in a function that switches stacks */
    EMPTY_MAX = 8,      /* instructions in an empty function that keeps a frame pointer */
};

static const struct cfi_row no_callers = {.cfa = {RECOVER_LEFT, .from = NO_SLOT},
                                          .flags = RULE_BAD | RULE_EXACT};

static struct transfer transfer_at(const struct unwind_table *table, uint64_t offset)
{
    struct code_window code = code_around(table, offset);
    if (abi_is_x86(table->abi))
        return transfer_of_x86(
            x86_decode(code.bytes + BEFORE, X86_INSTRUCTION_MAX, table->abi->word == 8));
    return transfer_decode(table->abi->machine, code.bytes + BEFORE, 4);
}

static bool is_empty_function(const struct unwind_table *table, uint64_t offset)
{
    struct transfer next = {TRANSFER_NEXT};
    for (int i = 0; i < EMPTY_MAX && next.kind == TRANSFER_NEXT; i++, offset += next.size)
        next = transfer_at(table, offset);
    return next.kind == TRANSFER_RETURN;
}

/* libgcc has one call overwrite its saved registers and its return address with the handler's. Its
 * next call is to an empty function, for debuggers. Returns the offset of the former, or 0. */
static uint64_t find_overwriting_call(const struct unwind_table *table, struct extent function)
{
    uint64_t previous = 0, found = 0;
    struct transfer next;
    for (uint64_t at = function.start; extent_holds(&function, at); at += MAX(next.size, 1)) {
        next = transfer_at(table, at);
        if (next.kind != TRANSFER_CALL)
            continue;
        if (next.distance && is_empty_function(table, at + (uint64_t)next.distance))
            found = previous;
        previous = at;
    }
    return found;
}

/* Notes each byte of the function that can run from this offset on. */
static void mark_reached(struct unwind_table *table, struct extent function, uint64_t at)
{
    while (extent_holds(&function, at) && map_get(&table->delivering, at) == NO_ID) {
        struct transfer next = transfer_at(table, at);
        for (uint32_t byte = 0; byte < MAX(next.size, 1); byte++)
            map_set(&table->delivering, at + byte, true);
        if (next.kind == TRANSFER_RETURN || next.kind == TRANSFER_UNKNOWN)
            return;
        if (next.kind == TRANSFER_BRANCH)
            mark_reached(table, function, at + (uint64_t)next.distance);
        at += next.kind == TRANSFER_JUMP ? (uint64_t)next.distance : next.size;
    }
}

static bool saves(const struct cfi_row *row, unsigned slot)
{
    return row->slots[slot].how == RECOVER_SAVED;
}

/* Functions that deliver an exception save the registers in which the handler receives it. */
static bool may_deliver(const struct cfi *cfi, const struct cfi_entry *entry)
{
    struct cfi_row row;
    unsigned first = cfi->machine == EM_PPC64 ? 3 : 0;
    /* One of two places may be in an epilogue. */
    for (uint64_t quarter = 2; quarter <= 3; quarter++)
        if (cfi_run(cfi, entry, entry->start + entry->size * quarter / 4, &row) &&
            saves(&row, first) && saves(&row, first + 1))
            return true;
    return false;
}

static bool delivers_exception(struct unwind_table *table, const struct cfi *cfi,
                               const struct cfi_entry *entry, struct extent function,
                               uint64_t offset)
{
    if (function.size < RAISER_MIN || function.size > RAISER_MAX)
        return false;
    if (map_get(&table->delivering, function.start) == NO_ID) {
        map_set(&table->delivering, function.start, false);
        if (may_deliver(cfi, entry))
            mark_reached(table, function, find_overwriting_call(table, function));
    }
    return map_get(&table->delivering, offset) == true;
}

/* glibc's longjmp and setcontext describe the buffer that they load from as if it were a frame. */
static bool describes_destination(const struct unwind_abi *abi, const struct cfi_row *row)
{
    if (abi->machine == EM_PPC64 || row->cfa.from == abi->sp || row->cfa.from == abi->fp ||
        row->cfa.offset)
        return false;
    for (unsigned slot = 0; slot < SLOTS; slot++)
        if (saves(row, slot) && row->slots[slot].offset > 0)
            return true;
    return row->slots[abi->sp].how != RECOVER_SAME;
}

/* Whether x86 code has loaded the stack pointer on its way from the function's start, and gone
 * straight on. A function that has aligned its stack or allocated on it loads only its own pointer
 * back.
 */
static bool x86_has_switched(const struct unwind_table *table, uint64_t start, uint64_t offset)
{
    uint8_t code[SWITCHER_MAX];
    size_t size = offset - start;
    if (size > sizeof code || !binary_read(table->binary, start, code, size))
        return false;
    bool has_switched = false;
    struct x86_instruction next;
    for (size_t at = 0; at < size; at += next.size) {
        next = x86_decode(code + at, size - at, table->abi->word == 8);
        enum transfer_kind kind = transfer_of_x86(next).kind;
        uint8_t opcode = code[at + (table->abi->word == 8 && next.size > 1)];
        bool is_move = opcode == 0x89 || opcode == 0x8b;
        if (next.action == X86_STOP || (next.action == X86_CHANGE_SP && !is_move))
            return false;
        if (kind != TRANSFER_NEXT && kind != TRANSFER_BRANCH)
            has_switched = false;
        has_switched |= next.action == X86_CHANGE_SP;
    }
    return has_switched;
}

/* The rules of swapcontext stay those of its first instruction. */
static bool ignores_switch(const struct unwind_table *table, struct extent function,
                           uint64_t offset, const struct cfi_row *row)
{
    return abi_is_x86(table->abi) && function.size <= SWITCHER_MAX && row->cfa.from == X86_SP &&
           row->cfa.offset == table->abi->word && x86_has_switched(table, function.start, offset);
}

void leaving_mend_row(struct unwind_table *table, const struct cfi *cfi,
                      const struct cfi_entry *entry, struct extent function, uint64_t offset,
                      struct cfi_row *row)
{
    if (row->flags || row->cfa.how != RECOVER_REGISTER)
        return;
    if (delivers_exception(table, cfi, entry, function, offset)) {
        *row = (struct cfi_row){.cfa = row->cfa, .flags = RULE_BAD};
        row->cfa.how = RECOVER_LEFT;
    } else if (describes_destination(table->abi, row) ||
               ignores_switch(table, function, offset, row)) {
        *row = no_callers;
    }
}

/* LLVM's libunwind first writes the handler's address over a return address on the stack. It ends
 * by loading the stack pointer, and popping its own argument and that address. */
static bool x86_is_in_llvm_jump(const struct unwind_table *table, uint64_t offset)
{
    static const char first[] = "\x48\x8b\x47\x38\x48\x83\xe8\x10\x48\x89\x47\x38";
    enum {
        SIZE = 93
    };
    uint8_t code[SIZE + sizeof first - 2];
    return offset >= SIZE && binary_read(table->binary, offset - (SIZE - 1), code, sizeof code) &&
           memmem(code, sizeof code, first, sizeof first - 1);
}

/* Looks back, as far as the last transfer of control, for a load of the link register from anywhere
 * but the stack. */
static bool arm_has_loaded_link(const struct unwind_table *table, uint64_t offset)
{
    uint32_t code;
    for (uint64_t at = offset - 4; offset - at < SWITCHER_MAX; at -= 4) {
        if (!binary_read(table->binary, at, &code, sizeof code) ||
            transfer_decode(EM_AARCH64, (const uint8_t *)&code, sizeof code).kind != TRANSFER_NEXT)
            break;
        unsigned base = code >> 5 & 31;
        bool loads_link = (code & 0xffc0001f) == 0xf940001e || (code & 0xffc07c00) == 0xa9407800;
        if (loads_link && base != ARM_SP && base != ARM_FP)
            return true;
    }
    return false;
}

static bool leaves_without_rules(struct unwind_table *table, uint64_t offset)
{
    if (!abi_is_x86(table->abi))
        return table->abi->machine == EM_AARCH64 && !(offset % 4) &&
               arm_has_loaded_link(table, offset);
    /* A switch that ends in a return goes back to a call, whose callers are true ones. */
    uint64_t start;
    return x86_is_in_llvm_jump(table, offset) ||
           (table_function(table, offset, &start) && x86_has_switched(table, start, offset) &&
            !flow_to_return(table, offset, true));
}

bool leaving_row(struct unwind_table *table, uint64_t offset, struct cfi_row *row)
{
    *row = no_callers;
    return leaves_without_rules(table, offset);
}

/* libgcc's frame still holds the context that it began to unwind from, in which the frame's CFA is
 * followed by its true return address. The registers that it saved are lost. After its last call it
 * also overwrites a return address further up. */
bool step_while_leaving(struct walk *walk, const struct unwind_rule *rule)
{
    struct state *state = &walk->state;
    if (walk->joins || state->exact || !state_knows(state, rule->cfa.from))
        return false;
    uint64_t cfa = state->value[rule->cfa.from] + (uint64_t)rule->cfa.offset, word, caller;
    uint64_t size = state->abi->word;
    for (uint64_t slot = state->floor; slot < cfa && walk->budget && state_peek(state, slot, &word);
         slot += size, walk->budget--) {
        if (word != cfa || !state_peek(state, slot + size, &caller) ||
            !place_of(walk, caller & state->abi->code_mask, false).table)
            continue;
        state->known = state->missed = 0;
        state->exact = false;
        state_set(state, SLOT_PC, caller & state->abi->code_mask);
        state_set(state, state->abi->sp, state->floor = cfa);
        walk->method = BY_INSTRUCTIONS;
        return true;
    }
    return false;
}
