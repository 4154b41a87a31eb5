#!/usr/bin/env bats
# The names of kernel code.
load ../common
load folded
load names

need_kernel_names() {
    need_sampling kernel
    ! grep -m1 -w _stext /proc/kallsyms | grep -q '^0* ' || skip "needs the addresses in /proc/kallsyms"
}

BUSY_KERNEL=(dd if=/dev/urandom of=/dev/null bs=64k count=600 status=none)

# Every sampled kernel address has a name that /proc/kallsyms gives to the last code before it.
agrees_with_kallsyms() {
    json '.rows[] | select(.image == "[kernel]") | "\(.address | ltrimstr("0x")) ~ \(.symbol)"' --details >sampled
    between 20 "$(wc -l <sampled)" 100000
    grep -i '^[0-9a-f]* [tw] ' /proc/kallsyms | LC_ALL=C sort - sampled | awk '
        $2 != "~" { names = ($1 "" == start ? names : " ") $3 " "; start = $1 ""; next }
        !index(names, " " $3 " ") { print $0, "is in", names; wrong = 1 }
        END { exit wrong }'
}

@test "kernel names are stored, and agree with /proc/kallsyms" {
    need_kernel_names
    oprec -q -e cpu-clock "${BUSY_KERNEL[@]}"
    agrees_with_kallsyms
}

# with_capabilities LIST COMMAND...
with_capabilities() { unprivileged "--inh-caps=$1" "--ambient-caps=$1" "${@:2}"; }

@test "kernel names are the same without the right to use BPF" {
    need_root
    need_kernel_names
    (($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "needs perf_event_paranoid below 3"
    with_capabilities +perfmon,+syslog oprec -q -e cpu-clock "${BUSY_KERNEL[@]}"
    agrees_with_kallsyms
}

@test "hidden kernel addresses are explained" {
    need_root
    need_kernel_names
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    with_capabilities +perfmon oprec -q -e cpu-clock "${BUSY_KERNEL[@]}"
    between 50 "$(share '[kernel]+[unknown]')" 100
    contains "$(warnings)" "/proc/kallsyms hid its addresses (kernel.kptr_restrict was $(</proc/sys/kernel/kptr_restrict)"
}

@test "a BPF program is named, though it is gone by the end" {
    need_kernel_names
    workload bpf_spin
    ./bpf_spin probe && grep -q 1 /proc/sys/net/core/bpf_jit_kallsyms || skip "needs compiled BPF programs"
    oprec -q -e cpu-clock ./bpf_spin
    between 40 "$(share_like '^bpf_prog_[0-9a-f]{16}_spin$')" 100
    [[ $(json '.rows[0].image') == '[bpf]' ]]
}

# The loader takes page faults as it clears the start of a program's .bss and fills in its stack.
@test "a program that the kernel is loading has a whole stack, with no frame of its own" {
    need_kernel_names
    for link in -static -pie; do
        workload loader -DLOADED $link
        mv loader loaded
        workload loader $link
        for unwind in cfi fp; do
            oprec -q -g --unwind=$unwind -e page-faults:1 ./loader
            oprep --format=folded >folded
            whenever '^loaded;.*;load_elf_binary;' '^loaded;[^[]'
            never ';decoy;'
        done
    done
}

@test "nor has it one where the kernel's names are hidden" {
    need_root
    need_sampling kernel
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    workload loader -DLOADED -static
    mv loader loaded
    workload loader -static
    for unwind in cfi fp; do
        with_capabilities +perfmon oprec -q -g --unwind=$unwind -e page-faults:1 ./loader
        oprep --format=folded >folded
        grep '^loaded;\[truncated\];\[kernel\]' folded
        never ';decoy;'
    done
}

# make_vmlinux BUILD-ID SIZE: two functions of that size, linked far from where any kernel runs.
make_vmlinux() {
    printf '%s\n' '.section .text, "ax", @nobits' '.globl _text' _text: \
        '.type first, @function' "first: .skip $2" ".size first, $2" \
        '.type second, @function' "second: .skip $2" ".size second, $2" >vmlinux.s
    gcc -nostdlib -static -Wa,--no-warn "-Wl,--build-id=0x$1,-e,_text,-Ttext=0x40000000" -o vmlinux vmlinux.s
}

OTHER_ID=00112233445566778899aabbccddeeff00112233

@test "another machine's kernel never gets this one's names, and --vmlinux undoes KASLR" {
    workload perf_sweep
    ./perf_sweep '[kernel.kallsyms]_text' $OTHER_ID 0 $((0x3000)) 64 >sweep.data
    [[ $(symbols sweep.data) == '[kernel]+[unknown]' ]]
    contains "$(warnings sweep.data)" "Give --vmlinux that kernel's file, with build ID $OTHER_ID"

    make_vmlinux $OTHER_ID 0x2000
    [[ $(json '[.rows[] | .symbol, .samples[0]] | join(" ")' -l --vmlinux=vmlinux sweep.data) == "first 128 second 64" ]]
    make_vmlinux "ff${OTHER_ID:2}" 0x2000
    [[ $(symbols --vmlinux=vmlinux sweep.data) == '[kernel]+[unknown]' ]]
    contains "$(warnings --vmlinux=vmlinux sweep.data)" "another build"
}

@test "oprec --vmlinux names the running kernel from that file, and refuses another's" {
    need_kernel_names
    id=$(od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' | sed -n 's/.*1400000003000000474e5500\(.\{40\}\).*/\1/p')
    [[ $id ]] || skip "needs a little-endian kernel with a build ID"
    make_vmlinux "$id" 0x8000000
    oprec -q -e cpu-clock --vmlinux=vmlinux "${BUSY_KERNEL[@]}"
    make_vmlinux $OTHER_ID 64
    between 50 "$(share first)" 100
    run -125 oprec --vmlinux=vmlinux touch ran
    contains "$output" "another build"
    [[ ! -e ran ]]
}
