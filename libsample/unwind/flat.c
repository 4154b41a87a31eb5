#include "libsample/unwind/flat.h"

enum {
    WORD = 8,
    NEAR_MAX = 63, /* words */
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
        int32_t words = step->offset / -WORD;
        bool is_near = step->slot == abi->sp || step->slot == SLOT_FUNCTION;
        if (step->offset % WORD || words <= 0 || words > (is_near ? NEAR_MAX : UINT16_MAX))
            return;
        row.return_at = step->slot == rule->return_slot ? words : row.return_at;
        row.fp_at = step->slot == abi->fp ? words : row.fp_at;
        row.sp_at = step->slot == abi->sp ? words : row.sp_at;
        row.function_at = step->slot == SLOT_FUNCTION ? words : row.function_at;
    }
    if (!row.return_at || row.cfa_offset != rule->cfa.offset || !row.sp_at != !row.function_at)
        return;
    *row_for(walk->space, pc) = row;
    uint64_t key = ~walk->state.value[SLOT_FUNCTION];
    if (row.function_at)
        *row_for(walk->space, key) = (struct flat_row){
            .pc = key, .until = row.until, .version = row.version, .frame = row.frame};
}

/* Reads the word that lies `at` words below the CFA. Returns false if the copy does not hold it. */
static inline bool read_saved(const struct state *state, uint64_t cfa, uint64_t at, uint64_t *word)
{
    uint64_t offset = cfa - at * WORD - state->base;
    if (offset > state->sample->valid - WORD)
        return false;
    memcpy(word, state->sample->stack + offset, WORD);
    return true;
}

/* Returns the row of the function that an interpreter's frame runs, or NULL. */
static const struct flat_row *step_interpreter(const struct walk *walk, const struct flat_row *row,
                                               uint64_t cfa, uint64_t *caller_sp)
{
    uint64_t function;
    if (!read_saved(&walk->state, cfa, row->function_at, &function) ||
        !read_saved(&walk->state, cfa, row->sp_at, caller_sp))
        return NULL;
    const struct flat_row *named = row_for(walk->space, ~function);
    return holds(walk->space, named, ~function) ? named : NULL;
}

size_t flat_walk(struct walk *walk, uint32_t *frames, size_t count, size_t capacity)
{
    struct state *state = &walk->state;
    struct unwind_space *space = walk->space;
    const struct unwind_abi *abi = state->abi;
    const uint64_t registers = slot_bit(abi->sp) | slot_bit(abi->fp) | slot_bit(SLOT_PC);
    if (state->exact || (state->known & registers) != registers || state->sample->valid < WORD)
        return count;
    uint64_t pc = state->value[SLOT_PC], sp = state->value[abi->sp], fp = state->value[abi->fp];
    const struct flat_row *row = row_for(space, pc), *taken = NULL;
    uint64_t *stack_pointers = space->stack_pointers;
    while (holds(space, row, pc) && count < capacity) {
        uint64_t cfa = (row->from_fp ? fp : sp) + row->cfa_offset;
        uint64_t caller, saved_fp, caller_sp = cfa;
        if (cfa <= sp || !read_saved(state, cfa, row->return_at, &caller) ||
            !read_saved(state, cfa, row->fp_at ?: row->return_at, &saved_fp))
            break;
        __builtin_prefetch(state->sample->stack + (cfa - state->base) + PREFETCH_DISTANCE);
        const struct flat_row *named =
            row->function_at ? step_interpreter(walk, row, cfa, &caller_sp) : row;
        if (!named || caller_sp <= sp)
            break;
        caller &= abi->code_mask;
        const struct flat_row *next = row_for(space, caller);
        /* A frame record of code without rules is believed unchecked only within such code. */
        if (!caller || (row->lacks_rule &&
                        (fp < sp || fp % WORD || !holds(space, next, caller) || !next->lacks_rule)))
            break;
        if (stack_pointers)
            stack_pointers[count] = sp;
        frames[count++] = named->frame;
        space->generated_frames += row->is_generated;
        fp = row->fp_at ? saved_fp : fp;
        taken = row;
        row = next;
        pc = caller;
        sp = caller_sp;
    }
    if (!taken)
        return count;
    if (stack_pointers)
        stack_pointers[count] = 0;
    state->known = registers;
    state->value[SLOT_PC] = pc;
    state->value[abi->fp] = fp;
    state->value[abi->sp] = state->floor = sp;
    walk->callee = taken->pc;
    walk->method = taken->lacks_rule ? BY_FRAME_POINTER : BY_RULE;
    walk->lacks_registers = true;
    return count;
}
