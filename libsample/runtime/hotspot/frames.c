/* Chooses the rule for a frame of the JVM's code. */
#include "libsample/runtime/hotspot/frames.h"
#include "libsample/unwind/transfer.h"

static const struct unwind_rule *make_rule(struct jvm *jvm, struct frame_shape shape)
{
    /* Says that the caller is not known. Without it, the walk would follow a frame pointer. */
    static const struct unwind_rule no_caller = {.cfa.how = RECOVER_UNDEFINED};
    static const struct unwind_rule left = {.cfa = {RECOVER_LEFT, .from = NO_SLOT}};
    const struct jvm_cpu *cpu = jvm->cpu;
    if (!shape.base)
        return shape.flags & SHAPE_LEAVING ? &left : &no_caller;
    struct cfi_row row = {
        .cfa = {.how = RECOVER_REGISTER, .from = shape.base, .offset = shape.size},
        .flags = shape.flags & SHAPE_ONCE ? RULE_ONCE : 0,
        .return_slot = cpu->return_slot};
    for (unsigned slot = 0; slot < cpu->return_slot; slot++)
        row.slots[slot].how = slot == cpu->sp || slot == cpu->fp ? RECOVER_SAME : RECOVER_UNDEFINED;
    row.slots[cpu->return_slot] = shape.return_in
                                      ? (struct step){RECOVER_REGISTER, .from = shape.return_in - 1}
                                      : (struct step){RECOVER_SAVED, .offset = -8};
    if (shape.flags & SHAPE_SAVES_FP)
        row.slots[cpu->fp] = (struct step){RECOVER_SAVED, .offset = -16};
    if (shape.flags & SHAPE_SAVES_SP)
        row.slots[cpu->sp] = (struct step){RECOVER_SAVED, .offset = FRAME_CALLERS_SP - 16};
    if (shape.sp_in)
        row.slots[cpu->sp] = (struct step){RECOVER_REGISTER, .from = shape.sp_in - 1};
    if (shape.flags & (SHAPE_BY_METHOD | SHAPE_BY_BYTECODE))
        row.slots[SLOT_FUNCTION] = (struct step){
            RECOVER_SAVED,
            .offset = (shape.flags & SHAPE_BY_METHOD ? FRAME_METHOD : cpu->frame_bytecode) - 16};
    return rule_intern(&jvm->rules, &row);
}

uint32_t jvm_shape_number(struct jvm *jvm, struct frame_shape shape)
{
    uint64_t key;
    _Static_assert(sizeof key == sizeof shape, "a shape is its own key");
    memcpy(&key, &shape, sizeof key);
    uint32_t number = map_intern(&jvm->number_of_shape, key, jvm->shapes.len);
    if (number == jvm->shapes.len)
        vec_push(&jvm->shapes, (struct known_shape){shape, make_rule(jvm, shape)});
    return number;
}

static const struct unwind_rule *rule_of(struct jvm *jvm, struct frame_shape shape)
{
    uint32_t number = jvm_shape_number(jvm, shape);
    return jvm->shapes.at[number].rule;
}

static bool follows_call(struct jvm *jvm, uint32_t index, uint64_t address)
{
    uint64_t key = map_pair(index, (uint32_t)(address - jvm->blobs.at[index].start));
    uint32_t answer = map_get(&jvm->call_at_place, key);
    uint8_t code[8];
    if (answer != NO_ID)
        return answer;
    /* If the JVM has ended, this last check cannot be made. */
    answer = !jvm_read(jvm, address - sizeof code, code, sizeof code) ||
             transfer_ends_in_call(jvm->cpu->machine, code);
    map_set(&jvm->call_at_place, key, answer);
    return answer;
}

/* The interpreter sets its return addresses itself, and so does the code of virtual threads. */
bool jvm_returns_to_java(struct jvm *jvm, uint64_t word, uint64_t time)
{
    uint32_t index = jvm_blob_at(jvm, word, time);
    return index != NO_ID &&
           (jvm->blobs.at[index].kind == BLOB_INTERPRETER ||
            jvm->blobs.at[index].kind == BLOB_CONTINUATIONS || follows_call(jvm, index, word));
}

bool jvm_shape_fits(struct jvm *jvm, const struct state *state, struct frame_shape shape,
                    uint64_t time)
{
    struct state caller = *state;
    unsigned budget = 0;
    caller.missed = 0;
    if (state_step_by_rule(&caller, rule_of(jvm, shape), &budget) != STEP_DONE)
        return caller.missed;
    return jvm_returns_to_java(jvm, caller.value[SLOT_PC], time);
}

