/* Loads a BPF program named "spin", attached to nothing, and has the kernel run it for 0.2 s of CPU
 * time. With an argument, only tells by its status whether it could. */
#include "burn.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    static const struct bpf_insn code[] = {
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, .imm = 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_0, .imm = 1},
        {BPF_JMP | BPF_JLT, BPF_REG_0, .off = -2, .imm = 1000},
        {BPF_JMP | BPF_EXIT},
    };
    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = 4, .prog_name = "spin"};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "GPL";
    static union bpf_attr run;
    static char packet[64];
    run.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof packet;
    run.test.repeat = 1000;
    do {
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0)
            return 1;
    } while (argc == 1 && cpu_seconds() < 0.2);
    return 0;
}
