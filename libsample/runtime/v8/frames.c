/* The rules for V8's frames. Each has a frame record, and below that either a mark of its type or a
 * context and a closure. The interpreter's also has its bytecode, and the offset in that. */
#include "libsample/base/text.h"
#include "libsample/runtime/v8/v8.h"
#include "libsample/unwind/state.h"

enum {
    RECORD = 16,
    HANDLER_FRAME_MAX = 64 << 10,
    /* A regular expression, and the data that leads from it to its code and its pattern. */
    REGEXP_DATA = 24,
    DATA_FIRST_CODE = 40,
    DATA_LAST_CODE = 64,
    CODE_WRAPPER = 24,
    SEARCHED_BELOW = 16, /* words around its frame record */
    SEARCHED_ABOVE = 64,
};

/* Says that the caller is not known. Without it, the walk would follow a frame pointer. */
static const struct unwind_rule NO_CALLER = {.cfa.how = RECOVER_UNDEFINED};

static uint8_t usual_link(const struct unwind_abi *abi)
{
    return abi_is_x86(abi) ? X86_PC : abi->link;
}

/* The frame ends `size` bytes above the register `base`, and has a record if that is the frame
 * pointer. With a size of 0, the return address is in the register `link`. */
static const struct unwind_rule *make_rule(struct v8 *v8, const struct unwind_abi *abi,
                                           uint8_t base, uint32_t size, uint8_t link, uint8_t flags)
{
    uint64_t key = map_pair((uint32_t)link << 16 | (uint32_t)base << 8 | flags, size);
    uint32_t id = map_get(&v8->rule_of_shape, key);
    if (id != NO_ID)
        return v8->shapes.at[id];
    struct cfi_row row = {.cfa = {.how = RECOVER_REGISTER, .from = base, .offset = (int32_t)size},
                          .flags = flags,
                          .return_slot = link};
    for (unsigned slot = 0; slot < usual_link(abi); slot++)
        row.slots[slot].how =
            slot == abi->sp || slot == abi->fp || slot == link ? RECOVER_SAME : RECOVER_UNDEFINED;
    if (size)
        row.slots[link] = (struct step){RECOVER_SAVED, .offset = -8};
    if (base == abi->fp)
        row.slots[abi->fp] = (struct step){RECOVER_SAVED, .offset = -RECORD};
    map_set(&v8->rule_of_shape, key, v8->shapes.len);
    vec_push(&v8->shapes, rule_intern(&v8->rules, &row));
    return *vec_last(&v8->shapes);
}

static const struct unwind_rule *by_record(struct v8 *v8, const struct state *state, uint8_t flags)
{
    return make_rule(v8, state->abi, state->abi->fp, RECORD, usual_link(state->abi), flags);
}

/* A word of the frame at `fp`, or 0 if the frame does not have it yet. */
static uint64_t slot_of(const struct v8 *v8, struct state *state, uint64_t fp, enum v8_field field)
{
    uint64_t address = fp + (uint64_t)v8->heap.layout.at[field], word;
    return address >= state->floor && state_peek(state, address, &word) ? word : 0;
}

static bool has_type(const struct v8 *v8, struct state *state, uint64_t fp, enum v8_field type)
{
    return slot_of(v8, state, fp, V8_FRAME_MARKER) == (uint64_t)v8->heap.layout.at[type] << 1;
}

/* The number of the built-in function at an address, or NO_ID. */
static uint32_t builtin_at(struct v8 *v8, const struct state *state, uint64_t address)
{
    struct v8_code code;
    return v8_builtin_at(v8, address & state->abi->code_mask, &code, NULL) ? (uint32_t)code.serial
                                                                           : NO_ID;
}

static bool is_interpreter(struct v8 *v8, const struct state *state, uint64_t address)
{
    if (address && address == v8->in_interpreter)
        return true;
    uint32_t number = builtin_at(v8, state, address), answer = map_get(&v8->interpreters, number);
    if (number != NO_ID && answer == NO_ID) {
        AUTO_FREE char *name = NULL;
        v8_builtin_at(v8, address & state->abi->code_mask, &(struct v8_code){0}, &name);
        answer = name && starts_with(name, "Builtins_InterpreterEntryTrampoline");
        map_set(&v8->interpreters, number, answer);
    }
    v8->in_interpreter = answer == true ? address : v8->in_interpreter;
    return answer == true;
}

/* Any frame may hold bytecode that an earlier one has left in an unused slot. So it counts only in
 * the interpreter's frame, or if it is the closure's. */
static bool is_own_bytecode(struct v8 *v8, const struct state *state, uint64_t pc, uint64_t closure,
                            uint64_t bytecode)
{
    /* The built-ins are known only once an isolate is. */
    if (!v8->isolates.len)
        v8_isolate_of_page(v8, bytecode);
    return is_interpreter(v8, state, pc) ||
           v8_has_bytecode(v8, v8_member(&v8->heap, closure, V8_CLOSURE_SHARED), bytecode);
}

/* The address of the bytecode that the frame at `fp` is running, or 0. `pc` is that frame's, or 0
 * if unknown. A frame of baseline code has no offset, and the answer is the start of the function.
 */
