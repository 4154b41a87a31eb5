/* What the JVM's code has done to the stack on x86-64. */
#include "libsample/unwind/x86.h"

#include "libsample/runtime/hotspot/frames.h"

#include <elf.h>
#include <sys/param.h>

enum {
    RAX = 0,
    RBX = 3,
    R13 = 13, /* the caller's stack pointer as a method is entered, and then its bytecode */
    PROLOGUE_MAX = 256,
    TAIL_MAX = 64, /* bytes from a `leave` to the jump back */
    SEARCHED_WORDS = 64,
    FIXED_PUSHES = 9, /* after the frame pointer, to build an interpreter's frame */
    PUSH_RDX = 0x52,
    POP_RBP = 0x5d,
    LEAVE = 0xc9,
};

static struct frame_shape bare(int32_t size)
{
    return (struct frame_shape){.size = size, .base = X86_SP};
}

/* Whether the code before an address is `add rsp, N` and `pop rbp`. */
static bool follows_epilogue(const struct jvm *jvm, uint64_t pc)
{
    uint8_t code[8];
    return jvm_read(jvm, pc - sizeof code, code, sizeof code) && code[7] == POP_RBP &&
           (!memcmp(code, "\x48\x81\xc4", 3) || !memcmp(code + 3, "\x48\x83\xc4", 3));
}

/* The bytes on the stack, with the return address, if the code runs straight on to a return, or to
 * the jump that passes an exception on to its caller. */
static int32_t size_in_epilogue(const struct jvm *jvm, uint64_t pc)
{
    uint8_t code[48];
    int32_t size = 8;
    if (!jvm_read(jvm, pc, code, sizeof code))
        return 0;
    for (size_t at = 0, count = 0; count < 4; count++) {
        struct x86_instruction next = x86_decode(code + at, sizeof code - at, true);
        if (next.action == X86_RETURN ||
            (next.action == X86_JUMP && follows_epilogue(jvm, pc + at)))
            return size;
        if (next.action == X86_POP_FP)
            size += 8;
        else if (next.action != X86_OTHER && next.action != X86_BRANCH)
            break;
        at += next.size;
    }
    return 0;
}

/* Follows what the code has pushed and subtracted since its start. */
static struct frame_shape in_prologue(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
    uint8_t code[PROLOGUE_MAX];
    size_t length = pc - blob->code;
    int64_t size = 8;
    bool saves_fp = false;
    if (length > sizeof code || !jvm_read(jvm, blob->code, code, length))
        return (struct frame_shape){0};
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
    if (size < 8 || size > blob->frame_size)
        return (struct frame_shape){0};
    return saves_fp ? shape_by_size(&jvm_x86, (int32_t)size, 0) : bare((int32_t)size);
}

static struct frame_shape in_sized_code(const struct jvm *jvm, const struct blob *blob, uint64_t pc,
                                        bool exact)
{
    if (exact && (int64_t)(pc - blob->code) < blob->frame_complete)
        return in_prologue(jvm, blob, pc);
    int32_t size = (exact ? size_in_epilogue(jvm, pc) : 0) ?: blob->frame_size;
    return size > 8 ? shape_by_size(&jvm_x86, size, 0) : bare(size);
}

/* These stubs run straight on, or rejoin at the same depth. The one that C2's handlers jump to
 * starts by pushing its return address. */
static struct frame_shape in_throwing_stub(const struct jvm *jvm, const struct blob *blob,
                                           uint64_t pc)
{
    uint8_t code[PROLOGUE_MAX];
    size_t length = pc - blob->code;
    if (length >= sizeof code || !jvm_read(jvm, blob->code, code, length + 1))
        return (struct frame_shape){0};
    int64_t size = *code == PUSH_RDX ? 0 : 8;
    bool has_record = false;
    for (size_t at = 0; at < length;) {
        struct x86_instruction next = x86_decode(code + at, length - at, true);
        switch (next.action) {
        case X86_PUSH:
        case X86_PUSH_FP:
            size += 8;
            break;
        case X86_POP:
        case X86_POP_FP:
            size -= 8;
            break;
        case X86_ADD_TO_SP:
            size -= next.operand;
            break;
        case X86_FP_FROM_SP:
            has_record = true;
            break;
        case X86_CHANGE_SP:
            if (has_record)
                break;
            return (struct frame_shape){0};
        case X86_STOP:
        case X86_LEAVE:
        case X86_JUMP_INDIRECT:
            return (struct frame_shape){0};
        default:
            break;
        }
        at += next.size;
    }
    if (has_record)
        return shape_by_record(&jvm_x86, 0);
    return size >= 8 && size <= PROLOGUE_MAX ? bare((int32_t)size) : (struct frame_shape){0};
}

/* The DWARF number of the register that an instruction has in the low bits of one of its bytes. */
static uint8_t register_in(const uint8_t *code, size_t byte)
{
    static const uint8_t slots[] = {0, 2, 1, 3, X86_SP, X86_FP, 4, 5};
    unsigned number = code[byte] & 7U;
    return (*code & 0xf1) == 0x41 ? 8 + number : slots[number];
}

/* After a `leave`, the interpreter pops the return address, loads its caller's stack pointer from a
 * register, and jumps. Gives the shape `at` bytes into such code. */
