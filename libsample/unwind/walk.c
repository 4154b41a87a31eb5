#include "libsample/unwind/flat.h"

#include <elf.h>
#include <sys/param.h>

enum {
    PREFETCHED = 2048,       /* bytes at the start of a copy */
    BUDGET = 1 << 15,        /* expression operations and trial steps in one walk */
    STACK_SIZE_MAX = 1 << 28 /* an address further than this from the copy is on another stack */
};

/* Why a step failed: for want of stack bytes, or else `otherwise`. */
static enum unwind_end cause(const struct state *state, enum unwind_end otherwise)
{
    const struct unwind_sample *sample = state->sample;
    uint64_t distance = state->missed - state->base;
    if (state->missed && state->moved)
        return UNWIND_OTHER_STACK;
    if (!sample->valid)
        return UNWIND_NO_STACK;
    if (!state->missed || distance > STACK_SIZE_MAX)
        return otherwise;
    if (sample->valid == sample->requested)
        return UNWIND_STACK_COPY;
    /* The kernel stops copying at the stack's end, and at a page that was never touched. */
    if (otherwise != UNWIND_BAD_RULES)
        return otherwise;
    return distance < sample->requested ? UNWIND_UNTOUCHED : UNWIND_STACK_COPY;
}

/* The chain has this frame's caller, but may skip one further up. So rules go on while they can. */
static enum step_result pass_record(struct walk *walk, const struct unwind_rule *rule)
{
    uint64_t record;
    if (!state_read(&walk->state, walk->next_record, &record) ||
        state_step_by_rule(&walk->state, rule, &walk->budget) != STEP_DONE)
        return STEP_JOINED;
    walk->method = BY_RULE;
    walk->next_record = record;
    walk->next_entry++;
    return STEP_DONE;
}

/* Around a call of a helper that has no frame, a runtime may link in a record just below the stack
 * pointer, which the copy lacks. The chain's next record is that of the first function to have one.
 */
static void pass_record_below_copy(struct walk *walk, const struct unwind_rule *rule)
{
    uint64_t below = walk->state.base - walk->next_record;
    if (rule->flags & RULE_CHAINED && rule->cfa.offset > 8 && (below == 8 || below == 16)) {
        walk->next_record = walk->state.floor - 16;
        walk->next_entry++;
    }
}

static enum step_result step(struct walk *walk, const struct unwind_rule *rule,
                             enum unwind_code code)
{
    if (!rule)
        return step_without_rule(walk, code);
    bool follows_chain = rule->flags & RULE_CHAINED && walk->state.sample->chain_length;
    if (walk->joins && !follows_chain &&
        state_owns_record(&walk->state, rule, walk->next_record, &walk->budget))
        return pass_record(walk, rule);
    if (abi_is_x86(walk->state.abi) && !state_knows(&walk->state, X86_FP) &&
        rule->cfa.how == RECOVER_REGISTER && rule->cfa.from == X86_FP)
        find_frame_pointer(walk, rule);
    walk->method = BY_RULE;
    walk->repeatable = rule;
    enum step_result result = state_step_by_rule(&walk->state, rule, &walk->budget);
    if (result == STEP_DONE)
        pass_record_below_copy(walk, rule);
    if (result == STEP_ZERO)
        return zero_ends_coroutine(walk) ? STEP_ROOT : STEP_FAILED;
    return result;
}

