/* Decodes as much of an x86 instruction as an unwinder needs: its size, where control goes, and
 * what it does to the stack and frame pointers. */
#pragma once

#include "libsample/base/cursor.h"

enum x86_action {
    X86_STOP, /* it traps, or we do not know it */
    X86_OTHER,
    X86_PUSH,
    X86_PUSH_FP,
    X86_POP,
    X86_POP_SAVED, /* into a register that functions must preserve */
    X86_POP_FP,
    X86_ADD_TO_SP,  /* sp += operand */
    X86_SP_FROM_FP, /* sp = fp + operand */
    X86_FP_FROM_SP, /* fp = sp + operand */
    X86_LOAD_FP,    /* from sp + operand */
    X86_STORE_FP,   /* at sp + operand */
    X86_CHANGE_SP,  /* in any other way */
    X86_CHANGE_FP,
    X86_LEAVE,
    X86_RETURN,
    X86_CALL, /* the operands of these three count from the instruction's end */
    X86_JUMP,
    X86_BRANCH,
    X86_CALL_INDIRECT,
    X86_JUMP_INDIRECT,
    X86_JUMP_GLOBAL, /* through a global variable or the GOT, and so to another function */
};

struct x86_instruction {
    enum x86_action action;
    unsigned size;
    int32_t operand;
};

enum {
    X86_INSTRUCTION_MAX = 15
};

struct x86_instruction x86_decode(const uint8_t *code, size_t size, bool is_64bit);
/* Whether it is one of the common moves to memory, which read none. */
bool x86_is_store(const uint8_t *code, size_t size, bool is_64bit);
