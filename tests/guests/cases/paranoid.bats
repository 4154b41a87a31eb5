#!/usr/bin/env bats
# A user without privileges, at each level of kernel.perf_event_paranoid.
load ../guest

setup_file() {
    machine arm64
    guest_workload split
    boot <<'EOF'
for level in 0 1 2 3; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    try task$level as_user oprec -o task$level.data split 0.1
    try named$level as_user oprec -o named$level.data -e cycles split 0.02
    try wide$level as_user oprec -o wide$level.data --system-wide split 0.1
    try exact$level as_user oprec -o /tmp/exact.data --no-fallback true
    try count$level as_user oprec --count --format=json -e cycles split 0.02
done
EOF
}

# refused NAME LEVEL NEEDED CAPABILITY
refused() {
    [[ $(<"$1.status") == 125 && ! -e $1.data ]]
    contains "$(<"$1.err")" "kernel.perf_event_paranoid is $2"
    contains "$(<"$1.err")" "sysctl kernel.perf_event_paranoid=$3"
    contains "$(<"$1.err")" "$4"
}

@test "paranoid 0: cycles in both modes, also system-wide" {
    for name in task0 wide0; do
        sampled_exactly $name cycles
        split_holds $name.data
    done
}

@test "paranoid 1: cycles in both modes; system-wide is refused" {
    sampled_exactly task1 cycles
    split_holds task1.data
    succeeded exact1
    between 1e7 "$(counted count1 cycles)" 1e8
    refused wide1 1 0 CAP_PERFMON
}

@test "paranoid 2: cycles:u, with the reason if cycles were asked for" {
    succeeded task2
    [[ $(json '.events[0].name' task2.data) == cycles:u ]]
    split_holds task2.data
    contains "$(<task2.err)" "user mode only"
    lacks "$(<task2.err)" warning
    contains "$(<named2.err)" "kernel.perf_event_paranoid is 2"
    contains "$(json '.warnings[], .more_warnings[]?' named2.data)" "kernel.perf_event_paranoid is 2"
    between 1e7 "$(counted count2 cycles:u)" 1e8
    refused exact2 2 1 CAP_PERFMON
    refused wide2 2 0 CAP_PERFMON
}

@test "paranoid 3: what timers cannot do is refused, naming the capability that Debian's kernel wants" {
    succeeded task3
    refused exact3 3 2 CAP_SYS_ADMIN
    [[ $(<count3.status) == 125 ]]
    contains "$(<count3.err)" "event 'cycles' needs perf events, but kernel.perf_event_paranoid is 3"
    refused wide3 3 0 CAP_SYS_ADMIN
}