static uint64_t bytecode_in(struct v8 *v8, struct state *state, uint64_t fp, uint64_t pc,
                            uint64_t time)
{
    const int32_t *at = v8->heap.layout.at;
    uint64_t bytecode = slot_of(v8, state, fp, V8_FRAME_BYTECODE);
    uint64_t closure = slot_of(v8, state, fp, V8_FRAME_CLOSURE);
    if (!v8_is_reference(slot_of(v8, state, fp, V8_FRAME_MARKER)) || !v8_is_reference(closure) ||
        !v8_is_reference(bytecode) || !is_own_bytecode(v8, state, pc, closure, bytecode))
        return 0;
    uint32_t index = v8_bytecode_at(v8, bytecode, closure, time);
    if (index == NO_ID)
        return 0;
    const struct v8_code *code = &v8->codes.at[index];
    uint64_t saved = slot_of(v8, state, fp, V8_FRAME_OFFSET);
    uint64_t first = (uint64_t)at[V8_BYTECODE_START] - 2; /* that of the function's entry */
    /* The frame's offset is that of the last call. The interpreter's registers have the present. */
    if (state->exact && (uint32_t)at[V8_BYTECODE_REGISTER] < SLOT_PC &&
        (uint32_t)at[V8_OFFSET_REGISTER] < SLOT_PC &&
        state_knows(state, (unsigned)at[V8_OFFSET_REGISTER]) &&
        state->value[at[V8_BYTECODE_REGISTER]] == bytecode && v8_is_integer(saved) &&
        state->value[at[V8_OFFSET_REGISTER]] - first < code->size - 1 - first)
        return bytecode + state->value[at[V8_OFFSET_REGISTER]];
    uint64_t offset = v8_is_integer(saved) ? (uint32_t)v8_integer(saved) : 0;
    return offset >= first && offset < code->size - 1 ? bytecode + offset : code->start;
}

/* On arm64, the frames that C++ calls have saved registers above their record. */
static const struct unwind_rule *into_native(struct v8 *v8, const struct state *state)
{
    return abi_is_x86(state->abi) ? by_record(v8, state, RULE_ONCE) : NULL;
}

/* The function stands for the interpreter, and for the handler of its present bytecode. */
static const struct unwind_rule *rule_of_builtin(struct v8 *v8, struct state *state, uint64_t time,
                                                 uint64_t *function)
{
    uint64_t fp = state->value[state->abi->fp], parent, caller;
    if (has_type(v8, state, fp, V8_FRAME_OF_ENTRY) ||
        has_type(v8, state, fp, V8_FRAME_OF_CONSTRUCT_ENTRY))
        return into_native(v8, state);
    if (!state_peek(state, fp, &parent) || !state_peek(state, fp + 8, &caller))
        return NULL;
    bool is_stub = has_type(v8, state, fp, V8_FRAME_OF_STUB) ||
                   (state->exact && !slot_of(v8, state, fp, V8_FRAME_MARKER));
    if (is_stub && parent - fp < HANDLER_FRAME_MAX && state_holds(state, parent + 8) &&
        is_interpreter(v8, state, caller) &&
        (*function = bytecode_in(v8, state, parent, caller, time)))
        return make_rule(v8, state->abi, state->abi->fp, (uint32_t)(parent - fp) + RECORD,
                         usual_link(state->abi), RULE_ONCE);
    uint64_t offset = slot_of(v8, state, fp, V8_FRAME_OFFSET);
    if (state->exact || (offset && v8_is_integer(offset)))
        *function = bytecode_in(v8, state, fp, state->value[SLOT_PC], time);
    return by_record(v8, state, RULE_ONCE);
}

static bool is_data_of(struct v8_heap *heap, uint64_t data, const struct v8_code *code)
{
    uint64_t wrapper =
        heap->layout.version >= 1200 ? v8_word_at(heap, code->object, CODE_WRAPPER) : code->object;
    for (int64_t at = DATA_FIRST_CODE; at <= DATA_LAST_CODE && v8_is_reference(data); at += 8) {
        uint64_t word = v8_word_at(heap, data, at);
        if (word && (word == code->object || word == wrapper))
            return true;
    }
    return false;
}

/* Code does not say which regular expression it is, but its caller has that on the stack. */
static void find_pattern(struct v8 *v8, struct state *state, struct v8_code code, uint64_t time)
{
    struct v8_heap *heap = &v8->heap;
    uint64_t fp = state->value[state->abi->fp], word;
    for (int64_t i = -SEARCHED_BELOW; i < SEARCHED_ABOVE && code.checked >= v8->changed; i++) {
        if (!state_peek(state, fp + (uint64_t)(8 * i), &word))
            continue;
        uint64_t data = is_data_of(heap, word, &code) ? word : v8_word_at(heap, word, REGEXP_DATA);
        if (!is_data_of(heap, data, &code))
            continue;
        AUTO_FREE char *pattern = v8_string(heap, v8_word_at(heap, data, 16))
                                      ?: v8_string(heap, v8_word_at(heap, data, 24));
        AUTO_FREE char *name = pattern ? must_asprintf("RegExp:%s", pattern) : NULL;
        code.has_pattern = true;
        if (name)
            v8_add(v8, code, name, time);
        return;
    }
}

