#!/usr/bin/env bats
# A Cortex-A57's own counters.
load ../guest

setup_file() {
    machine arm64
    guest_workload split
    AS=../empty/split guest_workload split -static
    boot <<'EOF'
record native --events=CPU_CYCLES:100000 --system-wide split 0.15
record default split 0.2
record two -e CPU_CYCLES:200000,INST_RETIRED:200000 split 0.1
record stacks --events=armv8_pmuv3/cpu_cycles,period=200000/ --system-wide --callgraph split 0.1
record switches --events=sched:sched_switch sh -c 'for i in 1 2 3 4 5; do usleep 1000; done'
try count oprec --count --format=json -e '{CPU_CYCLES,INST_RETIRED},task-clock' split 0.05
twelve=$(yes cycles | head -n 12 | tr '\n' ,)
try shared oprec --count --format=json -c -e "$twelve,task-clock" split 0.2
try crowded oprec --count -e "{$twelve}" touch ran
try weak oprec --count --format=json -e "{$twelve}:W" split 0.1
six=$(yes INST_RETIRED | head -n 6 | tr '\n' ,)
try six oprec --count -e "{${six}}" true
try seven oprec --count -e "{${six}INST_RETIRED}" true
try turns oprec -o /tmp/turns.data -e "$(echo "$twelve" | sed s/cycles/cycles:2000000/g)" split 0.2
try idle oprec -o /tmp/idle.data -s -e cycles/period=1000000/I sh -c 'split 0.1; usleep 100000'
try lacking oprec -e L1-icache-loads touch ran
try calls oprec --count --format=json -e 'syscalls:sys_enter_read*' dd if=/dev/zero of=/dev/null count=1000
try list oprec --list-events --format=json sched:sched_switch
try static chroot /empty /oprec -g --events=cycles:200000 /split 0.08
try static-report chroot /empty /oprep --symbols --format=json
cp static-report.out static.json
cp /empty/oprec.data static.data
EOF
}

@test "Arm64: CPU_CYCLES:100000, system-wide, gives 75:25 with no fallback" {
    sampled_exactly native CPU_CYCLES
    split_holds native.data
}

@test "Arm64: the default event is cycles, at an adapting period" {
    sampled_exactly default cycles
    split_holds default.data
}

@test "Arm64: two events that fit the counters raise no warning of turns" {
    sampled_exactly two CPU_CYCLES
    lacks "$(<two.err)" "take turns"
}

@test "Arm64: six events make a group on six counters, and seven do not" {
    succeeded six
    contains "$(<seven.err)" "7 events do not open together"
}

@test "Arm64: sampled events that take turns say for how long they had a counter" {
    succeeded turns
    contains "$(<turns.err)" "cycles#12 had a counter for only about"
    [[ $(<turns.err) =~ covering\ ([0-9]+)% ]]
    between 40 "${BASH_REMATCH[1]}" 75
}

@test "Arm64: cycles:I stays cycles, says that idle is included, and idle time leaves coverage whole" {
    succeeded idle
    contains "$(<idle.err)" "idle CPUs are measured too"
    lacks "$(<idle.err)" "in place of"
    lacks "$(<idle.err)" "samples cover only"
}

@test "Arm64: system-wide stacks on a sysfs event reach main" {
    sampled_exactly stacks armv8_pmuv3/cpu_cycles/
    split_holds stacks.data
    stacks_reach_main stacks.data
}

@test "Arm64: a counted group sees the whole workload" {
    succeeded count
    # The emulator runs one instruction a cycle and a nanosecond.
    between 0.97 "$(counted count CPU_CYCLES ratio)" 1.03
    between 0.97 "$(counted count INST_RETIRED ratio)" 1.03
}

@test "Arm64: twelve events that share the counters are each scaled to the whole" {
    succeeded shared
    for row in {0..11}; do
        between 0.2 "$(jq ".events[$row] | .running_ns / .enabled_ns" shared.err)" 0.9
        between 0.97 "$(jq ".events[$row].count / .events[12].count" shared.err)" 1.03
    done
}

@test "Arm64: a group too large, and an event the CPU lacks, are refused before the command" {
    [[ $(<crowded.status) == 125 && $(<lacking.status) == 125 && ! -e ran ]]
    contains "$(<crowded.err)" "split the group"
    contains "$(<lacking.err)" "'L1-icache-loads': this CPU lacks the event"
}

@test "Arm64: a weak group that is too large is taken apart, aloud" {
    succeeded weak
    jq -e '[.events[].count > 5e7] | length == 12 and unique == [true]' weak.err
    contains "$(jq -r '.warnings[]' weak.err)" "measured apart"
}

@test "Arm64: tracepoints are sampled at every hit, counted and listed" {
    sampled_exactly switches sched:sched_switch
    between 10 "$(json '.events[0].samples' switches.data)" 60
    between 1000 "$(jq '.events[] | select(.name == "syscalls:sys_enter_read").count' < <(tail -n 1 calls.err))" 1010
    jq -e '.events[0].opens' list.out
}

@test "Arm64: the host gives the same reports" {
    for name in native default stacks; do same_on_host "$name"; done
}

@test "Arm64: the static programs record and report in an otherwise empty root" {
    sampled_exactly static cycles
    succeeded static-report
    split_holds static.data
    stacks_reach_main static.data
    same_on_host static
}
