#include "libsample/unwind/state.h"

#include <elf.h>

bool state_start(struct state *state, const struct unwind_abi *abi,
                 const struct unwind_sample *sample)
{
    *state = (struct state){.abi = abi, .sample = sample, .exact = true};
    const uint8_t *next = sample->registers;
    for (uint64_t mask = sample->mask; mask; mask &= mask - 1, next += sizeof(uint64_t)) {
        int bit = __builtin_ctzll(mask);
        uint64_t value;
        memcpy(&value, next, sizeof value);
        if (abi->perf_mask >> bit & 1)
            state_set(state, abi->slot_of_perf[bit], abi->word == 4 ? (uint32_t)value : value);
    }
    state->base = state->floor = state->value[abi->sp];
    return state_knows(state, SLOT_PC);
}

static bool recover(struct state *state, const struct unwind_rule *rule, const struct step *step,
                    const uint64_t *cfa, unsigned *budget, uint64_t *value)
{
    switch (step->how) {
    case RECOVER_REGISTER:
        if (!state_knows(state, step->from))
            return false;
        *value = state->value[step->from] + (uint64_t)step->offset;
        return true;
    case RECOVER_CFA:
        *value = (cfa ? *cfa : 0) + (uint64_t)step->offset;
        return true;
    case RECOVER_EXPRESSION:
    case RECOVER_SAVED_EXPRESSION:
        if (!state_evaluate(state, (const uint8_t *)rule + step->offset, step->size, cfa, budget,
                            value))
            return false;
        return step->how == RECOVER_EXPRESSION || state_read(state, *value, value);
    default:
        return false;
    }
}

/* For when the rule's register was lost on the way, as arm64's stack pointer is in a step by frame
 * pointer. The frame's own record then tells where the frame is. */
static bool cfa_from_record(struct state *state, const struct unwind_rule *rule, uint64_t *cfa)
{
    if (state->exact || !state_knows(state, state->abi->fp))
        return false;
    uint64_t record = state->value[state->abi->fp];
    if (state->abi->machine == EM_PPC64)
        return state_read(state, record, cfa);
    if (state->abi->machine != EM_AARCH64)
        return false;
    const struct step *fp = NULL, *link = NULL;
    for (const struct step *step = rule->steps; step < rule->steps + rule->saved; step++) {
        fp = step->slot == ARM_FP ? step : fp;
        link = step->slot == ARM_LINK ? step : link;
    }
    if (!fp || !link || (int64_t)link->offset - fp->offset != 8)
        return false;
    *cfa = record - (uint64_t)fp->offset;
    return true;
}

static bool find_cfa(struct state *state, const struct unwind_rule *rule, unsigned *budget,
                     uint64_t *cfa)
{
    if (rule->cfa.how == RECOVER_REGISTER && state_knows(state, rule->cfa.from)) {
        *cfa = state->value[rule->cfa.from] + (uint64_t)rule->cfa.offset;
        return true;
    }
    return recover(state, rule, &rule->cfa, NULL, budget, cfa) || cfa_from_record(state, rule, cfa);
}

/* Compilers do not mark registers as restored in x86 epilogues: a slot below the stack pointer was
 * popped. On ppc64le such a slot is in use, and the register may have changed since. */
static bool was_popped(const struct state *state, uint64_t address)
{
    return state->exact && state->abi->machine != EM_PPC64 && address < state->floor &&
           state->floor - address <= 512;
}

static void restore_saved(struct state *state, const struct unwind_rule *rule, uint64_t cfa)
{
    uint64_t known = state->known;
    for (const struct step *step = rule->steps; step < rule->steps + rule->saved; step++) {
        uint64_t address = cfa + (uint64_t)step->offset;
        if (state_read(state, address, &state->value[step->slot]))
            known |= slot_bit(step->slot);
        else if (!was_popped(state, address))
            known &= ~slot_bit(step->slot);
    }
    state->known = known;
}

static void restore(struct state *state, const struct unwind_rule *rule, uint64_t cfa,
                    unsigned *budget)
{
    /* Steps that compute do so from the callee's registers: nothing is stored before they have. */
    uint64_t values[SLOTS], found = 0;
    for (unsigned i = rule->saved; i < rule->count; i++) {
        if (recover(state, rule, &rule->steps[i], &cfa, budget, &values[i]))
            found |= slot_bit(i);
    }
    state_set(state, state->abi->sp, cfa);
    restore_saved(state, rule, cfa);
    state->known &= ~(uint64_t)rule->lost;
    for (unsigned i = rule->saved; i < rule->count; i++) {
        if (found & slot_bit(i))
            state_set(state, rule->steps[i].slot, values[i]);
        else
            state->known &= ~slot_bit(rule->steps[i].slot);
    }
}

