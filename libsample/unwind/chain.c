/* Goes on in the kernel's chain of frame pointers where the stack copy ends, or where the thread
 * has switched stacks, as a runtime does for its scheduler or to call C. The chain is believed
 * only as far as each function in it is known to keep a frame record. Only for x86-64. */
#include "libsample/cfi/runtime_tables.h"
#include "libsample/unwind/flow.h"
#include "libsample/unwind/walk.h"

#include <elf.h>

enum {
    KERNEL_DEPTH = 100, /* a chain that is this long has most likely met the kernel's limit */
    /* What a table's `callees` holds besides file offsets. */
    NOT_HIDDEN = 0,
    NOT_KNOWN = NO_ID - 1,
};

/* The chain's entry for the return address in a frame record, or 0 if it did not pass that record.
 */
static size_t entry_of_record(struct walk *walk, uint64_t wanted)
{
    struct state *state = &walk->state;
    uint64_t record = walk->next_record;
    for (size_t entry = walk->next_entry; wanted && entry < state->sample->chain_length; entry++) {
        if (record == wanted)
            return entry;
        if (!state_read(state, record, &record))
            break;
    }
    return 0;
}

/* Asks the binary's runtime which function made a switch of stacks, given what the switch runs. */
static uint32_t caller_of_switch(struct code_place place, bool exact, struct code_place callee)
{
    struct runtime_tables *runtime = binary_runtime_tables(place.table->binary);
    uint64_t address, runs, caller;
    if (!runtime || callee.table != place.table ||
        !table_locate(place.table, place.offset - !exact, &address) ||
        !table_locate(place.table, callee.offset - 1, &runs) ||
        !runtime->switched_by(runtime, address, runs, &caller))
        return NOT_KNOWN;
    return (uint32_t)(callee.offset - 1 - (runs - caller));
}

/* A function without a record hides its caller from the chain. That caller is the target of the
 * call in the chain's next entry. If that call is indirect, the runtime may still know. */
static uint32_t find_hidden(struct code_place call, struct code_place place, bool exact,
                            struct code_place callee)
{
    uint64_t target, start;
    if (flow_call_before(call.table, call.offset, &target) == CALL_DIRECT && target < NOT_KNOWN &&
        table_function(place.table, place.offset - !exact, &start))
        return flow_from_entry(call.table, target, start).rule ? NOT_HIDDEN : (uint32_t)target;
    return caller_of_switch(place, exact, callee);
}

/* Gives the address of a function that lies between a frame and the chain's next, or 0. */
static bool hidden_caller(struct walk *walk, const struct chain_start *frame, uint64_t caller,
                          uint64_t *hidden)
{
    bool has_record = frame->rule->cfa.offset > walk->state.abi->word;
    *hidden = 0;
    if (has_record && !frame->exact)
        return true;
    struct code_place call = place_of(walk, caller, false),
                      place = place_of(walk, frame->pc, frame->exact);
    struct code_place callee =
        has_record ? (struct code_place){0} : place_of(walk, frame->callee, false);
    if (!call.table || call.table != place.table)
        return has_record;
    uint64_t key =
        map_hash(map_pair((uint32_t)call.offset, (uint32_t)place.offset)) + callee.offset;
    uint32_t answer = map_get(&call.table->callees, key);
    if (answer == NO_ID)
        map_set(&call.table->callees, key, answer = find_hidden(call, place, frame->exact, callee));
    if (answer != NOT_HIDDEN && answer != NOT_KNOWN)
        *hidden = caller - call.offset + answer;
    return answer != NOT_KNOWN || has_record;
}

static bool keeps_record(struct walk *walk, const struct chain_start *frame)
{
    struct code_place place =
        frame->rule ? (struct code_place){0} : place_of(walk, frame->pc, frame->exact);
    const struct unwind_rule *rule = frame->rule ?: inferred_rule(place, frame->exact);
    if (rule)
        return rule->cfa.how == RECOVER_REGISTER && rule->cfa.from == X86_FP &&
               rule->cfa.offset == 16;
    if (frame->exact || place.table || !walk->space->generated)
        return !frame->exact;
    /* Generated code is taken to keep one, unless its runtime has rules of its own. */
    struct state call = {
        .abi = walk->state.abi, .sample = walk->state.sample, .value[SLOT_PC] = frame->pc};
    return !walk->space->generated(walk->space, &call, &(struct unwind_site){0});
}

static bool is_root_call(struct walk *walk, uint64_t return_address)
{
    struct code_place call = place_of(walk, return_address, false);
    if (!call.table)
        return false;
    uint32_t answer = map_get(&call.table->roots, call.offset);
    if (answer == NO_ID)
        map_set(&call.table->roots, call.offset,
                answer = unwind_is_root(call.table, call.offset - 1));
    return answer;
}

enum unwind_end follow_chain(struct walk *walk, struct chain_start frame, enum unwind_end otherwise,
                             uint32_t *frames, size_t capacity, size_t *count)
{
    const struct unwind_sample *sample = walk->state.sample;
    struct unwind_space *space = walk->space;
    size_t first = walk->state.abi->machine == EM_X86_64 ? entry_of_record(walk, frame.record) : 0,
           entry = first;
    for (; first && entry < sample->chain_length && *count + 2 <= capacity; entry++) {
        uint64_t caller, hidden = 0;
        memcpy(&caller, (const uint8_t *)sample->chain + entry * sizeof caller, sizeof caller);
        if (rule_has(frame.rule, RULE_CHAINED) ? !hidden_caller(walk, &frame, caller, &hidden)
                                               : !keeps_record(walk, &frame))
            break;
        struct unwind_site site = space->site(space, caller - 1);
        if (site.code == UNWIND_CODE_UNMAPPED || site.code == UNWIND_CODE_UNREADABLE)
            break;
        if (hidden)
            frames[(*count)++] = space->site(space, hidden).frame;
        frames[(*count)++] = site.frame;
        if (rule_has(site.rule, RULE_OUTERMOST))
            return UNWIND_WHOLE;
        frame = (struct chain_start){
            .pc = caller, .rule = usable_rule(site.rule, false), .callee = frame.pc};
    }
    if (entry > first && is_root_call(walk, frame.pc))
        return UNWIND_WHOLE;
    bool met_limit = entry >= KERNEL_DEPTH && entry == sample->chain_length;
    return met_limit && rule_has(frame.rule, RULE_CHAINED) ? UNWIND_DEPTH : otherwise;
}
