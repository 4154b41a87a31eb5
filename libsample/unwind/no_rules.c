/* Steps from a frame whose code has no rules. A false caller is worse than a cut stack, so a word
 * is taken for a return address only if the call before it can lead to this code. */
#include "libsample/elf/function.h"
#include "libsample/unwind/flow.h"
#include "libsample/unwind/walk.h"

#include <elf.h>

enum {
    SEARCHED_WORDS = 128, /* of a frame, for its return address */
    RECORDS_APART_MAX = 1 << 20,
    /* What the table's maps hold. Greater numbers stand for the rules in `found`. */
    IMPOSSIBLE = 0,
    POSSIBLE = 1,
    FIRST_RULE = 2,
};

struct code_place place_of(struct walk *walk, uint64_t pc, bool exact)
{
    struct code_place place;
    uint64_t address;
    place.table = walk->space->locate(walk->space, pc - !exact, &place.offset);
    if (!place.table || place.table->abi != walk->state.abi || place.offset >= UINT32_MAX ||
        !table_locate(place.table, place.offset, &address))
        return (struct code_place){0};
    place.offset += !exact;
    return place;
}

static uint32_t keep_rule(struct unwind_table *table, const struct unwind_rule *rule)
{
    vec_push(&table->found, rule);
    return FIRST_RULE + (uint32_t)table->found.len - 1;
}

static const struct unwind_rule *kept_rule(const struct unwind_table *table, uint32_t answer)
{
    return answer < FIRST_RULE ? NULL : table->found.at[answer - FIRST_RULE];
}

static const struct unwind_rule *infer_rule(struct code_place place, bool exact)
{
    static const struct unwind_rule root = {.flags = RULE_OUTERMOST};
    if (!exact && root_made_call(place.table, place.offset - 1))
        return &root;
    if (!abi_is_x86(place.table->abi))
        return NULL;
    const struct unwind_rule *rule = flow_to_return(place.table, place.offset, exact);
    if (rule_has(rule, RULE_CERTAIN))
        return rule;
    uint64_t start;
    const char *name = table_function(place.table, place.offset - !exact, &start);
    if (!name || strstr(name, ".cold"))
        return rule;
    /* The way from the function's start is a second opinion, or the only one if it never returns.
     */
    struct flow_arrival arrival = flow_from_entry(place.table, start, place.offset);
    /* A frame pointer holds even where callees pop their arguments, as some JIT runtimes' do. */
    if (arrival.by_record)
        return arrival.by_record;
    const struct unwind_rule *other = arrival.rule;
    if (rule && other && rule->cfa.from == other->cfa.from && rule->cfa.offset != other->cfa.offset)
        return NULL;
    return rule ?: other;
}

const struct unwind_rule *inferred_rule(struct code_place place, bool exact)
{
    if (!place.table)
        return NULL;
    uint64_t key = place.offset << 1 | exact;
    uint32_t answer = map_get(&place.table->inferred, key);
    if (answer == NO_ID) {
        answer = keep_rule(place.table, infer_rule(place, exact));
        map_set(&place.table->inferred, key, answer);
    }
    return kept_rule(place.table, answer);
}

const struct unwind_rule *rule_of_call(struct code_place call)
{
    if (!call.table)
        return NULL;
    uint32_t answer = map_get(&call.table->calls, call.offset);
    if (answer == NO_ID) {
        answer =
            keep_rule(call.table, usable_rule(unwind_rule_at(call.table, call.offset - 1), false));
        map_set(&call.table->calls, call.offset, answer);
    }
    return kept_rule(call.table, answer);
}

/* The same, or else what the instructions say. */
static const struct unwind_rule *any_rule_of_call(struct code_place call)
{
    return rule_of_call(call) ?: inferred_rule(call, false);
}

static uint32_t search_from_call(struct code_place call, uint64_t offset)
{
    uint64_t target;
    enum call_kind kind = flow_call_before(call.table, call.offset, &target);
    if (kind != CALL_DIRECT)
        return kind == CALL_INDIRECT ? POSSIBLE : IMPOSSIBLE;
    struct flow_arrival arrival = flow_from_entry(call.table, target, offset);
    return arrival.rule ? keep_rule(call.table, arrival.rule) : arrival.possible;
}

/* Whether the x86 call before a return address can lead to a place, without another call between.
 * The answer is a rule for the place if the instructions show the way. */
static uint32_t call_leads_to(struct code_place call, struct code_place place)
{
    if (!call.table)
        return IMPOSSIBLE;
    uint32_t offset = place.table == call.table ? (uint32_t)place.offset : UINT32_MAX;
    uint64_t key = map_pair((uint32_t)call.offset, offset);
    uint32_t answer = map_get(&call.table->arrivals, key);
    if (answer == NO_ID) {
        answer = search_from_call(call, offset);
        map_set(&call.table->arrivals, key, answer);
    }
    return answer;
}

