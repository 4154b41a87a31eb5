#include "libsample/unwind/flat.h"

enum {
    WORD = 8,
    PREFETCH_DISTANCE = 2048,
};

bool flat_suffices(const struct unwind_abi *abi, const struct unwind_rule *rule)
{
    return rule->count == rule->saved && rule->cfa.how != RECOVER_EXPRESSION &&
           (rule->cfa.how != RECOVER_REGISTER || rule->cfa.from == abi->sp ||
            rule->cfa.from == abi->fp);
}

static struct flat_row *row_for(const struct unwind_space *space, uint64_t pc)
{
    return &space->rows[unwind_cache_index(space->version, pc, FLAT_ROW_BITS)];
}

static bool holds(const struct unwind_space *space, const struct flat_row *row, uint64_t pc)
{
    return row->pc == pc && row->version == space->version && space->time <= row->until;
}

void flat_learn(struct walk *walk, uint64_t pc, const struct unwind_site *site)
{
    const struct unwind_abi *abi = walk->state.abi;
    const struct unwind_rule *rule = walk->repeatable;
    if (!rule || walk->space->time > site->until ||
        rule->flags & (RULE_SIGNAL | RULE_PLANTED | RULE_ONCE) || !flat_suffices(abi, rule) ||
        rule->cfa.how != RECOVER_REGISTER || rule->lost & (slot_bit(abi->fp) | slot_bit(abi->sp)))
        return;
    struct flat_row row = {.pc = pc,
                           .until = site->until,
                           .version = walk->space->version,
                           .frame = site->frame,
                           .cfa_offset = (uint16_t)rule->cfa.offset,
                           .from_fp = rule->cfa.from == abi->fp,
                           .lacks_rule = walk->method != BY_RULE,
                           .is_generated = site->code == UNWIND_CODE_ANONYMOUS};
    for (const struct step *step = rule->steps; step < rule->steps + rule->count; step++) {
        bool matters = step->slot == abi->fp || step->slot == rule->return_slot;
        if (step->slot == abi->sp || (matters && (step->offset >= 0 || step->offset < INT16_MIN)))
            return;
        if (matters)
            *(step->slot == abi->fp ? &row.fp_offset : &row.return_offset) = (int16_t)step->offset;
    }
    if (row.return_offset && row.cfa_offset == rule->cfa.offset)
        *row_for(walk->space, pc) = row;
}

size_t flat_walk(struct walk *walk, uint32_t *frames, size_t count, size_t capacity)
{
    struct state *state = &walk->state;
    struct unwind_space *space = walk->space;
    const struct unwind_abi *abi = state->abi;
    const uint8_t *stack = state->sample->stack;
    const uint64_t registers = slot_bit(abi->sp) | slot_bit(abi->fp) | slot_bit(SLOT_PC);
    if (state->exact || (state->known & registers) != registers || state->sample->valid < WORD)
        return count;
    const uint64_t base = state->base, last = state->sample->valid - WORD;
    uint64_t pc = state->value[SLOT_PC], sp = state->value[abi->sp], fp = state->value[abi->fp];
    const struct flat_row *row = row_for(space, pc), *taken = NULL;
    while (holds(space, row, pc) && count < capacity) {
        uint64_t cfa = (row->from_fp ? fp : sp) + row->cfa_offset, caller;
        uint64_t return_at = cfa - base + (uint64_t)row->return_offset;
        uint64_t fp_at = row->fp_offset ? cfa - base + (uint64_t)row->fp_offset : return_at;
        if (cfa <= sp || return_at > last || fp_at > last)
            break;
        __builtin_prefetch(stack + return_at + PREFETCH_DISTANCE);
        memcpy(&caller, stack + return_at, WORD);
        caller &= abi->code_mask;
        const struct flat_row *next = row_for(space, caller);
        /* A frame record of code without rules is believed unchecked only within such code. */
        if (!caller || (row->lacks_rule &&
                        (fp < sp || fp % WORD || !holds(space, next, caller) || !next->lacks_rule)))
            break;
        if (row->fp_offset)
            memcpy(&fp, stack + fp_at, WORD);
        frames[count++] = row->frame;
        space->generated_frames += row->is_generated;
        taken = row;
        row = next;
        pc = caller;
        sp = cfa;
    }
    if (!taken)
        return count;
    state->known = registers;
    state->value[SLOT_PC] = pc;
    state->value[abi->fp] = fp;
    state->value[abi->sp] = state->floor = sp;
    walk->callee = taken->pc;
    walk->method = taken->lacks_rule ? BY_FRAME_POINTER : BY_RULE;
    walk->lacks_registers = true;
    return count;
}
