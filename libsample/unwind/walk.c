#include "libsample/unwind/state.h"
#include "libsample/unwind/table.h"

#include <elf.h>

enum {
    FUEL = 1 << 15,          /* expression operations and trial steps in one walk */
    SEARCHED_WORDS = 128,    /* of a frame without rules, for its true return address */
    STACK_SIZE_MAX = 1 << 28 /* an address further than this from the copy is on no stack */
};

struct walk {
    struct state state;
    struct unwind_space *space;
    unsigned fuel;
};

static const struct unwind_rule *usable(const struct unwind_rule *rule, bool exact)
{
    return rule && (exact || !(rule->flags & RULE_EXACT)) ? rule : NULL;
}

/* The rule for the call that returns to an address, found without defining a frame. */
static const struct unwind_rule *rule_of_call(struct walk *walk, uint64_t return_address)
{
    uint64_t offset;
    struct unwind_table *table = walk->space->locate(walk->space, return_address - 1, &offset);
    return table ? usable(unwind_rule_at(table, offset), false) : NULL;
}

/* Whether rules lead from the return address in `slot` to the frame that ends at `end`, or past
 * it. Stale words on the stack rarely do. */
static bool leads_to(struct walk *walk, uint64_t slot, uint64_t return_address, uint64_t end)
{
    struct state trial = walk->state;
    trial.exact = false;
    trial.floor = slot + 8;
    state_set(&trial, X86_SP, trial.floor);
    state_set(&trial, SLOT_PC, return_address);
    for (; walk->fuel && trial.floor != end; walk->fuel -= walk->fuel > 0) {
        const struct unwind_rule *rule = rule_of_call(walk, trial.value[SLOT_PC]);
        if (!rule || trial.floor > end)
            return rule;
        enum step_result result = state_step_by_rule(&trial, rule, &walk->fuel);
        if (result != STEP_DONE)
            return result == STEP_ROOT;
    }
    return true;
}

/* x86 code that keeps no frame pointer leaves an ancestor's in place, and following that would
 * skip callers. Their return addresses are then on the stack, below where it points. */
static bool would_skip_callers(struct walk *walk)
{
    struct state *state = &walk->state;
    uint64_t record = state->value[X86_FP], word, offset;
    if (!state_knows(state, X86_FP) || !state_holds(state, record + 8))
        return false;
    /* Among JIT frames a search would cost more than all the rest: look only at their ends. */
    if (!state->exact && state_read(state, record + 8, &word) && !rule_of_call(walk, word))
        return false;
    for (uint64_t i = 0, slot = state->floor; i < SEARCHED_WORDS && slot < record; i++, slot += 8) {
        if (!state_holds(state, slot) || !state_read(state, slot, &word))
            break;
        struct unwind_table *table = walk->space->locate(walk->space, word - 1, &offset);
        if (table && calls_maybe_bare_code(table, offset + 1) &&
            leads_to(walk, slot, word, record + 16))
            return true;
    }
    return false;
}

/* Compilers that keep frame pointers still leave them out of functions that call nothing. */
static bool returns_by_top_word(struct walk *walk)
{
    struct state *state = &walk->state;
    struct unwind_space *space = walk->space;
    uint64_t word, leaf, call;
    if (!state->exact || !state_holds(state, state->floor) ||
        !state_read(state, state->floor, &word))
        return false;
    struct unwind_table *table = space->locate(space, state->value[SLOT_PC], &leaf);
    if (!table || space->locate(space, word - 1, &call) != table ||
        !calls_frameless_code(table, call + 1, leaf))
        return false;
    state->value[SLOT_PC] = word;
    state->value[X86_SP] = state->floor += 8;
    state->exact = false;
    return true;
}

/* A link register that points into code with rules cannot be left from a call that this function
 * made. Unless the function has a record that holds it, it has no frame yet, or none any more. */
static bool returns_by_link(struct walk *walk)
{
    struct state *state = &walk->state;
    const struct unwind_abi *abi = state->abi;
    if (!state->exact || !state_knows(state, abi->link))
        return false;
    uint64_t link = state->value[abi->link] & abi->code_mask, record = state->value[abi->fp], saved;
    if (!rule_of_call(walk, link))
        return false;
    if (abi->machine == EM_PPC64 && !state_read(state, record, &record))
        return false;
    if (state_read(state, record + abi->return_in_record, &saved) &&
        (saved & abi->code_mask) == link)
        return false;
    state->value[SLOT_PC] = link;
    state->known &= slot_bit(SLOT_PC) | slot_bit(abi->fp);
    state->exact = false;
    state->missed = 0;
    return true;
}

