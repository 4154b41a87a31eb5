#include "libsample/unwind/transfer.h"

#include "libsample/unwind/x86.h"

#include <elf.h>

static enum transfer_kind kind_on_x86(enum x86_action action)
{
    switch (action) {
    case X86_BRANCH:
        return TRANSFER_BRANCH;
    case X86_JUMP:
        return TRANSFER_JUMP;
    case X86_CALL:
    case X86_CALL_INDIRECT:
        return TRANSFER_CALL;
    case X86_RETURN:
        return TRANSFER_RETURN;
    case X86_STOP:
    case X86_JUMP_INDIRECT:
    case X86_JUMP_GLOBAL:
        return TRANSFER_UNKNOWN;
    default:
        return TRANSFER_NEXT;
    }
}

/* The distance is a signed count of instructions, in `bits` bits from the bit `low` up. */
static struct transfer arm_jump(enum transfer_kind kind, uint32_t code, unsigned low, unsigned bits)
{
    return (struct transfer){kind, 4,
                             4 * (int64_t)((int32_t)(code << (32 - low - bits)) >> (32 - bits))};
}

static struct transfer decode_arm(uint32_t code)
{
    if (code >> 26 == 0x05)
        return arm_jump(TRANSFER_JUMP, code, 0, 26);
    if (code >> 24 == 0x54 || (code & 0x7e000000) == 0x34000000) /* b.cond; cbz and cbnz */
        return arm_jump(TRANSFER_BRANCH, code, 5, 19);
    if ((code & 0x7e000000) == 0x36000000) /* tbz and tbnz */
        return arm_jump(TRANSFER_BRANCH, code, 5, 14);
    if (code >> 26 == 0x25 || (code & 0xfffffc1f) == 0xd63f0000)
        return (struct transfer){TRANSFER_CALL, 4};
    if (code >> 16 == 0xd65f)
        return (struct transfer){TRANSFER_RETURN, 4};
    bool is_unknown = code >> 16 == 0xd61f || code >> 24 == 0xd4; /* br; the traps */
    return (struct transfer){is_unknown ? TRANSFER_UNKNOWN : TRANSFER_NEXT, 4};
}

struct transfer transfer_decode(uint32_t machine, const uint8_t *code, size_t size)
{
    if (machine == EM_X86_64) {
        struct x86_instruction next = x86_decode(code, size, true);
        return (struct transfer){kind_on_x86(next.action), next.size,
                                 (int64_t)next.operand + next.size};
    }
    struct cursor in = cursor_over_le(code, size);
    uint32_t word = cursor_u32(&in);
    return in.failed ? (struct transfer){TRANSFER_UNKNOWN} : decode_arm(word);
}

bool transfer_ends_in_call(uint32_t machine, const uint8_t code[8])
{
    for (size_t size = 2; size < 8; size++) {
        struct transfer last = transfer_decode(machine, code + 8 - size, size);
        if (last.kind == TRANSFER_CALL && last.size == size)
            return true;
    }
    return false;
}
