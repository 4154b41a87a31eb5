/* The frames of the JVM's interpreter. Its code is a row of codelets, one for each bytecode and for
 * each way to enter a method. */
#include "libsample/runtime/hotspot/frames.h"

#include <sys/param.h>

enum {
    CODELETS_MAX = 1024,
    CODELET_SIZE_MAX = 16 << 10,
    WHOLE_INTERPRETER = NO_ID - 1, /* in place of a blob's index, in `shape_at_place` */
};

static enum codelet_kind kind_of(const char *description)
{
    if (strstr(description, "method entry point"))
        return CODELET_ENTERS;
    if (strstr(description, "invoke") || strstr(description, "entry points"))
        return CODELET_CALLS;
    return strstr(description, "return") ? CODELET_RETURNS : CODELET_PLAIN;
}

static void read_codelets(struct jvm *jvm)
{
    uint64_t queue = jvm_member(jvm, 0, JVM_CODELETS, 8);
    uint64_t next = jvm_member(jvm, queue, JVM_QUEUE_START, 8);
    uint64_t count = jvm_member(jvm, queue, JVM_QUEUE_LENGTH, 4);
    jvm->codelets_sought = true;
    for (count = MIN(count, CODELETS_MAX); count--;) {
        char description[48] = "";
        uint64_t size = jvm_member(jvm, next, JVM_CODELET_SIZE, 4);
        if (!jvm_read(jvm, jvm_member(jvm, next, JVM_CODELET_DESCRIPTION, 8), description,
                      sizeof description - 1))
            return;
        vec_push(&jvm->codelets, (struct codelet){next, next + size, kind_of(description)});
        next += size;
    }
}

static int holds_address(const void *address, const void *element)
{
    const struct codelet *codelet = element;
    uint64_t pc = *(const uint64_t *)address;
    return pc < codelet->start ? -1 : pc >= codelet->end;
}

static const struct codelet *codelet_at(struct jvm *jvm, uint64_t pc)
{
    static const struct codelet unknown = {.kind = CODELET_PLAIN};
    if (!jvm->codelets_sought)
        read_codelets(jvm);
    const struct codelet *found =
        jvm->codelets.len
            ? bsearch(&pc, jvm->codelets.at, jvm->codelets.len, sizeof *found, holds_address)
            : NULL;
    return found ?: &unknown;
}

/* The shape while a method's frame is being built or removed, or else none. */
static struct frame_shape passing_frame(struct jvm *jvm, const struct codelet *codelet, uint64_t pc)
{
    if (codelet->kind != CODELET_ENTERS && codelet->kind != CODELET_RETURNS)
        return (struct frame_shape){0};
    uint64_t key = map_pair(WHOLE_INTERPRETER, (uint32_t)(pc - jvm->codelets.at->start));
    uint32_t number = map_get(&jvm->shape_at_place, key);
    if (number == NO_ID) {
        uint8_t code[CODELET_SIZE_MAX];
        size_t size = codelet->end - codelet->start;
        struct frame_shape shape = {0};
        if (size <= sizeof code && jvm_read(jvm, codelet->start, code, size))
            shape = jvm->cpu->in_codelet(jvm, codelet->kind, code, size, pc - codelet->start);
        map_set(&jvm->shape_at_place, key, number = jvm_shape_number(jvm, shape));
    }
    return jvm->shapes.at[number].shape;
}

/* On arm64 a caller keeps room for its operands, and its callee's frame may end within that room.
 * Such a caller is interpreted, and so its stack pointer does not matter. */
static struct frame_shape keep_rising(struct state *state, struct frame_shape shape)
{
    uint64_t sp = UINT64_MAX;
    if (shape.sp_in && state_knows(state, shape.sp_in - 1))
        sp = state->value[shape.sp_in - 1];
    if (shape.flags & SHAPE_SAVES_SP &&
        !state_peek(state, state->value[shape.base] + (uint64_t)FRAME_CALLERS_SP, &sp))
        return shape;
    if (sp <= state->floor && !abi_is_x86(state->abi)) {
        shape.sp_in = 0;
        shape.flags = (shape.flags & ~SHAPE_SAVES_SP) | SHAPE_ONCE;
    }
    return shape;
}

static bool is_bytecode(const struct blob *method, uint64_t address)
{
    return address - method->code < method->start + method->size - method->code;
}

static struct frame_shape whole_frame(struct jvm *jvm, struct state *state, uint64_t time,
                                      uint64_t *function)
{
    const struct jvm_cpu *cpu = jvm->cpu;
    uint64_t fp = state->value[cpu->fp], method, bytecode = 0;
    uint32_t index = state_read(state, fp + (uint64_t)FRAME_METHOD, &method)
                         ? jvm_method(jvm, method, time)
                         : NO_ID;
    if (index == NO_ID)
        return (struct frame_shape){0};
    const struct blob *blob = &jvm->blobs.at[index];
    /* The register is saved in the frame only for a call. */
    if (state->exact && state_knows(state, cpu->bytecode_register))
        bytecode = state->value[cpu->bytecode_register];
    if (is_bytecode(blob, bytecode) ||
        (state_peek(state, fp + (uint64_t)cpu->frame_bytecode, &bytecode) &&
         is_bytecode(blob, bytecode))) {
        *function = jvm_in_method(jvm, index, bytecode, time);
        return shape_by_record(cpu, SHAPE_SAVES_SP | SHAPE_BY_BYTECODE);
    }
    /* This address is in the method but in none of its lines. A native method has none. */
    *function = blob->start + 1;
    return shape_by_record(cpu, SHAPE_SAVES_SP | SHAPE_BY_METHOD |
                                    (is_bytecode(blob, blob->code) ? SHAPE_ONCE : 0));
}

struct frame_shape jvm_interpreted_frame(struct jvm *jvm, struct state *state, uint64_t time,
                                         uint64_t *function)
{
    const struct jvm_cpu *cpu = jvm->cpu;
    uint64_t pc = state->value[SLOT_PC], fp = state->value[cpu->fp], sp_at_call;
    const struct codelet *codelet = state->exact ? codelet_at(jvm, pc) : NULL;
    struct frame_shape shape = codelet ? passing_frame(jvm, codelet, pc) : (struct frame_shape){0};
    if (shape.base) {
        shape = keep_rising(state, shape);
        uint32_t index = shape.flags & SHAPE_ENTERING && state_knows(state, cpu->method_register)
                             ? jvm_method(jvm, state->value[cpu->method_register], time)
                             : NO_ID;
        if (index != NO_ID)
            *function = jvm->blobs.at[index].start;
        return jvm_shape_fits(jvm, state, shape, time) ? shape : (struct frame_shape){0};
    }
    if (!state_knows(state, cpu->fp) || fp < state->floor)
        return shape;
    /* A frame that is waiting for a call is that of some caller, as when an exception leaves. */
    if (codelet && codelet->kind == CODELET_PLAIN &&
        state_peek(state, fp + (uint64_t)FRAME_SP_AT_CALL, &sp_at_call) && sp_at_call)
        return shape;
    return keep_rising(state, whole_frame(jvm, state, time, function));
}
