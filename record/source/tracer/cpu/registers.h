/* A held thread's registers, and what they mean on this machine. */
#pragma once

#include "libsample/base/buffer.h"

#include <sys/types.h>

enum {
    REGISTER_WORDS = 34,
    RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
};

/* The named ones are copies. Of those, registers_set writes the first three back. */
struct registers {
    uint64_t pc, sp;
    int64_t result; /* of a system call */
    uint64_t fp, pthread;
    uint64_t words[REGISTER_WORDS]; /* as ptrace has them */
};

struct system_call {
    int64_t number;
    uint64_t arguments[6];
};

/* Machine code, which is to be looked for in a program. */
struct code_pattern {
    const char *bytes;
    size_t size;
};

struct host_cpu {
    size_t words;                            /* how many ptrace has for a 64-bit thread */
    size_t pc, sp, result, fp, number;       /* their places among the words */
    size_t arguments[6];                     /* a system call's */
    struct code_pattern call, signal_return; /* the second calls rt_sigreturn */
    bool loses_first_argument;               /* the result takes its place */

    /* The thread's pthread_t, or 0 if no register holds it. */
    uint64_t (*pthread)(const struct registers *registers);
    /* At a signal's stop: the number of the call that the thread is coming back from, or -1. */
    int64_t (*last_call)(pid_t tid, const struct registers *registers);
    /* At a signal's stop: whether it is coming back from a fault. */
    bool (*has_faulted)(pid_t tid, const struct registers *registers);
    /* Sets the registers, and the call that the kernel takes the thread to be in; -1 for none. */
    bool (*set_in_call)(pid_t tid, struct registers *registers, int64_t number);
    /* Copies the registers of unwind_register_mask, in its order. */
    void (*for_unwinding)(const struct registers *registers, uint64_t *words);
    /* Makes the bytes from which rt_sigreturn would restore the thread, if the stack pointer
     * pointed to them at `address`, which is a multiple of 64. */
    void (*signal_frame)(pid_t tid, const struct registers *registers, uint64_t mask,
                         uint64_t address, struct buffer *frame);
};

/* Its `words` is 0 on a machine where we cannot trace. */
extern const struct host_cpu host_cpu;

/* ptrace, for a request whose data is a number. */
bool trace_request(int request, pid_t tid, uint64_t data);
/* Writes whole words to the memory of a held thread. */
bool trace_write(pid_t tid, uint64_t address, const void *bytes, size_t size);
/* Reads or writes one of the kernel's sets of registers. Returns how many bytes it has, or 0. */
size_t registers_transfer(int request, pid_t tid, int set, void *bytes, size_t size);
/* Fails for a 32-bit thread. */
bool registers_get(pid_t tid, struct registers *registers);
bool registers_set(pid_t tid, struct registers *registers);
struct system_call registers_call(const struct registers *registers, int64_t number);
/* At the entry of a system call: has the thread make this one instead. */
bool registers_replace_call(pid_t tid, struct registers registers, const struct system_call *call);
/* On the way back from a system call: has the thread go back, and make this one. */
bool registers_repeat_call(pid_t tid, struct registers registers, const struct system_call *call);
