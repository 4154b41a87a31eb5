/* The rules for the JVM's frames on x86-64. Compiled code keeps no frame pointer, but each piece
 * has one frame size. The interpreter keeps one, with the method and its caller's stack pointer
 * below. */
#include "libsample/runtime/hotspot/jvm.h"
#include "libsample/unwind/state.h"
#include "libsample/unwind/x86.h"

enum {
    /* From the interpreter's frame pointer. */
    CALLERS_SP = -8,
    SP_AT_CALL = -16, /* zero while the method itself is running */
    METHOD = -24,
    SENDER_SP_REGISTER = 13,
    PROLOGUE_MAX = 256,
    SEARCHED_WORDS = 64,
};

/* Says that the caller is not known. Without it, the walk would follow a frame pointer. */
static const struct unwind_rule NO_CALLER = {.cfa.how = RECOVER_UNDEFINED};

/* What a frame has besides its return address. */
enum frame_shape {
    SHAPE_BARE = 0,
    SHAPE_SAVES_FP = 1,
    SHAPE_INTERPRETED = 2,
    SHAPE_GUESSED = 4, /* from the words on the stack */
};

static const struct unwind_rule *make_rule(struct jvm *jvm, uint8_t base, int32_t size,
                                           unsigned shape)
{
    uint64_t key = map_pair((uint32_t)base << 8 | shape, (uint32_t)size);
    uint32_t id = map_get(&jvm->rule_of_shape, key);
    if (id != NO_ID)
        return jvm->shapes.at[id];
    struct cfi_row row = {.cfa = {.how = RECOVER_REGISTER, .from = base, .offset = size},
                          .flags = shape & SHAPE_GUESSED ? RULE_ONCE : 0,
                          .return_slot = X86_PC};
    for (unsigned slot = 0; slot < X86_PC; slot++)
        row.slots[slot].how = slot == X86_SP || slot == X86_FP ? RECOVER_SAME : RECOVER_UNDEFINED;
    row.slots[X86_PC] = (struct step){RECOVER_SAVED, .offset = -8};
    if (shape & SHAPE_SAVES_FP)
        row.slots[X86_FP] = (struct step){RECOVER_SAVED, .offset = -16};
    if (shape & SHAPE_INTERPRETED) {
        row.slots[X86_SP] = (struct step){RECOVER_SAVED, .offset = CALLERS_SP - 16};
        row.slots[SLOT_FUNCTION] = (struct step){RECOVER_SAVED, .offset = METHOD - 16};
    }
    map_set(&jvm->rule_of_shape, key, jvm->shapes.len);
    vec_push(&jvm->shapes, rule_intern(&jvm->rules, &row));
    return *vec_last(&jvm->shapes);
}

static const struct unwind_rule *by_frame_pointer(struct jvm *jvm, unsigned shape)
{
    return make_rule(jvm, X86_FP, 16, SHAPE_SAVES_FP | shape);
}

/* The bytes on the stack, with the return address, if the code runs straight on to a return. */
static int32_t size_in_epilogue(const struct jvm *jvm, uint64_t pc)
{
    uint8_t code[48];
    int32_t size = 8;
    if (!jvm_read(jvm, pc, code, sizeof code))
        return 0;
    for (size_t at = 0, count = 0; count < 4; count++) {
        struct x86_instruction next = x86_decode(code + at, sizeof code - at, true);
        if (next.action == X86_RETURN)
            return size;
        if (next.action == X86_POP_FP)
            size += 8;
        else if (next.action != X86_OTHER && next.action != X86_BRANCH)
            break;
        at += next.size;
    }
    return 0;
}

/* The same, from what the code has pushed and subtracted since its start; or 0. The result is
 * negative if it has yet to save the frame pointer. */