static bool is_in_heaps(const struct jvm *jvm, uint64_t address)
{
    return jvm->heaps.len && address - jvm->heaps.at->start < jvm->code_end - jvm->heaps.at->start;
}

static struct frame_shape sized_frame(struct jvm *jvm, uint32_t index, const struct state *state)
{
    const struct blob *blob = &jvm->blobs.at[index];
    uint64_t pc = state->value[SLOT_PC];
    uint64_t key = map_pair(index, (uint32_t)(pc - blob->start) << 1 | state->exact);
    uint32_t number = map_get(&jvm->shape_at_place, key);
    if (number == NO_ID) {
        number = jvm_shape_number(jvm, jvm->cpu->in_sized_code(jvm, blob, pc, state->exact));
        map_set(&jvm->shape_at_place, key, number);
    }
    return jvm->shapes.at[number].shape;
}

/* Some code pushes a register while it runs, as that of String.compareTo does. Then the frame's
 * last word is no address of code, and the return address is one push further up. */
static struct frame_shape checked_leaf(struct jvm *jvm, struct state *state,
                                       struct frame_shape shape, uint64_t time)
{
    if (!shape.base || jvm_shape_fits(jvm, state, shape, time))
        return shape;
    uint64_t end = state->floor + (uint64_t)shape.size, word;
    int32_t push = abi_is_x86(state->abi) ? 8 : 16;
    bool has_pushed = shape.flags & SHAPE_SAVES_FP && state_peek(state, end - 8, &word) &&
                      !is_in_heaps(jvm, word & state->abi->code_mask) &&
                      state_peek(state, end + (uint64_t)push - 8, &word) &&
                      jvm_returns_to_java(jvm, word & state->abi->code_mask, time);
    return has_pushed ? shape_by_size(jvm->cpu, shape.size + push, SHAPE_ONCE)
                      : (struct frame_shape){0};
}

static struct frame_shape shape_of(struct jvm *jvm, uint32_t index, struct state *state,
                                   uint64_t time, uint64_t *function)
{
    const struct jvm_cpu *cpu = jvm->cpu;
    struct blob blob = jvm->blobs.at[index];
    uint64_t pc = state->value[SLOT_PC];
    bool is_stub = blob.kind != BLOB_COMPILED;
    if (blob.kind == BLOB_INTERPRETER)
        return jvm_interpreted_frame(jvm, state, time, function);
    if (blob.kind == BLOB_FRAMELESS)
        return (struct frame_shape){.size = 8, .base = cpu->sp};
    if (is_stub && !jvm->call_stub_return)
        jvm->call_stub_return = jvm_member(jvm, 0, JVM_CALL_STUB_RETURN, 8);
    if (!state->exact && pc == jvm->call_stub_return)
        return shape_by_record(cpu, 0);
    if (!state_knows(state, cpu->sp))
        return (struct frame_shape){0};
    /* A stub that made no call has been put in a caller's place. */
    if (is_stub && !state->exact && !follows_call(jvm, index, pc))
        return blob.kind == BLOB_CONTINUATIONS ? jvm_barrier_frame(jvm, state, time, function)
                                               : (struct frame_shape){0};
    /* Such a stub copies and pops its return address, so a search of the stack would mislead. */
    if (blob.kind == BLOB_THROWS && (state->exact || blob.frame_size < 16)) {
        struct frame_shape shape = {0};
        if (cpu->in_throwing_stub)
            shape = cpu->in_throwing_stub(jvm, &blob, pc);
        if (shape.base && jvm_shape_fits(jvm, state, shape, time))
            return shape;
        if (state->exact)
            return (struct frame_shape){.flags = SHAPE_LEAVING};
    }
    if (blob.frame_size < 16 || (is_stub && state->exact))
        return cpu->in_stub(jvm, state, time);
    struct frame_shape shape = sized_frame(jvm, index, state);
    if (state->exact)
        return checked_leaf(jvm, state, shape, time);
    if (blob.start == jvm->virtual.entry_blob) {
        jvm_entry_frame(jvm, state);
        shape.flags |= SHAPE_ONCE;
    }
    return shape;
}

const struct unwind_rule *jvm_rule(struct jit_file *file, struct state *state, uint64_t time,
                                   uint64_t *function)
{
    struct jvm *jvm = file->runtime;
    uint64_t pc = state->value[SLOT_PC];
    uint32_t index = jvm_blob_at(jvm, pc - !state->exact, time);
    if (index != NO_ID)
        return rule_of(jvm, shape_of(jvm, index, state, time, function));
    state->given = 0;
    return is_in_heaps(jvm, pc) ? rule_of(jvm, (struct frame_shape){0}) : NULL;
}