static enum step_result step_without_rule(struct walk *walk)
{
    bool is_x86 = walk->state.abi->machine == EM_X86_64;
    if (is_x86 ? returns_by_top_word(walk) : returns_by_link(walk))
        return STEP_DONE;
    if (is_x86 && would_skip_callers(walk))
        return STEP_FAILED;
    return state_step_by_frame_pointer(&walk->state);
}

/* Why a step failed: for want of stack bytes, or else `otherwise`. */
static enum unwind_end cause(const struct state *state, enum unwind_end otherwise)
{
    const struct unwind_sample *sample = state->sample;
    if (!sample->valid || (state->missed && state->moved))
        return UNWIND_NO_STACK;
    if (!state->missed || state->missed - state->base > STACK_SIZE_MAX)
        return otherwise;
    if (sample->valid == sample->requested)
        return UNWIND_STACK_COPY;
    /* The kernel stops copying at the stack's end, and at a page that was never touched. */
    return otherwise == UNWIND_BAD_RULES ? UNWIND_NO_STACK : otherwise;
}

static enum unwind_end lack_of_rules(enum unwind_code code)
{
    if (code == UNWIND_CODE_UNREADABLE)
        return UNWIND_NO_IMAGE;
    return code == UNWIND_CODE_UNMAPPED ? UNWIND_UNMAPPED : UNWIND_NO_RULES;
}

enum unwind_end unwind_walk(const struct unwind_abi *abi, const struct unwind_sample *sample,
                            struct unwind_space *space, uint32_t *frames, size_t capacity,
                            size_t *count)
{
    struct walk walk = {.space = space, .fuel = FUEL};
    struct state *state = &walk.state;
    enum unwind_end if_unmapped = UNWIND_UNMAPPED;
    bool chained = false; /* the last step followed a frame pointer */
    *count = 0;
    if (!state_start(state, abi, sample))
        return UNWIND_NO_STACK;

    /* Each frame's place depends on the one before, so a walk alone would wait for every line. */
    for (size_t at = 0; at < sample->valid; at += 64)
        __builtin_prefetch(sample->stack + at);
    while (*count < capacity) {
        uint64_t pc = state->value[SLOT_PC];
        struct unwind_site site = space->site(space, pc - !state->exact);
        if (site.code == UNWIND_CODE_UNMAPPED && *count)
            return if_unmapped;
        const struct unwind_rule *rule = usable(site.rule, state->exact);
        /* No call precedes the return address of a signal handler. */
        if (rule && rule->flags & RULE_SIGNAL && !state->exact)
            site.frame = space->site(space, pc).frame;
        frames[(*count)++] = site.frame;

        enum step_result result;
        if (rule) {
            result = state_step_by_rule(state, rule, &walk.fuel);
            if_unmapped = UNWIND_UNMAPPED;
        } else if (site.code == UNWIND_CODE_UNREADABLE || site.code == UNWIND_CODE_UNMAPPED) {
            /* Most likely compiled without frame pointers, and there is no way to check. */
            return lack_of_rules(site.code);
        } else if (chained && site.code == UNWIND_CODE_FILE && !state->value[abi->fp]) {
            result = STEP_ROOT; /* as the ABIs mark the end of a chain */
        } else {
            result = step_without_rule(&walk);
            if_unmapped = UNWIND_NO_RULES;
        }
        if (result == STEP_ROOT)
            return UNWIND_WHOLE;
        /* After a frame pointer, a rule may fail for want of the registers that were lost. */
        if (result == STEP_FAILED)
            return cause(state, rule && !chained ? UNWIND_BAD_RULES : UNWIND_NO_RULES);
        chained = !rule;
    }
    return UNWIND_DEPTH;
}

size_t unwind_i386(const struct unwind_sample *sample, struct unwind_space *space, uint32_t *frames,
                   size_t capacity)
{
    struct state state;
    size_t count = 0;
    if (!state_start(&state, unwind_abi(EM_X86_64, true), sample))
        return 0;
    uint64_t address = state.value[SLOT_PC], record = (uint32_t)state.value[X86_FP], words;
    while (count < capacity) {
        struct unwind_site site = space->site(space, address);
        if (site.code == UNWIND_CODE_UNMAPPED && count)
            break;
        frames[count++] = site.frame;
        if (record < state.floor || !state_read(&state, record, &words))
            break;
        state.floor = record + sizeof words;
        record = (uint32_t)words;
        address = (words >> 32) - 1;
    }
    return count;
}
