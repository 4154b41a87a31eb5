/* V8's code keeps a frame pointer, but builds a frame only where it must. Whether interrupted code
 * has one shows in what it would do next: it calls only with a frame, and returns only without. */
#include "libsample/runtime/v8/v8.h"
#include "libsample/unwind/transfer.h"
#include "libsample/unwind/x86.h"

#include <elf.h>
#include <sys/param.h>

enum {
    STEPS_MAX = 512,
    BRANCHES_MAX = 32,
    PROLOGUE_MAX = 64, /* bytes */
};

/* What an instruction shows of the code that is about to run it. */
enum v8_sign {
    SIGN_NONE,
    SIGN_FRAME,
    SIGN_NO_FRAME,
};

struct v8_instruction {
    struct transfer transfer;
    enum v8_sign sign;
    int32_t popped; /* bytes */
    bool is_unreadable;
};

static void examine_x86(struct x86_instruction code, struct v8_instruction *next)
{
    switch (code.action) {
    case X86_PUSH_FP:
        next->sign = SIGN_NO_FRAME;
        break;
    case X86_FP_FROM_SP:
        next->sign = SIGN_NO_FRAME;
        next->popped = 8; /* it has pushed the frame pointer */
        break;
    case X86_SP_FROM_FP:
    case X86_LEAVE:
    case X86_POP_FP:
    case X86_CHANGE_FP:
        next->sign = SIGN_FRAME;
        break;
    case X86_POP:
    case X86_POP_SAVED:
    case X86_PUSH:
        next->popped = code.action == X86_PUSH ? -8 : 8;
        break;
    default:
        next->popped = code.action == X86_ADD_TO_SP ? code.operand : 0;
    }
}

static void examine_arm(uint32_t code, struct v8_instruction *next)
{
    if ((code & 0xffc003ff) == 0x910003fd) /* add fp, sp, #N */
        next->sign = SIGN_NO_FRAME;
    else if ((code & 0xfe407c1f) == 0xa840781d) /* ldp fp, lr */
        next->sign = SIGN_FRAME;
}

static struct v8_instruction decode(struct v8_heap *heap, uint64_t address)
{
    uint8_t bytes[X86_INSTRUCTION_MAX];
    if (!v8_read(heap, address, bytes, sizeof bytes))
        return (struct v8_instruction){.transfer.kind = TRANSFER_UNKNOWN, .is_unreadable = true};
    struct v8_instruction next = {transfer_decode(heap->layout.machine, bytes, sizeof bytes)};
    if (next.transfer.kind == TRANSFER_CALL || next.transfer.kind == TRANSFER_RETURN)
        next.sign = next.transfer.kind == TRANSFER_CALL ? SIGN_FRAME : SIGN_NO_FRAME;
    else if (heap->layout.machine == EM_X86_64)
        examine_x86(x86_decode(bytes, sizeof bytes, true), &next);
    else
        examine_arm(v8_half(heap, address), &next);
    return next;
}

bool v8_follows_call(struct v8_heap *heap, uint64_t address)
{
    uint8_t code[8];
    return v8_read(heap, address - sizeof code, code, sizeof code) &&
           transfer_ends_in_call(heap->layout.machine, code);
}

bool v8_is_left_by_replacement(struct v8_heap *heap, uint64_t link)
{
    return decode(heap, link - sizeof(uint32_t)).transfer.kind == TRANSFER_RETURN;
}

/* Baseline code has a built-in function build its frame, and so has some of WebAssembly's. */
static bool is_before_frame(struct v8_heap *heap, const struct v8_code *code, uint64_t pc)
{
    if ((code->kind != V8_BASELINE && code->kind != V8_WASM) || pc - code->start > PROLOGUE_MAX)
        return false;
    for (uint64_t at = code->start; at < pc;) {
        struct v8_instruction next = decode(heap, at);
        if (next.sign != SIGN_NONE || next.transfer.kind != TRANSFER_NEXT)
            return false;
        at += next.transfer.size;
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
        if (next.is_unreadable && !steps)
            return (struct v8_leaf){0};
        if (next.sign == SIGN_FRAME)
            return (struct v8_leaf){.is_known = true, .has_frame = true};
        if (next.sign == SIGN_NO_FRAME)
            return (struct v8_leaf){.is_known = true, .pushed = (uint16_t)MAX(way->popped, 0)};
        struct transfer to = next.transfer;
        if (to.kind == TRANSFER_BRANCH && to.distance > 0 && count < BRANCHES_MAX)
            ways[count++] = (struct v8_way){way->at + (uint64_t)to.distance, way->popped};
        way->at += to.kind == TRANSFER_JUMP ? (uint64_t)to.distance : to.size;
        /* A jump back may close a loop, whose exits are among the other ways. */
        bool gives_way = to.kind == TRANSFER_JUMP && to.distance <= 0 && first + 1 < count;
        if (gives_way && count < BRANCHES_MAX)
            ways[count++] = *way;
        first += gives_way || to.kind == TRANSFER_UNKNOWN;
    }
    /* A built-in function that ends in a computed jump is going on to the next bytecode or
     * function. Other code is in a switch. */
    return (struct v8_leaf){.is_known = true, .has_frame = code != NULL};
}