static bool is_return_address(struct walk *walk, uint64_t word, struct code_place place,
                              bool is_certain)
{
    struct code_place call = place_of(walk, word, false);
    /* Generated code cannot be read, so only a rule that leaves no doubt may lead into it. */
    if (!call.table)
        return is_certain;
    return rule_has(rule_of_call(call), RULE_SIGNAL | RULE_PLANTED) || call_leads_to(call, place);
}

/* Takes the step only if it arrives at a return address. */
static enum step_result try_rule(struct walk *walk, const struct unwind_rule *rule,
                                 struct code_place place)
{
    struct state caller = walk->state;
    if (walk->joins && state_owns_record(&caller, rule, walk->next_record, &walk->budget))
        return STEP_JOINED;
    enum step_result result = state_step_by_rule(&caller, rule, &walk->budget);
    if (result == STEP_ROOT && rule->flags & RULE_OUTERMOST)
        return STEP_ROOT;
    walk->state.missed = caller.missed;
    if (result != STEP_DONE ||
        !is_return_address(walk, caller.value[SLOT_PC], place, rule->flags & RULE_CERTAIN))
        return STEP_FAILED;
    walk->state = caller;
    walk->method = rule->cfa.from == X86_FP ? BY_FRAME_POINTER : BY_INSTRUCTIONS;
    return STEP_DONE;
}

/* For a function that has neither a symbol nor a visible return. A word on the stack is its return
 * address if the instructions from that call's target to here use just the stack in between. The
 * root's return address is believed too, if no other call that can lead here comes before it. */
static enum step_result search_stack(struct walk *walk, struct code_place place)
{
    struct state *state = &walk->state;
    uint64_t size = state->abi->word, slot = state->floor, word;
    bool is_first = true;
    for (int i = 0; i < SEARCHED_WORDS && state_peek(state, slot, &word); i++) {
        struct code_place call = place_of(walk, word, false);
        uint32_t answer = call_leads_to(call, place);
        slot += size;
        if (!call.table || answer == IMPOSSIBLE)
            continue;
        const struct unwind_rule *rule = kept_rule(call.table, answer);
        if (rule && rule->cfa.from == X86_SP && state->floor + (uint64_t)rule->cfa.offset == slot)
            return try_rule(walk, rule, place);
        if (is_first && rule_has(any_rule_of_call(call), RULE_OUTERMOST)) {
            state->value[SLOT_PC] = word;
            state->exact = false;
            return STEP_DONE;
        }
        is_first = false;
    }
    return STEP_FAILED;
}

/* Whether rules lead from a return address, which ends at `sp`, to the frame that ends at `end`, or
 * past it. Stale words on the stack rarely do. */
static bool rules_lead_to(struct walk *walk, uint64_t sp, uint64_t return_address, uint64_t end)
{
    struct state trial = walk->state;
    trial.exact = false;
    trial.floor = sp;
    state_set(&trial, X86_SP, sp);
    state_set(&trial, SLOT_PC, return_address);
    for (; walk->budget && trial.floor != end; walk->budget -= walk->budget > 0) {
        struct code_place call = place_of(walk, trial.value[SLOT_PC], false);
        const struct unwind_rule *rule = any_rule_of_call(call);
        if (!rule || trial.floor > end)
            return rule;
        enum step_result result = state_step_by_rule(&trial, rule, &walk->budget);
        if (result != STEP_DONE)
            return result == STEP_ROOT;
    }
    return true;
}

/* x86 code that keeps no frame pointer leaves an ancestor's in place, and following that would
 * skip callers. Their return addresses are then on the stack, below where it points. */
static bool would_skip_callers(struct walk *walk, struct code_place place)
{
    struct state *state = &walk->state;
    uint64_t size = state->abi->word, record = state->value[X86_FP], word;
    if (!state_knows(state, X86_FP) || !state_peek(state, record + size, &word))
        return false;
    /* Among JIT frames a search would cost more than all the rest: look only at their ends. */
    if (!state->exact && !rule_of_call(place_of(walk, word, false)) && !place.table)
        return false;
    for (uint64_t i = 0, slot = state->floor; i < SEARCHED_WORDS && slot < record;
         i++, slot += size) {
        if (!state_peek(state, slot, &word))
            break;
        if (call_leads_to(place_of(walk, word, false), place) &&
            rules_lead_to(walk, slot + size, word, record + 2 * size))
            return true;
    }
    return false;
}

