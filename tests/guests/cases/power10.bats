#!/usr/bin/env bats
# POWER10's own counters.
load ../guest

setup_file() {
    machine power10
    guest_workload split
    boot <<'EOF'
record native --events=PM_CYC:100000 --system-wide split 0.15
record cycles --events=CYCLES:100000 --system-wide split 0.1
record instructions --events=PM_INST_CMPL:100000 --system-wide split 0.1
record stacks --events=PM_CYC_GRP1:400000 --system-wide --callgraph --stack-size=8K split 0.12
try count oprec --count --format=json --events=PM_CYC,PM_INST_CMPL,task-clock split 0.2
try group oprec --count --format=json --events='{PM_CYC,instructions},task-clock' split 0.05
try default oprec --count --format=json split 0.05
try turns oprec -o /tmp/turns.data --events=PM_CYC:100000,PM_INST_CMPL:100000 true
try attrs oprec --dry-run --events=PM_CYC:100000:0:0:1 true
try list oprec --list-events --format=json PM_INST_CMPL
EOF
}

@test "POWER10: PM_CYC:100000, system-wide, gives 75:25 with no fallback" {
    sampled_exactly native PM_CYC
    split_holds native.data
    [[ $(json '.events[0] | .weight / .samples' native.data) == 100000 ]]
}

@test "POWER10: so does CYCLES" {
    sampled_exactly cycles cycles
    split_holds cycles.data
}

@test "POWER10: so does PM_INST_CMPL" {
    sampled_exactly instructions PM_INST_CMPL
    split_holds instructions.data
}

@test "POWER10: system-wide stacks reach main" {
    sampled_exactly stacks PM_CYC
    split_holds stacks.data
    stacks_reach_main stacks.data
}

# The emulator runs one instruction a cycle and a nanosecond.
@test "POWER10: --count sees the whole workload, by default and in a group" {
    succeeded default
    between 0.97 "$(counted default cycles ratio)" 1.03
    between 0.97 "$(counted default instructions ratio)" 1.03
    succeeded group
    between 0.97 "$(counted group PM_CYC ratio)" 1.03
    between 0.97 "$(counted group instructions ratio)" 1.03
    equal "$(counted group PM_CYC running_ns)" "$(counted group instructions running_ns)"
}

@test "POWER10: PM_CYC and PM_INST_CMPL share a counter: counts are scaled, and samples say so" {
    succeeded count
    between 0.4 "$(jq '.events[0] | .running_ns / .enabled_ns' count.err)" 0.6
    between 0.97 "$(counted count PM_CYC ratio)" 1.03
    between 0.97 "$(counted count PM_INST_CMPL ratio)" 1.03
    succeeded turns
    contains "$(<turns.err)" "2 hardware events take turns"
}

@test "POWER10: operf's spelling becomes the raw code" {
    succeeded attrs
    grep -E 'config +0x100f0$' attrs.out
    grep -E 'exclude_kernel +1' attrs.out
    lacks "$(<attrs.out)" "does not open"
}

@test "POWER10: the list shows its events as opening" {
    jq -e '.events[] | select(.name == "PM_INST_CMPL") | .opens and .pmu == "power10"' list.out
}

@test "POWER10: the host gives the same reports" {
    for name in native cycles instructions stacks; do same_on_host "$name"; done
}
