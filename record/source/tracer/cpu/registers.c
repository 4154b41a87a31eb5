#include "record/source/tracer/cpu/registers.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#if !(defined __x86_64__ && defined __LP64__) && !defined __AARCH64EL__
const struct host_cpu host_cpu = {0};
#endif

bool trace_request(int request, pid_t tid, uint64_t data)
{
    return syscall(SYS_ptrace, request, tid, 0L, (long)data) == 0;
}

bool trace_write(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of the other process. */
    const struct iovec ours = {(void *)bytes, size}, theirs = {(void *)(uintptr_t)address, size};
    ssize_t written = process_vm_writev(tid, &ours, 1, &theirs, 1, 0);
    if (written >= 0 || errno != ENOSYS)
        return written == (ssize_t)size;
    /* gVisor lacks that call. */
    for (uint64_t at = 0, word; at < size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (syscall(SYS_ptrace, PTRACE_POKEDATA, tid, address + at, word) != 0)
            return false;
    }
    return true;
}

size_t registers_transfer(int request, pid_t tid, int set, void *bytes, size_t size)
{
    struct iovec room = {.iov_base = bytes, .iov_len = size};
    return syscall(SYS_ptrace, request, tid, (long)set, &room) == 0 ? room.iov_len : 0;
}

bool registers_get(pid_t tid, struct registers *registers)
{
    *registers = (struct registers){0};
    uint64_t *words = registers->words;
    size_t size = host_cpu.words * sizeof *words;
    if (registers_transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, words, size) != size)
        return false;
    registers->pc = words[host_cpu.pc];
    registers->sp = words[host_cpu.sp];
    registers->result = (int64_t)words[host_cpu.result];
    registers->fp = words[host_cpu.fp];
    registers->pthread = host_cpu.pthread(registers);
    return true;
}

bool registers_set(pid_t tid, struct registers *registers)
{
    uint64_t *words = registers->words;
    words[host_cpu.pc] = registers->pc;
    words[host_cpu.sp] = registers->sp;
    words[host_cpu.result] = (uint64_t)registers->result;
    return registers_transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, words,
                              host_cpu.words * sizeof *words);
}

struct system_call registers_call(const struct registers *registers, int64_t number)
{
    struct system_call call = {.number = number};
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = registers->words[host_cpu.arguments[i]];
    return call;
}

static void put_arguments(struct registers *registers, const struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        registers->words[host_cpu.arguments[i]] = call->arguments[i];
}

bool registers_replace_call(pid_t tid, struct registers registers, const struct system_call *call)
{
    put_arguments(&registers, call);
    registers.result = (int64_t)registers.words[host_cpu.result];
    return host_cpu.set_in_call(tid, &registers, call->number);
}

bool registers_repeat_call(pid_t tid, struct registers registers, const struct system_call *call)
{
    put_arguments(&registers, call);
    registers.words[host_cpu.number] = (uint64_t)call->number;
    registers.result = (int64_t)registers.words[host_cpu.result];
    registers.pc -= host_cpu.call.size;
    return host_cpu.set_in_call(tid, &registers, -1);
}