static int32_t size_in_prologue(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
    uint8_t code[PROLOGUE_MAX];
    size_t length = pc - blob->code;
    int64_t size = 8;
    bool saves_fp = false;
    if (length > sizeof code || !jvm_read(jvm, blob->code, code, length))
        return 0;
    for (size_t at = 0; at < length;) {
        struct x86_instruction next = x86_decode(code + at, length - at, true);
        if (next.action == X86_STOP) {
            /* Padding, or the way into a loop that is compiled while it runs, starts afresh. */
            size = 8;
            saves_fp = false;
        }
        saves_fp |= next.action == X86_PUSH_FP || next.action == X86_STORE_FP;
        size += next.action == X86_PUSH_FP     ? 8
                : next.action == X86_ADD_TO_SP ? -(int64_t)next.operand
                                               : 0;
        at += next.size ?: 1;
    }
    return size < 8 || size > blob->frame_size ? 0 : (int32_t)(saves_fp ? size : -size);
}

/* For an interrupted method, which may be building or removing its frame. */
static const struct unwind_rule *rule_of_leaf(struct jvm *jvm, uint32_t index, uint64_t pc)
{
    const struct blob *blob = &jvm->blobs.at[index];
    uint64_t key = map_pair(index, (uint32_t)(pc - blob->start));
    uint32_t known = map_get(&jvm->size_at_place, key);
    int32_t size = (int32_t)known;
    if (known == NO_ID) {
        if ((int64_t)(pc - blob->code) < blob->frame_complete)
            size = size_in_prologue(jvm, blob, pc);
        else
            size = size_in_epilogue(jvm, pc) ?: blob->frame_size;
        map_set(&jvm->size_at_place, key, (uint32_t)size);
    }
    return size ? make_rule(jvm, X86_SP, abs(size), size > 8 ? SHAPE_SAVES_FP : SHAPE_BARE)
                : &NO_CALLER;
}

static bool follows_call(struct jvm *jvm, uint32_t index, uint64_t address)
{
    uint64_t key = map_pair(index, (uint32_t)(address - jvm->blobs.at[index].start));
    uint32_t answer = map_get(&jvm->call_at_place, key);
    uint8_t code[7];
    if (answer != NO_ID)
        return answer;
    /* If the JVM has ended, this last check cannot be made. */
    answer = !jvm_read(jvm, address - sizeof code, code, sizeof code);
    for (size_t size = 2; size <= sizeof code && !answer; size++) {
        struct x86_instruction call = x86_decode(code + sizeof code - size, size, true);
        answer = call.size == size && (call.action == X86_CALL || call.action == X86_CALL_INDIRECT);
    }
    map_set(&jvm->call_at_place, key, answer);
    return answer;
}

/* The interpreter pushes its return addresses itself. */
static bool returns_to_java(struct jvm *jvm, uint64_t word, uint64_t time)
{
    uint32_t index = jvm_blob_at(jvm, word, time);
    return index != NO_ID &&
           (jvm->blobs.at[index].kind == BLOB_INTERPRETER || follows_call(jvm, index, word));
}

/* A stub has no frame, or one with a frame pointer. The first return address on the stack tells. */
static const struct unwind_rule *rule_of_stub(struct jvm *jvm, struct state *state, uint64_t time)
{
    uint64_t slot = state->floor, word;
    for (int i = 0; i < SEARCHED_WORDS && state_peek(state, slot, &word); i++, slot += 8) {
        if (!returns_to_java(jvm, word, time))
            continue;
        if (state_knows(state, X86_FP) && slot == state->value[X86_FP] + 8)
            return by_frame_pointer(jvm, SHAPE_GUESSED);
        /* It has pushed at most a few registers, and the frame pointer is still its caller's. */
        if (state->exact && i < 8 &&
            (!state_knows(state, X86_FP) ||
             state->value[X86_FP] - state->floor >= slot - state->floor))
            return make_rule(jvm, X86_SP, 8 * (i + 1), SHAPE_BARE);
        break;
    }
    return &NO_CALLER;
}

/* While the interpreter enters or leaves a method, the frame pointer is that method's caller's. The
 * time goes to that caller, if its frame is the one just above. */
