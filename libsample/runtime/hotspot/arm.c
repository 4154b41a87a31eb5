/* What the JVM's code has done to the stack on arm64. A frame's last two words are its record: the
 * frame pointer and the link register. */
#include "libsample/runtime/hotspot/frames.h"

#include <elf.h>

enum {
    PROLOGUE_MAX = 128, /* instructions */
    AHEAD_MAX = 32,
    TAIL_MAX = 12,
    STUB_FRAME_MAX = 1024, /* bytes */
    METHOD_REGISTER = 12,
    BYTECODE_REGISTER = 22,
};

static const uint32_t SET_INTERPRETERS_FP = 0x910143fd; /* add x29, sp, #80 */
static const uint32_t SAVE_CALLERS_SP = 0xa90403ff;     /* stp xzr, xN, [sp, #64], with N as 0 */
static const uint32_t SP_FROM_FP = 0x910003bf;          /* mov sp, x29 */
static const uint32_t POP_RECORD = 0xa8c17bfd;          /* ldp x29, x30, [sp], #16 */
static const uint32_t RETURN = 0xd65f03c0;

/* What an instruction does to the stack. */
struct effect {
    int32_t moves;     /* adds this to the stack pointer */
    int32_t record_at; /* where it stores or loads the record, from the stack pointer before it */
    bool stores, loads;
    bool sets_sp; /* from another register */
    bool leaves;  /* the next instruction does not follow, or only after a call */
};

static unsigned field(uint32_t code, unsigned from, unsigned bits)
{
    return code >> from & ((1U << bits) - 1);
}

static int32_t signed_field(uint32_t code, unsigned from, unsigned bits)
{
    return (int32_t)(field(code, from, bits) ^ 1U << (bits - 1)) - (1 << (bits - 1));
}

static struct effect effect_of_pair(uint32_t code)
{
    enum {
        AFTER = 1,
        PLAIN = 2
    };
    unsigned mode = field(code, 23, 2), width = field(code, 30, 2);
    int32_t offset = signed_field(code, 15, 7) * (4 << (field(code, 26, 1) ? width : width >> 1));
    bool is_record = (code & 0xc4007c1f) == 0x8000781d, loads = field(code, 22, 1);
    return (struct effect){.moves = mode && mode != PLAIN ? offset : 0,
                           .record_at = mode == AFTER ? 0 : offset,
                           .stores = is_record && !loads,
                           .loads = is_record && loads};
}

static struct effect effect_of(uint32_t code)
{
    bool from_sp = field(code, 5, 5) == ARM_SP, to_sp = field(code, 0, 5) == ARM_SP;
    /* ldp and stp */
    if ((code & 0x3a000000) == 0x28000000 && from_sp)
        return effect_of_pair(code);
    /* ldr and str that change their base */
    if ((code & 0x3b200400) == 0x38000400 && from_sp)
        return (struct effect){.moves = signed_field(code, 12, 9)};
    /* add and sub of a number */
    if ((code & 0xbf800000) == 0x91000000 && to_sp) {
        int32_t number = (int32_t)(field(code, 10, 12) << 12 * field(code, 22, 1));
        return (struct effect){.moves = field(code, 30, 1) ? -number : number, .sets_sp = !from_sp};
    }
    /* and of a number, add and sub of a register, and ld1 and st1 that change their base */
    bool sets_sp =
        (to_sp && ((code & 0xff800000) == 0x92000000 || (code & 0xbfe00000) == 0x8b200000)) ||
        (from_sp && (code & 0xbe800000) == 0x0c800000);
    /* b and bl; br, blr and ret; and the traps */
    bool leaves = field(code, 26, 5) == 5 || code >> 25 == 0x6b || code >> 24 == 0xd4;
    return (struct effect){.sets_sp = sets_sp, .leaves = leaves};
}

