#include "libsample/cfi/rule.h"

#include "libsample/base/intern.h"

#include <elf.h>

struct packing {
    _Alignas(struct unwind_rule)
        uint8_t bytes[sizeof(struct unwind_rule) + (SLOTS + 1) * (sizeof(struct step) + UINT8_MAX)];
    size_t size;
};

static void pack_expression(struct packing *packing, const struct cfi_row *row, struct step *step)
{
    if (step->how != RECOVER_EXPRESSION && step->how != RECOVER_SAVED_EXPRESSION)
        return;
    memcpy(packing->bytes + packing->size, row->bytes + step->offset, step->size);
    step->offset = (int32_t)packing->size;
    packing->size += step->size;
}

const struct unwind_rule *rule_intern(struct interner *rules, const struct cfi_row *row)
{
    struct step steps[SLOTS];
    struct unwind_rule rule = {
        .cfa = row->cfa, .flags = row->flags, .return_slot = row->return_slot};
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        bool is_lost = row->slots[slot].how == RECOVER_UNDEFINED && slot < 32;
        rule.lost |= is_lost ? UINT32_C(1) << slot : 0;
        if (row->slots[slot].how == RECOVER_SAME || is_lost)
            continue;
        struct step *step = &steps[rule.count++];
        if (row->slots[slot].how == RECOVER_SAVED) {
            *step = steps[rule.saved];
            step = &steps[rule.saved++];
        }
        *step = row->slots[slot];
        step->slot = (uint8_t)slot;
    }

    struct packing packing;
    packing.size = sizeof rule + rule.count * sizeof *steps;
    pack_expression(&packing, row, &rule.cfa);
    for (unsigned i = rule.saved; i < rule.count; i++)
        pack_expression(&packing, row, &steps[i]);
    memcpy(packing.bytes, &rule, sizeof rule);
    memcpy(packing.bytes + sizeof rule, steps, rule.count * sizeof *steps);
    return (const void *)interned(rules, intern(rules, packing.bytes, packing.size));
}

unsigned rule_slot(uint32_t machine, uint64_t dwarf_number)
{
    /* 32-bit x86 numbers its registers in another order, and uses the slots of x86-64. */
    static const uint8_t i386_slots[] = {0, 2, 1, 3, X86_SP, X86_FP, 4, 5, X86_PC};
    if (machine == EM_386)
        return dwarf_number < sizeof i386_slots ? i386_slots[dwarf_number] : NO_SLOT;
    if (dwarf_number <= (machine == EM_X86_64 ? X86_PC : 31))
        return (unsigned)dwarf_number;
    if (machine == EM_AARCH64 && dwarf_number == 32)
        return SLOT_RESUME;
    if (machine != EM_PPC64)
        return NO_SLOT;
    /* The vDSO's signal frame returns by 67. */
    if (dwarf_number == 65)
        return PPC_LINK;
    return dwarf_number == 67 ? SLOT_RESUME : NO_SLOT;
}
