/* What the unwinder knows about each ABI. */
#pragma once

#include "libsample/cfi/rule.h"
#include "libsample/unwind/unwind.h"

struct unwind_abi {
    uint32_t machine;
    uint8_t word; /* bytes in an address */
    uint8_t sp;
    uint8_t fp;               /* on ppc64le the stack pointer, which heads the back chain */
    uint8_t link;             /* NO_SLOT where calls push the return address */
    uint8_t return_in_record; /* bytes from a frame record to the return address in it */
    uint64_t code_mask;       /* the bits of a return address that are no signature */
    uint64_t perf_mask;
    const uint8_t *slot_of_perf; /* for each bit of perf_mask */
};

static inline uint64_t slot_bit(unsigned slot)
{
    return UINT64_C(1) << slot;
}

/* Whether there is a rule, and it has any of these flags. */
static inline bool rule_has(const struct unwind_rule *rule, unsigned flags)
{
    return rule && rule->flags & flags;
}

static inline bool abi_is_x86(const struct unwind_abi *abi)
{
    return abi->link == NO_SLOT;
}