static struct frame_shape in_tail(const uint8_t *code, size_t size, size_t at)
{
    uint8_t returns = 0, sp = 0;
    size_t popped = 0, loaded = 0;
    bool reached = false;
    for (size_t next = 0; next < size;) {
        struct x86_instruction step = x86_decode(code + next, size - next, true);
        const uint8_t *bytes = code + next;
        reached |= next == at;
        next += step.size;
        if ((step.action == X86_POP || step.action == X86_POP_SAVED) && !popped) {
            returns = register_in(bytes, step.size - 1);
            popped = next;
        } else if (step.action == X86_CHANGE_SP && step.size == 3 && bytes[1] == 0x8b &&
                   bytes[2] >= 0xc0 && popped) {
            sp = register_in(bytes, 2);
            loaded = next;
        } else if (step.action == X86_JUMP_INDIRECT && loaded && reached) {
            struct frame_shape shape = bare(at < popped ? 8 : 0);
            shape.return_in = at < popped ? 0 : IN_REGISTER(returns);
            shape.sp_in = at < loaded ? IN_REGISTER(sp) : 0;
            return shape;
        } else if (step.action != X86_OTHER && step.action != X86_BRANCH) {
            break;
        }
    }
    return (struct frame_shape){0};
}

static bool is_being_built(const uint8_t *code, size_t size)
{
    unsigned pushes = 0;
    for (size_t at = 0; at < size && pushes < FIXED_PUSHES;) {
        struct x86_instruction next = x86_decode(code + at, size - at, true);
        if (next.action == X86_STOP)
            return false;
        pushes += next.action == X86_PUSH;
        at += next.size;
    }
    return pushes < FIXED_PUSHES;
}

/* The interpreter pops the return address to make room for the locals, and pushes it again. An
 * entry that does not is for a method that needs no frame, such as Math.sqrt. */
static struct frame_shape in_entry(const uint8_t *code, size_t size, size_t at)
{
    /* pop rax; lea r14, [rsp + 8 * rcx - 8]. Then push rax; push rbp; mov rbp, rsp; push r13. */
    static const uint8_t pops[] = {0x58, 0x4c, 0x8d, 0x74, 0xcc, 0xf8};
    static const uint8_t pushes[] = {0x50, 0x55, 0x48, 0x8b, 0xec, 0x41, 0x55};
    const uint8_t *pop = memmem(code, size, pops, sizeof pops), *pc = code + at;
    const uint8_t *push = memmem(code, size, pushes, sizeof pushes);
    struct frame_shape shape = bare(8);
    if (pop && push && pc >= push + sizeof pushes)
        return is_being_built(push + 5, (size_t)(pc - push) - 5)
                   ? shape_by_record(&jvm_x86, SHAPE_SAVES_SP | SHAPE_ENTERING)
                   : (struct frame_shape){0};
    if (pop && push && pc > push + 1)
        shape = shape_by_size(&jvm_x86, 16, 0);
    if (pop && push && pc > pop && pc <= push)
        shape.return_in = IN_REGISTER(RAX);
    shape.flags |= push ? SHAPE_ENTERING : 0;
    shape.sp_in = IN_REGISTER(R13);
    return shape;
}

static struct frame_shape in_codelet(const struct jvm *jvm, enum codelet_kind kind,
                                     const uint8_t *code, size_t size, size_t at)
{
    (void)jvm;
    for (size_t tail = at; tail && at - tail < TAIL_MAX; tail--) {
        struct frame_shape shape = {0};
        if (code[tail - 1] == LEAVE)
            shape = in_tail(code + tail, MIN(size - tail, TAIL_MAX), at - tail);
        if (shape.base)
            return shape;
    }
    return kind == CODELET_ENTERS ? in_entry(code, size, at) : (struct frame_shape){0};
}

/* A stub has no frame, or one with a frame pointer. The first return address on the stack tells. */
static struct frame_shape in_stub(struct jvm *jvm, struct state *state, uint64_t time)
{
    uint64_t slot = state->floor, word;
    for (int i = 0; i < SEARCHED_WORDS && state_peek(state, slot, &word); i++, slot += 8) {
        if (!jvm_returns_to_java(jvm, word, time))
            continue;
        if (state_knows(state, X86_FP) && slot == state->value[X86_FP] + 8)
            return shape_by_record(&jvm_x86, SHAPE_ONCE);
        /* It has pushed at most a few registers, and the frame pointer is still its caller's. */
        if (state->exact && i < 8 &&
            (!state_knows(state, X86_FP) ||
             state->value[X86_FP] - state->floor >= slot - state->floor))
            return bare(8 * (i + 1));
        break;
    }
    return (struct frame_shape){0};
}

const struct jvm_cpu jvm_x86 = {.machine = EM_X86_64,
                                .sp = X86_SP,
                                .fp = X86_FP,
                                .return_slot = X86_PC,
                                .method_register = RBX,
                                .bytecode_register = R13,
                                .frame_bytecode = -64,
                                .in_sized_code = in_sized_code,
                                .in_codelet = in_codelet,
                                .in_throwing_stub = in_throwing_stub,
                                .in_stub = in_stub};