/* For a frame of that size whose record is still, or again, in the registers. */
static struct frame_shape by_link(int32_t size)
{
    return (struct frame_shape){.size = size, .base = ARM_SP, .return_in = IN_REGISTER(ARM_LINK)};
}

static struct frame_shape in_prologue(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
    uint32_t code[PROLOGUE_MAX];
    size_t count = (pc - blob->code) / 4;
    int64_t size = 0;
    bool has_record = false;
    if (count > COUNT_OF(code) || !jvm_read(jvm, blob->code, code, 4 * count))
        return (struct frame_shape){0};
    for (size_t i = 0; i < count; i++) {
        struct effect effect = effect_of(code[i]);
        size = effect.sets_sp ? blob->frame_size : size - effect.moves;
        has_record |= effect.stores;
    }
    if (size < 0 || size > blob->frame_size)
        return (struct frame_shape){0};
    return has_record ? shape_by_size(&jvm_arm, (int32_t)size, 0) : by_link((int32_t)size);
}

/* Follows the code ahead. It may remove the frame, or pop what was pushed for a call. */
static struct frame_shape in_sized_code(const struct jvm *jvm, const struct blob *blob, uint64_t pc,
                                        bool exact)
{
    uint32_t code[AHEAD_MAX];
    int32_t moved = 0, pushed = 0;
    if (exact && (int64_t)(pc - blob->code) < blob->frame_complete)
        return in_prologue(jvm, blob, pc);
    size_t count = jvm_read(jvm, pc, code, sizeof code) ? COUNT_OF(code) : 0;
    for (size_t i = 0; i < count; i++) {
        struct effect effect = effect_of(code[i]);
        int32_t end = moved + effect.record_at + 16;
        if (effect.loads && end >= 16)
            return shape_by_size(&jvm_arm, end, 0);
        /* The way into a loop that is compiled while it runs has a prologue of its own. */
        if (exact && effect.stores && !effect.moves && effect.record_at + 16 == blob->frame_size)
            return by_link(end);
        if (exact && code[i] == RETURN)
            return by_link(moved);
        if (effect.sets_sp || effect.leaves)
            break;
        moved += effect.moves;
        pushed = moved > pushed ? moved : pushed;
    }
    return shape_by_size(&jvm_arm, blob->frame_size + pushed, 0);
}

static uint32_t instruction(const uint8_t *code, size_t size, size_t index)
{
    uint32_t word = 0;
    if (index < size / 4)
        memcpy(&word, code + 4 * index, sizeof word);
    return word;
}

/* After it has popped its record, the interpreter loads its caller's stack pointer from a register,
 * which may first be copied from another, and returns. */
static struct frame_shape in_tail(const uint8_t *code, size_t size, size_t pop, size_t at)
{
    struct frame_shape shape = at == pop ? shape_by_size(&jvm_arm, 16, 0) : by_link(0);
    uint8_t copy = 0, original = 0;
    bool sets_sp = false;
    for (size_t i = pop + 1; i < pop + TAIL_MAX; i++) {
        uint32_t next = instruction(code, size, i);
        struct effect effect = effect_of(next);
        if (effect.leaves)
            return next == RETURN && sets_sp && at <= i ? shape : (struct frame_shape){0};
        sets_sp |= effect.sets_sp;
        if (i >= at && (next & 0xffe0ffe0) == 0xaa0003e0) {
            copy = IN_REGISTER(field(next, 0, 5));
            original = IN_REGISTER(field(next, 16, 5));
        } else if (i >= at && effect.sets_sp) {
            uint8_t source = IN_REGISTER(field(next, 5, 5));
            shape.sp_in = source == copy ? original : source;
        }
    }
    return (struct frame_shape){0};
}

/* The register in which the interpreter is given its caller's stack pointer. */
static unsigned callers_sp_register(const struct jvm *jvm)
{
    return jvm->version >= 20 ? 19 : 13;
}

