/* V8's code keeps a frame pointer, but builds a frame only where it must. Whether interrupted code
 * has one shows in what it would do next: it calls only with a frame, and returns only without. */
#include "libsample/runtime/v8/v8.h"
#include "libsample/unwind/x86.h"

#include <elf.h>
#include <sys/param.h>

enum {
    STEPS_MAX = 512,
    BRANCHES_MAX = 32,
    PROLOGUE_MAX = 64, /* bytes */
};

enum v8_sign {
    SIGN_NONE,
    SIGN_FRAME,
    SIGN_NO_FRAME,
    SIGN_CALL,
    SIGN_BRANCH,
    SIGN_JUMP,
    SIGN_DEAD_END,
    SIGN_UNREADABLE,
};

struct v8_instruction {
    enum v8_sign sign;
    uint32_t size;
    int64_t distance; /* of a jump's target, from the instruction's start */
    int32_t popped;   /* bytes */
};

static struct v8_instruction decode_x86(const uint8_t *bytes, size_t size)
{
    struct x86_instruction code = x86_decode(bytes, size, true);
    struct v8_instruction next = {.size = code.size, .distance = (int64_t)code.operand + code.size};
    switch (code.action) {
    case X86_PUSH_FP:
    case X86_RETURN:
        next.sign = SIGN_NO_FRAME;
        break;
    case X86_FP_FROM_SP:
        next.sign = SIGN_NO_FRAME;
        next.popped = 8; /* it has pushed the frame pointer */
        break;
    case X86_SP_FROM_FP:
    case X86_LEAVE:
    case X86_POP_FP:
    case X86_CHANGE_FP:
        next.sign = SIGN_FRAME;
        break;
    case X86_CALL:
    case X86_CALL_INDIRECT:
        next.sign = SIGN_CALL;
        break;
    case X86_BRANCH:
    case X86_JUMP:
        next.sign = code.action == X86_JUMP ? SIGN_JUMP : SIGN_BRANCH;
        break;
    case X86_STOP:
    case X86_JUMP_INDIRECT:
    case X86_JUMP_GLOBAL:
        next.sign = SIGN_DEAD_END;
        break;
    case X86_POP:
    case X86_POP_SAVED:
    case X86_PUSH:
        next.popped = code.action == X86_PUSH ? -8 : 8;
        break;
    default:
        next.popped = code.action == X86_ADD_TO_SP ? code.operand : 0;
    }
    return next;
}

/* The signed field of `bits` bits from the bit `low` up, as a distance in bytes. */
static int64_t arm_distance(uint32_t code, unsigned low, unsigned bits)
{
    return 4 * (int64_t)((int32_t)(code << (32 - low - bits)) >> (32 - bits));
}

static struct v8_instruction decode_arm(uint32_t code)
{
    struct v8_instruction next = {.size = 4};
    if ((code & 0xffc003ff) == 0x910003fd || (code & 0xfffff3e0) == 0xd65f03c0 ||
        (code & 0xfffffbff) == 0xd65f0bff) {
        next.sign = SIGN_NO_FRAME; /* add fp, sp, #N; ret */
    } else if ((code & 0xfe407c1f) == 0xa840781d) {
        next.sign = SIGN_FRAME; /* ldp fp, lr */
    } else if (code >> 26 == 0x25 || (code & 0xfffffc1f) == 0xd63f0000) {
        next.sign = SIGN_CALL;
    } else if (code >> 26 == 0x05) {
        next = (struct v8_instruction){SIGN_JUMP, 4, arm_distance(code, 0, 26)};
    } else if (code >> 24 == 0x54 || (code & 0x7e000000) == 0x34000000) {
        next = (struct v8_instruction){SIGN_BRANCH, 4, arm_distance(code, 5, 19)};
    } else if ((code & 0x7e000000) == 0x36000000) {
        next = (struct v8_instruction){SIGN_BRANCH, 4, arm_distance(code, 5, 14)};
    } else if ((code & 0xfffffc1f) == 0xd61f0000 || code >> 24 == 0xd4) {
        next.sign = SIGN_DEAD_END; /* br; brk */
    }
    return next;
}

static struct v8_instruction decode(struct v8_heap *heap, uint64_t address)
{
    uint8_t bytes[X86_INSTRUCTION_MAX];
    if (!v8_read(heap, address, bytes, sizeof bytes))
        return (struct v8_instruction){SIGN_UNREADABLE};
    return heap->layout.machine == EM_X86_64 ? decode_x86(bytes, sizeof bytes)
                                             : decode_arm(v8_half(heap, address));
}

bool v8_follows_call(struct v8_heap *heap, uint64_t address)
{
    for (uint32_t size = 2; size <= 7; size++) {
        struct v8_instruction call = decode(heap, address - size);
        if (call.sign == SIGN_CALL && call.size == size)
            return true;
    }
    return false;
}

/* Baseline code has a built-in function build its frame, and so has some of WebAssembly's. */
static bool is_before_frame(struct v8_heap *heap, const struct v8_code *code, uint64_t pc)
{
    if ((code->kind != V8_BASELINE && code->kind != V8_WASM) || pc - code->start > PROLOGUE_MAX)
        return false;
    for (uint64_t at = code->start; at < pc;) {
        struct v8_instruction next = decode(heap, at);
        if (next.sign != SIGN_NONE)
            return false;
        at += next.size;
    }
    return true;
}

struct v8_way {
    uint64_t at;
    int32_t popped;
};

struct v8_leaf v8_examine_leaf(struct v8_heap *heap, const struct v8_code *code, uint64_t pc)
{
    if (code && is_before_frame(heap, code, pc))
        return (struct v8_leaf){.is_known = true};
    struct v8_way ways[BRANCHES_MAX] = {{pc}};
    for (size_t steps = 0, first = 0, count = 1; first < count && steps < STEPS_MAX; steps++) {
        struct v8_way *way = &ways[first];
        struct v8_instruction next = decode(heap, way->at);
        way->popped = (int32_t)((uint32_t)way->popped + (uint32_t)next.popped);
        if (next.sign == SIGN_UNREADABLE && !steps)
            return (struct v8_leaf){0};
        if (next.sign == SIGN_FRAME || next.sign == SIGN_CALL)
            return (struct v8_leaf){.is_known = true, .has_frame = true};
        if (next.sign == SIGN_NO_FRAME)
            return (struct v8_leaf){.is_known = true, .pushed = (uint16_t)MAX(way->popped, 0)};
        if (next.sign == SIGN_BRANCH && next.distance > 0 && count < BRANCHES_MAX)
            ways[count++] = (struct v8_way){way->at + (uint64_t)next.distance, way->popped};
        way->at += next.sign == SIGN_JUMP ? (uint64_t)next.distance : next.size;
        /* A jump back may close a loop, whose exits are among the other ways. */
        bool gives_way = next.sign == SIGN_JUMP && next.distance <= 0 && first + 1 < count;
        if (gives_way && count < BRANCHES_MAX)
            ways[count++] = *way;
        first += gives_way || next.sign == SIGN_DEAD_END || next.sign == SIGN_UNREADABLE;
    }
    /* A built-in function that ends in a computed jump is going on to the next bytecode or
     * function. Other code is in a switch. */
    return (struct v8_leaf){.is_known = true, .has_frame = code != NULL};
}