static struct v8_leaf leaf_at(struct v8 *v8, enum v8_kind kind, uint32_t index, uint64_t pc)
{
    if (kind == V8_NOTHING)
        return v8_examine_leaf(&v8->heap, NULL, pc);
    uint64_t key = kind == V8_BUILTIN ? pc : ~map_pair(index, (uint32_t)pc);
    uint32_t known = map_get(&v8->leaves, key);
    if (known != NO_ID)
        return (struct v8_leaf){.is_known = true, .has_frame = known & 1, .pushed = known >> 1};
    struct v8_leaf leaf =
        v8_examine_leaf(&v8->heap, kind == V8_BUILTIN ? NULL : &v8->codes.at[index], pc);
    if (leaf.is_known)
        map_set(&v8->leaves, key, (uint32_t)leaf.pushed << 1 | leaf.has_frame);
    return leaf;
}

/* x86 code that moves its arguments holds its return address in a register for a moment. If it is
 * not found, there is no rule, and `caller` is 0. */
static const struct unwind_rule *without_frame(struct v8 *v8, struct state *state,
                                               struct v8_leaf leaf, uint64_t *caller)
{
    const struct unwind_abi *abi = state->abi;
    if (!abi_is_x86(abi)) {
        *caller = state_knows(state, abi->link) ? state->value[abi->link] : 0;
        return make_rule(v8, abi, abi->sp, 0, abi->link, RULE_ONCE);
    }
    const uint32_t places[] = {leaf.pushed, 0};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (state_peek(state, state->floor + places[i], caller) &&
            (!v8->isolates.len || v8_follows_call(&v8->heap, *caller)))
            return make_rule(v8, abi, abi->sp, places[i] + 8, X86_PC, RULE_ONCE);
    static const uint8_t holders[] = {2, 9, 10}; /* rcx, r9 and r10 */
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (state_knows(state, holders[i]) &&
            v8_follows_call(&v8->heap, *caller = state->value[holders[i]]))
            return make_rule(v8, abi, abi->sp, 0, holders[i], RULE_ONCE);
    *caller = 0;
    return &NO_CALLER;
}

/* Instructions are read some time after their code was identified, and other code may have taken
 * its place by then. */
static bool may_be_overwritten(struct v8 *v8, uint32_t index)
{
    if (index == NO_ID || v8->codes.at[index].kind == V8_BUILTIN)
        return false;
    const struct v8_code *code = &v8->codes.at[index];
    vec_each (isolate, &v8->isolates)
        if (isolate->id == code->isolate && v8_has_changed(v8, isolate))
            return true;
    return code->checked < v8->freed;
}

const struct unwind_rule *v8_rule(struct jit_file *file, struct state *state, uint64_t time,
                                  uint64_t *function)
{
    struct v8 *v8 = file->runtime;
    uint64_t pc = state->value[SLOT_PC], fp = state->value[state->abi->fp], caller;
    if (!state_knows(state, state->abi->fp) || fp < state->floor)
        return NULL;
    v8_advance(v8, time);
    uint32_t index = v8_known_at(v8, pc - !state->exact, time);
    bool is_builtin =
        index == NO_ID && (pc == v8->in_interpreter || builtin_at(v8, state, pc) != NO_ID);
    enum v8_kind kind = index != NO_ID ? v8->codes.at[index].kind
                        : is_builtin   ? V8_BUILTIN
                                       : V8_NOTHING;
    struct v8_leaf leaf = {.is_known = true, .has_frame = true};
    if (state->exact)
        leaf = leaf_at(v8, kind, index, pc);
    if (!leaf.is_known)
        return NULL;
    if (!leaf.has_frame && !abi_is_x86(state->abi) && state_knows(state, state->abi->link))
        leaf.has_frame = v8_is_left_by_replacement(&v8->heap, state->value[state->abi->link] &
                                                                  state->abi->code_mask);
    if (!leaf.has_frame) {
        const struct unwind_rule *rule = without_frame(v8, state, leaf, &caller);
        if (kind == V8_BUILTIN && (!caller || is_interpreter(v8, state, caller)))
            *function = bytecode_in(v8, state, fp, caller, time);
        /* Code that had no frame would have had its return address at hand. */
        bool has_frame = *function || (rule == &NO_CALLER && may_be_overwritten(v8, index));
        return has_frame ? by_record(v8, state, RULE_ONCE) : rule;
    }
    if (kind == V8_BUILTIN)
        return rule_of_builtin(v8, state, time, function);
    if (kind == V8_NOTHING) {
        *function = bytecode_in(v8, state, fp, pc, time);
        return *function ? by_record(v8, state, RULE_ONCE) : NULL;
    }
    if (kind != V8_REGEXP)
        return by_record(v8, state, 0);
    if (!v8->codes.at[index].has_pattern)
        find_pattern(v8, state, v8->codes.at[index], time);
    *function = pc - !state->exact;
    return into_native(v8, state);
}
