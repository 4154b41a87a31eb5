#include "libsample/unwind/transfer.h"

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

struct transfer transfer_of_x86(struct x86_instruction instruction)
{
    int64_t distance = (int64_t)instruction.operand + instruction.size;
    return (struct transfer){kind_on_x86(instruction.action), instruction.size,
                             instruction.action == X86_CALL_INDIRECT ? 0 : distance};
}

/* The distance is a signed count of instructions, in `bits` bits from the bit `low` up. */
static struct transfer relative(enum transfer_kind kind, uint32_t code, unsigned low, unsigned bits)
{
    return (struct transfer){kind, 4,
                             4 * (int64_t)((int32_t)(code << (32 - low - bits)) >> (32 - bits))};
}

static struct transfer decode_arm(uint32_t code)
{
    if (code >> 26 == 0x05)
        return relative(TRANSFER_JUMP, code, 0, 26);
    if (code >> 24 == 0x54 || (code & 0x7e000000) == 0x34000000) /* b.cond; cbz and cbnz */
        return relative(TRANSFER_BRANCH, code, 5, 19);
    if ((code & 0x7e000000) == 0x36000000) /* tbz and tbnz */
        return relative(TRANSFER_BRANCH, code, 5, 14);
    if (code >> 26 == 0x25)
        return relative(TRANSFER_CALL, code, 0, 26);
    if ((code & 0xfffffc1f) == 0xd63f0000)
        return (struct transfer){TRANSFER_CALL, 4};
    if (code >> 16 == 0xd65f)
        return (struct transfer){TRANSFER_RETURN, 4};
    bool is_unknown = code >> 16 == 0xd61f || code >> 24 == 0xd4; /* br; the traps */
    return (struct transfer){is_unknown ? TRANSFER_UNKNOWN : TRANSFER_NEXT, 4};
}

static struct transfer decode_ppc(uint32_t code)
{
    bool links = code & 1;
    if (code >> 26 == 18)
        return relative(links ? TRANSFER_CALL : TRANSFER_JUMP, code, 2, 24);
    if (code >> 26 == 16)
        return relative(TRANSFER_BRANCH, code, 2, 14);
    if (code == 0x4e800020)
        return (struct transfer){TRANSFER_RETURN, 4};
    if (code >> 1 == 0x4e800420 >> 1) /* bctr and bctrl */
        return (struct transfer){links ? TRANSFER_CALL : TRANSFER_UNKNOWN, 4};
    return (struct transfer){code ? TRANSFER_NEXT : TRANSFER_UNKNOWN, 4};
}

struct transfer transfer_decode(uint32_t machine, const uint8_t *code, size_t size)
{
    if (machine == EM_X86_64)
        return transfer_of_x86(x86_decode(code, size, true));
    struct cursor in = cursor_over_le(code, size);
    uint32_t word = cursor_u32(&in);
    return in.failed             ? (struct transfer){TRANSFER_UNKNOWN}
           : machine == EM_PPC64 ? decode_ppc(word)
                                 : decode_arm(word);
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
