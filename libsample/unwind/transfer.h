/* Where an x86, arm64 or ppc64le instruction passes control. */
#pragma once

#include "libsample/unwind/x86.h"

enum transfer_kind {
    TRANSFER_NEXT,
    TRANSFER_BRANCH, /* to the target, or to the next instruction */
    TRANSFER_JUMP,
    TRANSFER_CALL,
    TRANSFER_RETURN,
    TRANSFER_UNKNOWN, /* a computed jump, a trap, or bytes that we cannot decode */
};

struct transfer {
    enum transfer_kind kind;
    uint32_t size;
    int64_t distance; /* from the start of a branch, jump or direct call to its target */
};

struct transfer transfer_of_x86(struct x86_instruction instruction);
/* `machine` is ELF's number. */
struct transfer transfer_decode(uint32_t machine, const uint8_t *code, size_t size);
/* Whether the bytes before an address end in a call, so that it can be a return address. */
bool transfer_ends_in_call(uint32_t machine, const uint8_t code[8]);
