#include "libsample/unwind/rule.h"

#include "libsample/base/intern.h"

struct packing {
    _Alignas(struct unwind_rule)
        uint8_t bytes[sizeof(struct unwind_rule) + (SLOTS + 1) * (sizeof(struct step) + UINT8_MAX)];
    size_t size;
};

static void pack_expression(struct packing *packing, const struct row *row, struct step *step)
{
    if (step->how != RECOVER_EXPRESSION && step->how != RECOVER_SAVED_EXPRESSION)
        return;
    memcpy(packing->bytes + packing->size, row->bytes + step->offset, step->size);
    step->offset = (int32_t)packing->size;
    packing->size += step->size;
}

const struct unwind_rule *rule_intern(struct interner *rules, const struct row *row)
{
    struct step steps[SLOTS];
    struct unwind_rule rule = {row->cfa, row->flags, row->return_slot};
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (row->slots[slot].how == RECOVER_SAME)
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

bool unwind_rule_is_outermost(const struct unwind_rule *rule)
{
    return rule && rule->flags & RULE_OUTERMOST;
}

unsigned unwind_ppc_stale_entry(const struct unwind_rule *rule)
{
    bool has_frame = rule->cfa.from != PPC_SP || rule->cfa.offset;
    for (const struct step *step = rule->steps; step < rule->steps + rule->saved; step++) {
        if (step->slot == PPC_LINK && has_frame)
            return 1;
    }
    return has_frame ? 2 : 0;
}
