#include "record/source/tracer/cpu/registers.h"

#ifdef __AARCH64EL__

#include "libsample/proc/memory.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <ucontext.h>

enum {
    NUMBER = 8,
    FRAME_POINTER = 29,
    STACK_POINTER = 31,
    PROGRAM_COUNTER = 32,
    STATE = 33,
};

/* It lies below the thread register, at a distance that depends on the C library. */
static uint64_t pthread(const struct registers *registers)
{
    (void)registers;
    return 0;
}

/* The kernel has forgotten the call by now, so we look at the instruction before. */
static int64_t last_call(pid_t tid, const struct registers *registers)
{
    char before[4];
    bool is_call = proc_read(tid, registers->pc - sizeof before, before, sizeof before) &&
                   memcmp(before, host_cpu.call.bytes, sizeof before) == 0;
    return is_call ? (int64_t)registers->words[NUMBER] : -1;
}

/* A fault leaves no trace in the registers. */
static bool has_faulted(pid_t tid, const struct registers *registers)
{
    (void)tid, (void)registers;
    return false;
}

static bool set_in_call(pid_t tid, struct registers *registers, int64_t number)
{
    int narrow = (int)number;
    return registers_set(tid, registers) &&
           registers_transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &narrow, sizeof narrow);
}

static void for_unwinding(const struct registers *registers, uint64_t *words)
{
    memcpy(words, registers->words, STATE * sizeof *words);
}

static void signal_frame(pid_t tid, const struct registers *registers, uint64_t mask,
                         uint64_t address, struct buffer *frame)
{
    (void)address;
    /* These flags are invalid, so the alternate stack stays as it is. */
    ucontext_t context = {.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    memcpy(&context.uc_sigmask, &mask, sizeof mask);
    memcpy(context.uc_mcontext.regs, registers->words, sizeof context.uc_mcontext.regs);
    context.uc_mcontext.sp = registers->sp;
    context.uc_mcontext.pc = registers->pc;
    context.uc_mcontext.pstate = registers->words[STATE];

    struct user_fpsimd_struct floats = {0};
    registers_transfer(PTRACE_GETREGSET, tid, NT_PRFPREG, &floats, sizeof floats);
    struct fpsimd_context record = {.head = {.magic = FPSIMD_MAGIC, .size = sizeof record},
                                    .fpsr = floats.fpsr,
                                    .fpcr = floats.fpcr};
    memcpy(record.vregs, floats.vregs, sizeof record.vregs);
    memcpy(context.uc_mcontext.__reserved, &record, sizeof record);
    buffer_add(frame, &(siginfo_t){0}, sizeof(siginfo_t));
    buffer_add(frame, &context, sizeof context);
}

const struct host_cpu host_cpu = {
    .words = STATE + 1,
    .pc = PROGRAM_COUNTER,
    .sp = STACK_POINTER,
    .result = 0,
    .fp = FRAME_POINTER,
    .number = NUMBER,
    .arguments = {0, 1, 2, 3, 4, 5},
    .call = {"\x01\0\0\xd4", 4},                          /* svc #0 */
    .signal_return = {"\x68\x11\x80\xd2\x01\0\0\xd4", 8}, /* mov x8, #139; svc #0 */
    .loses_first_argument = true,
    .pthread = pthread,
    .last_call = last_call,
    .has_faulted = has_faulted,
    .set_in_call = set_in_call,
    .for_unwinding = for_unwinding,
    .signal_frame = signal_frame,
};

#endif
