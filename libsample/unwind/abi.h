/* What the unwinder knows about each ABI. Registers go by slot: the DWARF number, where small. */
#pragma once

#include "libsample/unwind/unwind.h"

enum {
    X86_FP = 6,
    X86_SP = 7,
    X86_PC = 16,
    ARM_FP = 29,
    ARM_LINK = 30,
    ARM_SP = 31,
    PPC_SP = 1,
    PPC_LINK = 32,

    SLOT_PC = 33,     /* no DWARF number maps to it */
    SLOT_RESUME = 34, /* the return column of signal frames, which restore the link register too */
    SLOTS = 35,
    NO_SLOT = 63, /* a register that we do not follow, so never a known one */
};

struct unwind_abi {
    uint32_t machine;
    uint8_t sp;
    uint8_t fp;               /* on ppc64le the stack pointer, which heads the back chain */
    uint8_t link;             /* NO_SLOT where calls push the return address */
    uint8_t return_in_record; /* bytes from a frame record to the return address in it */
    uint64_t code_mask;       /* the bits of a return address that are no signature */
    uint64_t perf_mask;
    const uint8_t *slot_of_perf; /* for each bit of perf_mask */
};

unsigned abi_slot(const struct unwind_abi *abi, uint64_t dwarf_number);

static inline uint64_t slot_bit(unsigned slot)
{
    return UINT64_C(1) << slot;
}