static enum unwind_end run(struct walk *walk, uint32_t *frames, size_t capacity, size_t *count)
{
    struct state *state = &walk->state;
    struct unwind_space *space = walk->space;
    walk->next_record = state->value[state->abi->fp];
    walk->next_entry = 1;
    while ((*count = walk->goes_flat ? flat_walk(walk, frames, *count, capacity) : *count) <
           capacity) {
        uint64_t pc = state->value[SLOT_PC];
        struct unwind_site site = space->site(space, pc - !state->exact);
        if (site.code == UNWIND_CODE_UNMAPPED && *count)
            return walk->method == BY_RULE ? UNWIND_UNMAPPED : UNWIND_NO_RULES;
        const struct unwind_rule *rule = usable_rule(site.rule, state->exact);
        /* No call precedes the return address of a signal handler or of a coroutine. */
        if (rule_has(rule, RULE_SIGNAL | RULE_PLANTED) && !state->exact)
            site.frame = space->site(space, pc).frame;
        state->callee = walk->callee;
        if ((site.code == UNWIND_CODE_ANONYMOUS || site.asks_runtime) && space->generated)
            rule = space->generated(space, state, &site);
        if (walk->lacks_registers && rule && !flat_suffices(state->abi, rule))
            return UNWIND_AGAIN;
        if (space->stack_pointers) {
            unsigned sp = state->abi->sp;
            space->stack_pointers[*count] = state_knows(state, sp) ? state->value[sp] : 0;
            space->stack_pointers[*count + 1] = 0;
        }
        frames[(*count)++] = site.frame;
        if (state->given)
            continue;
        /* Such code most likely has no frame pointers, and there is no way to check. */
        if (site.code == UNWIND_CODE_UNREADABLE || site.code == UNWIND_CODE_UNMAPPED) {
            if (walk->joins && state_fp_is(state, walk->next_record))
                return UNWIND_JOINED;
            return site.code == UNWIND_CODE_UNMAPPED ? UNWIND_UNMAPPED : UNWIND_NO_IMAGE;
        }

        if (rule && rule->cfa.how == RECOVER_LEFT) {
            if (!step_while_leaving(walk, rule))
                return UNWIND_LEAVING;
            walk->has_left = true;
            continue;
        }

        /* After code without rules, a rule may fail for want of the registers that were lost. */
        bool has_registers = walk->method == BY_RULE && rule && rule->cfa.how != RECOVER_UNDEFINED;
        uint64_t record = state_knows(state, state->abi->fp) ? state->value[state->abi->fp] : 0;
        struct chain_start start = {.pc = pc,
                                    .exact = state->exact,
                                    .record = record,
                                    .rule = rule,
                                    .callee = walk->callee};
        walk->callee = pc;
        enum step_result result = step(walk, rule, site.code);
        if (result == STEP_ROOT || result == STEP_JOINED)
            return result == STEP_ROOT ? UNWIND_WHOLE : UNWIND_JOINED;
        /* A runtime that had no rule this time may have one for the next frame there. */
        if (result == STEP_DONE && walk->goes_flat && !start.exact && (rule || !site.asks_runtime))
            flat_learn(walk, pc, &site);
        if (result == STEP_DONE)
            continue;
        if (walk->has_left && rule && !record && !state->missed)
            return UNWIND_LEAVING;
        enum unwind_end end = cause(state, has_registers ? UNWIND_BAD_RULES : UNWIND_NO_RULES);
        if (rule_has(rule, RULE_CHAINED) && rule->cfa.how == RECOVER_UNDEFINED)
            end = UNWIND_OTHER_STACK;
        bool lacks_bytes = state->missed || end == UNWIND_OTHER_STACK;
        return lacks_bytes ? follow_chain(walk, start, end, frames, capacity, count) : end;
    }
    return UNWIND_DEPTH;
}

enum unwind_end unwind_walk(const struct unwind_abi *abi, const struct unwind_sample *sample,
                            struct unwind_space *space, uint32_t *frames, size_t capacity,
                            size_t *count)
{
    /* Each frame's place depends on the one before, so without this the walk would wait for one
     * cache line after another. */
    for (size_t at = 0; at < MIN(sample->valid, PREFETCHED); at += 64)
        __builtin_prefetch(sample->stack + at);
    bool goes_flat =
        space->rows && space->version && (abi->machine == EM_X86_64 || abi->machine == EM_AARCH64);
    for (;; goes_flat = false) {
        struct walk walk = {.space = space, .budget = BUDGET};
        *count = 0;
        if (!state_start(&walk.state, abi, sample))
            return UNWIND_NO_STACK;
        /* A record just below the copy needs pass_record_below_copy. */
        walk.goes_flat = goes_flat && walk.state.base - walk.state.value[abi->fp] - 1 >= 16;
        enum unwind_end end = run(&walk, frames, capacity, count);
        if (end != UNWIND_AGAIN)
            return end;
    }
}

enum unwind_end unwind_along_chain(const struct unwind_abi *abi, const struct unwind_sample *sample,
                                   struct unwind_space *space, uint32_t *frames, size_t capacity,
                                   size_t *count, size_t *entry)
{
    struct walk walk = {.space = space, .budget = BUDGET, .joins = true};
    *count = *entry = 0;
    if (!state_start(&walk.state, abi, sample))
        return UNWIND_NO_STACK;
    enum unwind_end end = run(&walk, frames, capacity, count);
    *entry = walk.next_entry;
    return end;
}

uint64_t unwind_stack_pointer(const struct unwind_abi *abi, const struct unwind_sample *sample)
{
    struct state state;
    return state_start(&state, abi, sample) ? state.base : 0;
}