static bool is_current_frame(struct state *state)
{
    uint64_t fp = state->value[X86_FP], sp_at_call;
    if (!state->exact || !state_read(state, fp + (uint64_t)SP_AT_CALL, &sp_at_call) || !sp_at_call)
        return true;
    /* From version 21 it counts words from the frame pointer. */
    if ((int64_t)sp_at_call < 0)
        sp_at_call = fp + 8 * sp_at_call;
    return sp_at_call < fp &&
           (state->value[SENDER_SP_REGISTER] == sp_at_call || state->floor + 8 >= sp_at_call);
}

static const struct unwind_rule *rule_of_interpreter(struct jvm *jvm, struct state *state,
                                                     uint64_t time, uint64_t *function)
{
    uint64_t method;
    if (!state_knows(state, X86_FP) || state->value[X86_FP] < state->floor ||
        !is_current_frame(state) ||
        !state_read(state, state->value[X86_FP] + (uint64_t)METHOD, &method) ||
        jvm_method(jvm, method, time) == NO_ID)
        return &NO_CALLER;
    *function = method;
    return by_frame_pointer(jvm, SHAPE_INTERPRETED);
}

static bool is_in_heaps(const struct jvm *jvm, uint64_t address)
{
    return jvm->heaps.len && address - jvm->heaps.at->start < jvm->code_end - jvm->heaps.at->start;
}

/* Some code pushes a word while it runs, as that of String.compareTo does. Then the rule finds no
 * address of code, and the return address is the next word. */
static const struct unwind_rule *checked_leaf(struct jvm *jvm, struct state *state,
                                              const struct unwind_rule *rule, uint64_t time)
{
    uint64_t cfa = state->floor + (uint64_t)rule->cfa.offset, caller;
    if (rule == &NO_CALLER || !state_read(state, cfa - 8, &caller) ||
        returns_to_java(jvm, caller, time))
        return rule;
    bool has_pushed = rule->cfa.offset > 8 && !is_in_heaps(jvm, caller) &&
                      state_peek(state, cfa, &caller) && returns_to_java(jvm, caller, time);
    return has_pushed ? make_rule(jvm, X86_SP, rule->cfa.offset + 8, SHAPE_SAVES_FP | SHAPE_GUESSED)
                      : &NO_CALLER;
}

const struct unwind_rule *jvm_rule(struct jit_file *file, struct state *state, uint64_t time,
                                   uint64_t *function)
{
    struct jvm *jvm = file->runtime;
    uint64_t pc = state->value[SLOT_PC];
    uint32_t index = jvm_blob_at(jvm, pc - !state->exact, time);
    if (index == NO_ID)
        return is_in_heaps(jvm, pc) ? &NO_CALLER : NULL;
    struct blob blob = jvm->blobs.at[index];
    if (blob.kind == BLOB_INTERPRETER)
        return rule_of_interpreter(jvm, state, time, function);
    if (blob.kind == BLOB_FRAMELESS)
        return make_rule(jvm, X86_SP, 8, SHAPE_BARE);
    if (blob.kind == BLOB_STUB && !jvm->call_stub_return)
        jvm->call_stub_return = jvm_member(jvm, 0, JVM_CALL_STUB_RETURN, 8);
    if (!state->exact && pc == jvm->call_stub_return)
        return by_frame_pointer(jvm, SHAPE_BARE);
    /* A stub that made no call has been put in a caller's place, as in a virtual thread. */
    if (blob.kind == BLOB_STUB && !state->exact && !follows_call(jvm, index, pc))
        return &NO_CALLER;
    if (blob.frame_size < 16 || (blob.kind == BLOB_STUB && state->exact))
        return rule_of_stub(jvm, state, time);
    if (!state->exact)
        return make_rule(jvm, X86_SP, blob.frame_size, SHAPE_SAVES_FP);
    return checked_leaf(jvm, state, rule_of_leaf(jvm, index, pc), time);
}
