/* Steps from generated x86-64 code that has no rules and keeps no frame pointer, but has a small
 * frame and is called only by its host's binary. Its caller is the nearest indirect call on the
 * stack whose own callers are in place. */
#include "libsample/unwind/flow.h"
#include "libsample/unwind/walk.h"

enum {
    WORD = 8,
    FRAME_MAX = 512, /* bytes */
    LARGE_FRAME = 4096,
    TRIAL_STEPS = 6,
};

static bool is_indirect(struct code_place call)
{
    uint64_t unused;
    uint32_t kind = map_get(&call.table->call_kinds, call.offset);
    if (kind == NO_ID)
        map_set(&call.table->call_kinds, call.offset,
                kind = flow_call_before(call.table, call.offset, &unused));
    return kind == CALL_INDIRECT;
}

void unwind_table_set_host(struct unwind_table *table)
{
    table->is_host = true;
}

/* Words that earlier calls have left can pass for a frame or two, but then lead nowhere. */
static bool has_callers(struct walk *walk)
{
    struct state trial = walk->state;
    for (int steps = 0; steps < TRIAL_STEPS; steps++) {
        uint64_t pc = trial.value[SLOT_PC];
        const struct unwind_rule *rule = rule_of_call(place_of(walk, pc, false));
        if (!rule)
            return steps > 1 && walk->space->site(walk->space, pc - 1).code != UNWIND_CODE_UNMAPPED;
        enum step_result result = state_step_by_rule(&trial, rule, &walk->budget);
        if (result != STEP_DONE) /* the copy may have ended */
            return result == STEP_ROOT || (steps && trial.missed - trial.floor < LARGE_FRAME);
    }
    return true;
}

/* The generated code has left the frame pointer alone, or saved it in its frame. Failing that, the
 * caller's instructions may tell. */
static bool has_callers_by_frame_pointer(struct walk *caller, const struct unwind_rule *rule,
                                         uint64_t frame_start)
{
    struct state *state = &caller->state;
    if (has_callers(caller))
        return true;
    uint64_t saved;
    for (uint64_t slot = state->floor - WORD; slot >= frame_start + WORD;) {
        slot -= WORD;
        if (!state_peek(state, slot, &saved) || saved < state->floor || !state_holds(state, saved))
            continue;
        state_set(state, X86_FP, saved);
        if (has_callers(caller))
            return true;
    }
    state->known &= ~slot_bit(X86_FP);
    find_frame_pointer(caller, rule);
    return has_callers(caller);
}

bool step_to_host(struct walk *walk)
{
    uint64_t start = walk->state.floor, word;
    /* The stack pointer is a multiple of 16 at each call. */
    for (uint64_t sp = (start + 16) & ~15ULL;
         sp - start <= FRAME_MAX && state_peek(&walk->state, sp - WORD, &word); sp += 16) {
        struct code_place call = place_of(walk, word, false);
        const struct unwind_rule *rule = rule_of_call(call);
        if (!rule || !is_indirect(call))
            continue;
        bool needs_fp = rule->cfa.from == X86_FP;
        struct walk caller = *walk;
        caller.state.known &= needs_fp ? slot_bit(X86_FP) : 0;
        caller.state.exact = false;
        caller.state.missed = 0;
        caller.state.floor = sp;
        state_set(&caller.state, X86_SP, sp);
        state_set(&caller.state, SLOT_PC, word);
        bool is_live =
            needs_fp ? has_callers_by_frame_pointer(&caller, rule, start) : has_callers(&caller);
        walk->budget = caller.budget;
        if (!is_live)
            continue;
        if (!call.table->is_host)
            return false;
        walk->state = caller.state;
        walk->method = BY_INSTRUCTIONS;
        walk->repeatable = NULL;
        return true;
    }
    return false;
}