/* An entry that sets no frame pointer is for a method that needs no frame, such as Math.sqrt. */
static struct frame_shape in_entry(const struct jvm *jvm, const uint8_t *code, size_t size,
                                   size_t at)
{
    unsigned callers_sp = callers_sp_register(jvm);
    struct frame_shape shape = by_link(0);
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t next = instruction(code, size, i);
        if (next == SET_INTERPRETERS_FP) {
            shape = i < at ? shape_by_record(&jvm_arm, 0) : shape;
            shape.flags |= SHAPE_ENTERING;
        }
        if (next == (SAVE_CALLERS_SP | callers_sp << 10) && i < at)
            return (struct frame_shape){0};
    }
    shape.sp_in = IN_REGISTER(callers_sp);
    return shape;
}

static struct frame_shape in_codelet(const struct jvm *jvm, enum codelet_kind kind,
                                     const uint8_t *code, size_t size, size_t at)
{
    at /= 4;
    for (size_t pop = at; pop && at - pop < TAIL_MAX; pop--) {
        struct frame_shape shape = {0};
        if (instruction(code, size, pop) == POP_RECORD &&
            instruction(code, size, pop - 1) == SP_FROM_FP)
            shape = in_tail(code, size, pop, at);
        if (shape.base)
            return shape;
    }
    return kind == CODELET_ENTERS ? in_entry(jvm, code, size, at) : (struct frame_shape){0};
}

/* Whether the caller that the link register names has its frame `size` bytes up. */
static bool caller_is_above(struct jvm *jvm, const struct state *state, int32_t size, uint64_t time)
{
    uint32_t index = jvm_blob_at(jvm, state->value[ARM_LINK] & state->abi->code_mask, time);
    if (index == NO_ID || jvm->blobs.at[index].kind != BLOB_COMPILED)
        return index != NO_ID;
    struct frame_shape shape = shape_by_size(&jvm_arm, size + jvm->blobs.at[index].frame_size, 0);
    return jvm_shape_fits(jvm, state, shape, time);
}

/* A stub has no frame, or one with a record. Until it calls, the link register has its caller. */
static struct frame_shape in_stub(struct jvm *jvm, struct state *state, uint64_t time)
{
    uint64_t mask = state->abi->code_mask, link = state->value[ARM_LINK] & mask;
    uint64_t record = state->value[ARM_FP], saved = 0;
    bool has_link = state->exact && state_knows(state, ARM_LINK) &&
                    jvm_returns_to_java(jvm, link, time) &&
                    jvm_blob_at(jvm, link, time) != jvm_blob_at(jvm, state->value[SLOT_PC], time);
    if (state_knows(state, ARM_FP) && record - state->floor < STUB_FRAME_MAX &&
        state_peek(state, record + 8, &saved) &&
        (has_link ? (saved & mask) == link : jvm_returns_to_java(jvm, saved & mask, time)))
        return shape_by_record(&jvm_arm, SHAPE_ONCE);
    if (!has_link)
        return (struct frame_shape){0};
    int32_t size = state_peek(state, state->floor + 8, &saved) && (saved & mask) == link ? 16 : 0;
    if (caller_is_above(jvm, state, size, time))
        return by_link(size);
    /* An adapter from compiled code makes room for the interpreter's arguments. */
    uint64_t room = state->value[callers_sp_register(jvm)] - state->floor;
    return room < STUB_FRAME_MAX && caller_is_above(jvm, state, (int32_t)room, time)
               ? by_link((int32_t)room)
               : (struct frame_shape){0};
}

const struct jvm_cpu jvm_arm = {.machine = EM_AARCH64,
                                .sp = ARM_SP,
                                .fp = ARM_FP,
                                .return_slot = ARM_LINK,
                                .method_register = METHOD_REGISTER,
                                .bytecode_register = BYTECODE_REGISTER,
                                .frame_bytecode = -72,
                                .in_sized_code = in_sized_code,
                                .in_codelet = in_codelet,
                                .in_stub = in_stub};