/* Whether the instruction before an arm64 or ppc64le return address calls code that starts shortly
 * before the program counter. A call that this function made itself would lie between the two. */
static bool link_calls_here(struct walk *walk, uint64_t link)
{
    enum {
        FUNCTION_MAX = 2048
    };
    struct code_place call = place_of(walk, link, false);
    uint32_t code;
    if (!call.table || !binary_read(call.table->binary, call.offset - 4, &code, sizeof code))
        return false;
    bool is_arm = walk->state.abi->machine == EM_AARCH64;
    if (is_arm ? code >> 26 != 0x25 : (code & 0xfc000003) != 0x48000001)
        return false;
    int32_t distance = (int32_t)((is_arm ? code : code - 1) << 6) / (is_arm ? 16 : 64);
    uint64_t target = link - 4 + (uint64_t)distance, pc = walk->state.value[SLOT_PC];
    struct extent function;
    uint64_t address;
    return pc - target < FUNCTION_MAX && link - target > pc - target + 4 &&
           table_locate(call.table, call.offset - link + target, &address) &&
           function_named(call.table->binary, address, &function) &&
           extent_holds(&function, address + pc - target);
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
    if (!rule_of_call(place_of(walk, link, false)) && !link_calls_here(walk, link))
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

static enum step_result step_by_frame_pointer(struct walk *walk, struct code_place place,
                                              const struct unwind_rule *inferred)
{
    struct state *state = &walk->state;
    /* The ABIs mark the end of a chain with a frame pointer of zero. */
    if (walk->method == BY_FRAME_POINTER && place.table && !inferred && state_fp_is(state, 0))
        return STEP_ROOT;
    walk->method = BY_FRAME_POINTER;
    if (!abi_is_x86(state->abi) && returns_by_link(walk))
        return STEP_DONE;
    /* Where the instructions and the frame pointer agree, there is no need to search. */
    bool agrees =
        inferred && state_owns_record(state, inferred, state->value[X86_FP], &walk->budget);
    if (abi_is_x86(state->abi) && !agrees && would_skip_callers(walk, place))
        return STEP_FAILED;
    if (walk->joins)
        return state_fp_is(state, walk->next_record) ? STEP_JOINED : STEP_FAILED;
    return state_step_by_frame_pointer(state);
}

/* Where the frame pointer's record leads to another, the code most likely keeps one, and a search
 * would be wasted. */
static enum step_result step_from_generated(struct walk *walk)
{
    uint64_t record = walk->state.value[X86_FP], next;
    bool is_linked = state_knows(&walk->state, X86_FP) && state_peek(&walk->state, record, &next) &&
                     next - record - 1 < RECORDS_APART_MAX;
    if (!is_linked && step_to_host(walk))
        return STEP_DONE;
    enum step_result result = step_by_frame_pointer(walk, (struct code_place){0}, NULL);
    return is_linked && result == STEP_FAILED && step_to_host(walk) ? STEP_DONE : result;
}

/* Generated x86-64 code that was interrupted without a frame of its own has left the frame pointer
 * to its caller. Its return address is then on top of the stack, which the call has put 8 bytes off
 * a multiple of 16; or under the frame pointer, if it has just pushed that. */
static bool step_from_frameless(struct walk *walk)
{
    struct state *state = &walk->state;
    struct unwind_space *space = walk->space;
    uint64_t slot = state->floor, word;
    if (!state->exact || !space->is_anonymous || !state_peek(state, slot, &word))
        return false;
    slot += state_fp_is(state, word) ? 8 : 0;
    if (slot % 16 != 8 || !state_knows(state, X86_FP) || state->value[X86_FP] <= slot ||
        !state_peek(state, slot, &word) || !space->is_anonymous(space, word))
        return false;
    state->known &= slot_bit(X86_FP);
    state->exact = false;
    state_set(state, SLOT_PC, word);
    state_set(state, X86_SP, state->floor = slot + 8);
    walk->method = BY_INSTRUCTIONS;
    return true;
}

enum step_result step_without_rule(struct walk *walk, enum unwind_code code)
{
    struct state *state = &walk->state;
    struct code_place place = {0};
    if (code == UNWIND_CODE_FILE)
        place = place_of(walk, state->value[SLOT_PC], state->exact);
    const struct unwind_rule *rule = inferred_rule(place, state->exact);
    static const struct unwind_rule by_record = {
        .cfa = {.how = RECOVER_REGISTER, .from = X86_FP, .offset = 16},
        .return_slot = X86_PC,
        .saved = 2,
        .count = 2,
        .steps = {{.how = RECOVER_SAVED, .slot = X86_FP, .offset = -16},
                  {.how = RECOVER_SAVED, .slot = X86_PC, .offset = -8}}};
    bool keeps_record =
        rule ? rule->cfa.from == X86_FP && rule->cfa.offset == 16 : code == UNWIND_CODE_ANONYMOUS;
    walk->repeatable = keeps_record && state->abi->machine == EM_X86_64 ? &by_record : NULL;
    if (code == UNWIND_CODE_ANONYMOUS && walk->space->has_hosts && state->abi->machine == EM_X86_64)
        return step_from_generated(walk);
    if (code == UNWIND_CODE_ANONYMOUS && state->abi->machine == EM_X86_64 &&
        step_from_frameless(walk))
        return STEP_DONE;
    enum step_result result = rule ? try_rule(walk, rule, place) : STEP_FAILED;
    if (result == STEP_FAILED && place.table && abi_is_x86(state->abi) &&
        (!rule || rule->cfa.from != X86_FP) && !state->missed)
        result = search_stack(walk, place);
    if (result != STEP_FAILED)
        return result;
    /* The frame reaches past the copy, so whatever else is found in the copy is not its caller. */
    if (rule && state->missed && rule->cfa.from == X86_SP)
        return STEP_FAILED;
    return step_by_frame_pointer(walk, place, rule);
}

/* The .cold part of a function has an entry of its own, which starts with the frame in place. */
static bool starts_function(const struct unwind_table *table, const struct cfi_entry *entry)
{
    struct cfi_row row;
    return cfi_run(&table->eh, entry, entry->start, &row) && row.cfa.from == X86_SP &&
           row.cfa.offset == table->abi->word;
}

/* The rule by the stack pointer that the way from the start of the table's entry shows, or NULL. */
static const struct unwind_rule *rule_from_entry(struct code_place place, bool exact)
{
    struct unwind_table *table = place.table;
    uint64_t key = map_pair(UINT32_MAX, (uint32_t)place.offset), address;
    uint32_t answer = map_get(&table->arrivals, key);
    struct cfi_entry entry;
    if (answer == NO_ID) {
        const struct unwind_rule *rule = NULL;
        if (table_locate(table, place.offset - !exact, &address) &&
            cfi_find(&table->eh, address, &entry) == CFI_FOUND && starts_function(table, &entry))
            rule = flow_from_entry(table, place.offset - !exact - (address - entry.start),
                                   place.offset)
                       .rule;
        map_set(&table->arrivals, key, answer = keep_rule(table, rule));
    }
    return kept_rule(table, answer);
}

void find_frame_pointer(struct walk *walk, const struct unwind_rule *rule)
{
    struct state *state = &walk->state;
    struct code_place place = place_of(walk, state->value[SLOT_PC], state->exact);
    if (!place.table)
        return;
    const struct unwind_rule *other = rule_from_entry(place, state->exact);
    uint64_t size = state->abi->word, word, cfa = 0;
    if (other && other->cfa.from == X86_SP) {
        cfa = state->floor + (uint64_t)other->cfa.offset;
        if (state_read(state, cfa - size, &word) && !is_return_address(walk, word, place, true))
            return;
    }
    /* The frame's size varies, or the way to here leads through a switch. Look for a frame record
     * whose call leads here, and whose caller's rules lead on to the root. */
    for (uint64_t slot = state->floor + size;
         !cfa && walk->budget && state_peek(state, slot, &word); slot += size) {
        struct code_place call = place_of(walk, word, false);
        struct walk trial = *walk;
        if (rule_of_call(call) && call_leads_to(call, place) >= FIRST_RULE &&
            state_read(&trial.state, slot - size, &trial.state.value[X86_FP])) {
            trial.state.known |= slot_bit(X86_FP);
            cfa = rules_lead_to(&trial, slot + size, word, UINT64_MAX) ? slot + size : 0;
            walk->budget = trial.budget;
        }
    }
    if (cfa)
        state_set(state, X86_FP, cfa - (uint64_t)rule->cfa.offset);
}

/* Some coroutine libraries give the first function a return address of zero. Any zeroed
 * memory looks like that, so the frame must have been reached by rules and through a true call. */
bool zero_ends_coroutine(struct walk *walk)
{
    struct state *state = &walk->state;
    struct code_place call = place_of(walk, state->value[SLOT_PC], false);
    if (state->exact || !call.table || state->value[state->abi->sp] % 16)
        return false;
    uint64_t target;
    if (abi_is_x86(state->abi))
        return flow_call_before(call.table, call.offset, &target) != CALL_NONE;
    return state->abi->machine == EM_AARCH64 && state_fp_is(state, 0);
}
