#!/usr/bin/env bats
# oprep --data names what a real program touched.
load ../common
load names

# faults SYMBOL [OPREP-ARGUMENT...]
faults() { SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL) | .samples[0]] | add // 0' --data "${@:2}"; }

@test "faults go to the variable, or to its section once it is stripped, and to the code" {
    need_sampling
    workload touches -fno-stack-clash-protection -fno-inline
    oprec -q --data -e page-faults:1:0:0:1 ./touches
    [[ $(faults variable) == 40 ]]
    [[ $(faults '[heap]') == 20 ]]
    [[ $(json '.rows[] | select(.symbol == "variable") | .function' --data -l) == touch* ]]
    strip touches
    between 40 "$(faults 'touches+[.bss]')" 42
    rm touches
    run -0 oprep -V --data
    contains "$output" 'touches+[unknown]'
    contains "$output" "have no names: that build was not found"
}

# file_has_one_fault: of the moved_memory workload, in the recording.
file_has_one_fault() {
    equal "$(json '[.rows[] | select(.symbol | endswith("input.bin")) | .samples[0]] | add' --data)" 1
    between 200 "$(faults '[unknown]')" 210
}

@test "memory that is moved to where a file was is not that file's, as munmap's tracepoint shows" {
    need_root
    need_tracepoint syscalls:sys_enter_munmap
    workload moved_memory -D_GNU_SOURCE
    oprec -q --data ./moved_memory w r 0
    file_has_one_fault
}

@test "nor is it for an ordinary user, after a write to a read-only file or after a while" {
    need_sampling
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    workload moved_memory -D_GNU_SOURCE
    for scene in 'r w 0' 'w r 1500'; do
        # shellcheck disable=SC2086 # three arguments
        unprivileged oprec -q --data ./moved_memory $scene
        file_has_one_fault
    done
}
