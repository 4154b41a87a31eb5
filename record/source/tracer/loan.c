/* Borrows a stopped thread to make system calls. It is sent to its process's gate, which is code
 * that makes a call, and at the entry of that call we put ours in its place. No code is written.
 *
 * If oprec is killed meanwhile, the thread must still come to no harm. So the gate's own call is
 * rt_sigreturn, and the stack has a signal frame with all that the thread had before. */
#include "record/source/tracer/tracer.h"

#include <sys/syscall.h>

enum {
    FRAME_ROOM = 8 << 10,
    FRAME_ALIGNMENT = 64,
    GET_RSEQ_CONFIGURATION = 0x420f,
};

struct loan {
    struct registers own;
    uint64_t own_mask;
    uint64_t scratch, sp;
    struct buffer covered; /* the bytes that lay where the frame is */
    chore_vec chores;
    size_t next;
    bool is_in_call, is_called_off;
};

static bool transfer_mask(int request, pid_t tid, uint64_t *mask)
{
    return syscall(SYS_ptrace, request, tid, sizeof *mask, mask) == 0;
}

/* The kernel aborts a restartable sequence that was interrupted, unless the thread is elsewhere by
 * the time that it looks. So we do that for it. */
static void abort_sequence(pid_t tid, struct registers *registers)
{
    struct {
        uint64_t area, rest[2];
    } configuration = {0};
    struct {
        uint64_t flags, start, size, abort;
    } sequence;
    uint64_t area[2]; /* the CPU, and the address of the sequence */
    syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, tid, sizeof configuration, &configuration);
    if (configuration.area && proc_read(tid, configuration.area, area, sizeof area) && area[1] &&
        proc_read(tid, area[1], &sequence, sizeof sequence) == sizeof sequence &&
        registers->pc - sequence.start < sequence.size)
        registers->pc = sequence.abort;
}

/* A running thread may be on a small stack, such as a coroutine's, with other data right below. */
static bool has_room(const struct tracee *tracee, uint64_t sp)
{
    const struct mapped_range *stack = &tracee->process->stack;
    return tracee->phase == PHASE_NEWBORN || (sp >= stack->start + FRAME_ROOM && sp < stack->end);
}

static void lay_frame(const struct tracee *tracee, struct loan *loan)
{
    AUTO(buffer_free) struct buffer frame = {0};
    pid_t tid = tracee->task.tid;
    /* The first time only tells its size. */
    host_cpu.signal_frame(tid, &loan->own, loan->own_mask, 0, &frame);
    uint64_t address = (loan->scratch - frame.len) & ~(uint64_t)(FRAME_ALIGNMENT - 1);
    frame.len = 0;
    host_cpu.signal_frame(tid, &loan->own, loan->own_mask, address, &frame);
    vec_extend(&loan->covered, frame.len);
    if (proc_read(tid, address, loan->covered.at, frame.len) == frame.len &&
        trace_write(tid, address, frame.at, frame.len))
        loan->sp = address;
}

void loan_begin(struct tracee *tracee, chore_vec chores)
{
    pid_t tid = tracee->task.tid;
    struct loan *loan = tracee->loan = must_calloc(1, sizeof *loan);
    loan->chores = chores;
    if (!registers_get(tid, &loan->own) || !transfer_mask(PTRACE_GETSIGMASK, tid, &loan->own_mask))
        return loan_free(tracee);
    if (tracee->phase != PHASE_NEWBORN)
        abort_sequence(tid, &loan->own);
    loan->sp = loan->scratch = (loan->own.sp - RED_ZONE - TIMERS_SCRATCH) & ~UINT64_C(15);
    if (tracee->process->gate_returns && has_room(tracee, loan->own.sp))
        lay_frame(tracee, loan);
    struct registers lent = loan->own;
    lent.pc = tracee->process->gate;
    lent.sp = loan->sp;
    host_cpu.set_in_call(tid, &lent, -1);
    transfer_mask(PTRACE_SETSIGMASK, tid, &(uint64_t){UINT64_MAX});
}

bool loan_step(struct tracer *tracer, struct tracee *tracee)
{
    struct loan *loan = tracee->loan;
    pid_t tid = tracee->task.tid;
    struct chore chore = loan->chores.at[loan->next];
    struct registers registers;
    if (!registers_get(tid, &registers))
        return false; /* it has been killed */
    loan->is_in_call = !loan->is_in_call;
    if (loan->is_in_call) {
        loan->is_called_off = !timers_may_call(tracer, tracee);
        struct system_call call = loan->is_called_off
                                      ? (struct system_call){.number = SYS_getpid}
                                      : timers_call(tracer, tracee, chore, loan->scratch);
        registers.pc = tracee->process->gate;
        /* Hardly any filter forbids the gate's own call. */
        if (!loan->is_called_off || loan->sp == loan->scratch)
            registers_replace_call(tid, registers, &call);
        return false;
    }
    if (!loan->is_called_off)
        timers_take_result(tracer, tracee, chore, loan->scratch, registers.result);
    if (!loan->is_called_off && ++loan->next < loan->chores.len)
        return false;
    transfer_mask(PTRACE_SETSIGMASK, tid, &loan->own_mask);
    registers_set(tid, &loan->own);
    if (loan->sp != loan->scratch) /* a forked child may be on a small stack too */
        trace_write(tid, loan->sp, loan->covered.at, loan->covered.len);
    loan_free(tracee);
    return true;
}

void loan_free(struct tracee *tracee)
{
    if (!tracee->loan)
        return;
    vec_free(&tracee->loan->chores);
    buffer_free(&tracee->loan->covered);
    free(tracee->loan);
    tracee->loan = NULL;
}
