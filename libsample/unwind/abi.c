#include "libsample/unwind/abi.h"

#include <elf.h>
#include <string.h>

/* In the order of each architecture's asm/perf_regs.h. */
static const uint8_t x86_slots[] = {
    0, 3, 2,  1,  4,  5,  X86_FP, X86_SP, SLOT_PC, /* ax bx cx dx si di bp sp ip */
    0, 0, 0,  0,  0,  0,  0,                       /* flags and segments: not in the mask */
    8, 9, 10, 11, 12, 13, 14,     15,
};

#define FIRST_32_SLOTS                                                                             \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  \
        26, 27, 28, 29, 30, 31

static const uint8_t arm_slots[] = {FIRST_32_SLOTS, SLOT_PC};
static const uint8_t ppc_slots[] = {FIRST_32_SLOTS, SLOT_PC, [36] = PPC_LINK};

static const struct unwind_abi abis[] = {
    {EM_386, 4, X86_SP, X86_FP, NO_SLOT, 4, UINT32_MAX, 0x1ff, x86_slots},
    {EM_X86_64, 8, X86_SP, X86_FP, NO_SLOT, 8, UINT64_MAX, 0xff01ff, x86_slots},
    /* Programs get addresses above 48 bits only by asking mmap for them. */
    {EM_AARCH64, 8, ARM_SP, ARM_FP, ARM_LINK, 8, 0xffffffffffff, 0x1ffffffff, arm_slots},
    {EM_PPC64, 8, PPC_SP, PPC_SP, PPC_LINK, 16, UINT64_MAX, 0x11ffffffff, ppc_slots},
};

const struct unwind_abi *unwind_abi(uint32_t machine, bool is_64bit)
{
    /* On a big-endian host, EM_PPC64 means an ABI that is not ours. */
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return NULL;
    if (machine == EM_X86_64 && !is_64bit)
        machine = EM_386;
    for (size_t i = 0; i < sizeof abis / sizeof *abis; i++) {
        if (abis[i].machine == machine && is_64bit == (abis[i].word == 8))
            return &abis[i];
    }
    return NULL;
}

uint32_t unwind_host_machine(void)
{
#if defined __x86_64__
    return EM_X86_64;
#elif defined __aarch64__
    return EM_AARCH64;
#elif defined __powerpc64__
    return EM_PPC64;
#elif defined __i386__
    return EM_386;
#elif defined __arm__
    return EM_ARM;
#elif defined __powerpc__
    return EM_PPC;
#elif defined __s390__
    return EM_S390;
#elif defined __riscv
    return EM_RISCV;
#else
    return EM_NONE;
#endif
}

uint64_t unwind_register_mask(const struct unwind_abi *abi)
{
    return abi->perf_mask;
}

void unwind_sample_at(const struct unwind_abi *abi, uint64_t sp, uint64_t pc, uint64_t registers[2],
                      struct unwind_sample *sample)
{
    /* On each architecture perf numbers the stack pointer as we do, and before the other. */
    registers[0] = sp;
    registers[1] = pc;
    sample->registers = registers;
    sample->mask = slot_bit(abi->sp) | slot_bit(abi_is_x86(abi) ? 8 : 32);
}

void unwind_sample_of_caller(const struct unwind_abi *abi, const uint64_t registers[3],
                             struct unwind_sample *sample)
{
    sample->registers = registers;
    sample->mask = slot_bit(abi->fp) | slot_bit(abi->sp) | slot_bit(abi_is_x86(abi) ? 8 : 32);
}

static uint64_t perf_register(const struct unwind_sample *sample, unsigned bit)
{
    size_t index = (size_t)__builtin_popcountll(sample->mask & (slot_bit(bit) - 1));
    uint64_t value;
    memcpy(&value, (const char *)sample->registers + index * sizeof value, sizeof value);
    return value;
}

bool unwind_call_arguments(const struct unwind_abi *abi, const struct unwind_sample *sample,
                           uint64_t arguments[6], uint64_t *sp, uint64_t *pc)
{
    static const uint8_t x86_bits[] = {5, 4, 3, 18, 16, 17}; /* di si dx r10 r8 r9 */
    if (abi->word != 8 || !sample->registers || sample->mask != abi->perf_mask)
        return false;
    unsigned first = abi->machine == EM_PPC64 ? 3 : 0;
    for (unsigned i = 0; i < sizeof x86_bits; i++)
        arguments[i] = perf_register(sample, abi_is_x86(abi) ? x86_bits[i] : first + i);
    *sp = perf_register(sample, abi->sp);
    *pc = perf_register(sample, abi_is_x86(abi) ? 8 : 32);
    return true;
}
