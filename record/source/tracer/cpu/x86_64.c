#include "record/source/tracer/cpu/registers.h"

#if defined __x86_64__ && defined __LP64__

#include "libsample/proc/memory.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/reg.h>
#include <sys/user.h>
#include <ucontext.h>

enum {
    RESUME_FLAG = 1 << 16,
    REPEAT_PREFIX = 0xf2, /* and 0xf3 */
    FIRST_RESTART = 512,  /* the kernel's own errors, with which a call is made again */
    LAST_RESTART = 516,
};

static uint64_t pthread(const struct registers *registers)
{
    return registers->words[FS_BASE];
}

static int64_t last_call(pid_t tid, const struct registers *registers)
{
    (void)tid;
    return (int64_t)registers->words[ORIG_RAX];
}

/* The CPU sets the flag at a fault, and also when it interrupts a string instruction. */
static bool has_faulted(pid_t tid, const struct registers *registers)
{
    uint8_t first;
    return registers->words[EFLAGS] & RESUME_FLAG && proc_read(tid, registers->pc, &first, 1) &&
           (first & ~1) != REPEAT_PREFIX;
}

static bool set_in_call(pid_t tid, struct registers *registers, int64_t number)
{
    registers->words[ORIG_RAX] = (uint64_t)number;
    return registers_set(tid, registers);
}

static void for_unwinding(const struct registers *registers, uint64_t *words)
{
    static const uint8_t order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                    R8,  R9,  R10, R11, R12, R13, R14, R15};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        words[i] = registers->words[order[i]];
}

static void signal_frame(pid_t tid, const struct registers *registers, uint64_t mask,
                         uint64_t address, struct buffer *frame)
{
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP, EFLAGS};
    /* These flags are invalid, so the alternate stack stays as it is. */
    ucontext_t context = {.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    greg_t *saved = context.uc_mcontext.gregs;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        saved[i] = (greg_t)registers->words[order[i]];
    saved[REG_RIP] = (greg_t)registers->pc;
    saved[REG_CSGSFS] = (greg_t)(registers->words[CS] | registers->words[SS] << 48);
    if (last_call(tid, registers) >= 0 && registers->result <= -FIRST_RESTART &&
        registers->result >= -LAST_RESTART) {
        saved[REG_RAX] = last_call(tid, registers);
        saved[REG_RIP] -= (greg_t)host_cpu.call.size;
    }
    memcpy(&context.uc_sigmask, &mask, sizeof mask);

    struct user_fpregs_struct floats = {0};
    registers_transfer(PTRACE_GETREGSET, tid, NT_PRFPREG, &floats, sizeof floats);
    memset(floats.padding, 0, sizeof floats.padding);
    size_t floats_at = (offsetof(ucontext_t, uc_sigmask) + sizeof mask + 63) & ~(size_t)63;
    uint64_t floats_address = address + floats_at;
    memcpy(&context.uc_mcontext.fpregs, &floats_address, sizeof floats_address);
    buffer_add(frame, &context, floats_at);
    buffer_add(frame, &floats, sizeof floats);
}

const struct host_cpu host_cpu = {
    .words = sizeof(struct user_regs_struct) / sizeof(uint64_t),
    .pc = RIP,
    .sp = RSP,
    .result = RAX,
    .fp = RBP,
    .number = RAX,
    .arguments = {RDI, RSI, RDX, R10, R8, R9},
    .call = {"\x0f\x05", 2},                            /* syscall */
    .signal_return = {"\xc7\xc0\x0f\0\0\0\x0f\x05", 8}, /* mov $15, %eax; syscall */
    .pthread = pthread,
    .last_call = last_call,
    .has_faulted = has_faulted,
    .set_in_call = set_in_call,
    .for_unwinding = for_unwinding,
    .signal_frame = signal_frame,
};

#endif