/* Some threads end in a zero return address and not in a rule. Any zeroed memory looks like that,
 * so there must be a second sign: the back chain ends, or the function could not have called. */
static bool zero_is_root(struct state *state, uint64_t frame_size)
{
    uint64_t back_chain = 0;
    if (state->abi->machine == EM_PPC64)
        return state_read(state, state->value[PPC_SP], &back_chain) && !back_chain;
    return abi_is_x86(state->abi) && !state->exact && frame_size == state->abi->word;
}

/* A frame that calls must take up room. But ppc64le's C library calls the vDSO without a frame. */
static bool makes_progress(struct state *state, uint64_t sp)
{
    bool may_be_frameless = state->abi->machine == EM_PPC64 && !state->frameless;
    state->frameless = sp == state->floor && !state->exact;
    return sp >= state->floor && (!state->frameless || may_be_frameless);
}

static void arrive(struct state *state, uint64_t pc, bool interrupted)
{
    state->value[SLOT_PC] = pc & state->abi->code_mask;
    state->exact = interrupted;
    state->missed = 0;
    if (!interrupted)
        state->known &= ~(slot_bit(state->abi->link) | slot_bit(SLOT_RESUME));
}

enum step_result state_step_by_rule(struct state *state, const struct unwind_rule *rule,
                                    unsigned *budget)
{
    if (rule->flags & (RULE_OUTERMOST | RULE_BAD))
        return rule->flags & RULE_BAD ? STEP_FAILED : STEP_ROOT;
    const struct unwind_abi *abi = state->abi;
    uint64_t cfa;
    if (!find_cfa(state, rule, budget, &cfa))
        return STEP_FAILED;
    restore(state, rule, cfa, budget);
    if (!state_knows(state, rule->return_slot) || !state_knows(state, abi->sp))
        return STEP_FAILED;

    uint64_t pc = state->value[rule->return_slot], sp = state->value[abi->sp];
    bool is_signal = rule->flags & RULE_SIGNAL;
    state->missed = 0;
    if (is_signal)
        state->moved = sp < state->floor || sp - state->floor > 1 << 20;
    else if (!makes_progress(state, sp))
        return STEP_FAILED;
    else if (!pc)
        return zero_is_root(state, sp - state->floor) ? STEP_ROOT : STEP_ZERO;
    state->floor = sp;
    if (abi_is_x86(abi))
        state->known &= ~slot_bit(X86_PC);
    arrive(state, pc, is_signal);
    return STEP_DONE;
}

enum step_result state_step_by_frame_pointer(struct state *state)
{
    const struct unwind_abi *abi = state->abi;
    uint64_t record = state->value[abi->fp], next = 0, pc = 0;
    if (!state_knows(state, abi->fp) || record < state->floor || record % abi->word ||
        !state_read(state, record, &next))
        return STEP_FAILED;
    if (abi->machine == EM_PPC64) {
        /* A function's return address is in its caller's frame. */
        uint64_t further = 0;
        if (!next)
            return STEP_ROOT;
        if (next <= record || !state_read(state, next, &further))
            return STEP_FAILED;
        record = next;
        if (!further && state_read(state, record + abi->return_in_record, &pc) && !pc)
            return STEP_ROOT;
    }
    if (!state_read(state, record + abi->return_in_record, &pc))
        return STEP_FAILED;

    /* Where the function saved other registers is not known, nor, on arm64, its frame's size. */
    state->known = slot_bit(SLOT_PC);
    state_set(state, abi->fp, next);
    state->floor = abi->machine == EM_PPC64 ? record : record + 2 * (uint64_t)abi->word;
    if (abi->machine != EM_AARCH64)
        state_set(state, abi->sp, state->floor);
    arrive(state, pc, false);
    return STEP_DONE;
}

bool state_owns_record(struct state *state, const struct unwind_rule *rule, uint64_t record,
                       unsigned *budget)
{
    const struct unwind_abi *abi = state->abi;
    uint64_t cfa;
    /* A signal's frame saves the frame pointer too, but is not in the chain. */
    if (!state_fp_is(state, record) || rule->flags & RULE_SIGNAL)
        return false;
    for (const struct step *step = rule->steps; step < rule->steps + rule->count; step++) {
        /* A function that realigns its stack keeps a copy of its return address in its record. */
        if (step->slot == abi->fp && step->how == RECOVER_SAVED_EXPRESSION)
            return true;
        if (step->slot == abi->fp && step->how == RECOVER_SAVED)
            return find_cfa(state, rule, budget, &cfa) && cfa + (uint64_t)step->offset == record;
    }
    /* A runtime's own rules may give only the return address. */
    return rule->saved == 1 && rule->steps->slot == rule->return_slot &&
           find_cfa(state, rule, budget, &cfa) &&
           cfa + (uint64_t)rule->steps->offset == record + abi->return_in_record;
}
