#!/usr/bin/env bats
# The first finding of oprep --why names the planted cause of each program in planted/, and its
# place. tests/bench/why also compares the stated bounds with what mending gains.
# Beside other tests, the true cause of a program's slowness would be those tests.
# bats file_tags=alone
load ../common
load planted

teardown() {
    planted_clean
    common_teardown
}

# The machine may have other work, and oprep then rightly blames that too. The bench allows no such thing.
without_other_programs() { jq '.rows |= map(select(.cause != "runnable" or (.text | test("other programs had") | not)))'; }

# diagnosed CASE: with perf events as far as they are allowed, and with them forbidden.
diagnosed() {
    local lack way ways=(env) faults=
    lack=$(planted_lack "$1")
    [[ ! $lack ]] || skip "needs ${lack//$'\n'/, }"
    [[ $(uname -m) == @(x86_64|aarch64) ]] || skip "needs x86-64 or arm64"
    if (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) >= 2)); then skip "needs ptrace"; fi
    workload without_perf
    ! can_sample user || ways+=(./without_perf)
    planted_prepare "$1"
    for way in "${ways[@]}"; do
        "$way" oprec -q --wall "${COMMAND[@]}"
        oprep --why --format=json | without_other_programs >why.json
        planted_faults "$1" why.json >faults.txt
        [[ ! -s faults.txt ]] || faults+="By $way: $(cat faults.txt && oprep --why)"$'\n'
    done
    [[ ! $faults ]] || { echo "$faults" && false; }
}

@test "every planted case has a test" {
    same <(planted_cases) <(sed -n 's/^@.* diagnosed \([a-z-]*\); }$/\1/p' "$BATS_TEST_FILENAME")
}

@test "a report that names another cause or place is found wrong" {
    jq -n '{rows: [{kind: "sleep", cause: "sleep", symbol: "back_off", file: "/src/sleep.c", text: "sleeps"}]}' >why.json
    planted_faults sleep why.json >faults
    [[ ! -s faults ]]
    contains "$(planted_faults python-sleep why.json)" 'symbol is "back_off"'
    contains "$(planted_faults lock why.json)" 'kind is "sleep"'
    contains "$(planted_faults parallel why.json)" invented
    jq '.rows |= [{cause: "runnable", text: "other programs had the CPUs"}] + .' why.json | without_other_programs >busy.json
    planted_faults sleep busy.json >faults
    [[ ! -s faults ]]
    contains "$(planted_faults lock busy.json)" 'kind is "sleep"'
    equal "$(planted_faults sleep <(echo '{"rows": []}'))" "no finding"
}

@test "hot code" { diagnosed hot; }
@test "hot code on the path, while more CPU time is used off it" { diagnosed off-path; }
@test "a sleep" { diagnosed sleep; }
@test "a flush for each record" { diagnosed fsync; }
@test "a slow server" { diagnosed socket; }
@test "a contended mutex" { diagnosed lock; }
@test "a timeout" { diagnosed timeout; }
@test "the allocator" { diagnosed allocator; }
@test "C++ exceptions" { diagnosed exceptions; }
@test "the loader" { diagnosed loader; }
@test "page faults" { diagnosed faults; }
@test "tiny reads" { diagnosed tiny-reads; }
@test "spinning" { diagnosed spin; }
@test "a serial phase" { diagnosed serial; }
@test "a cgroup's CPU limit" { diagnosed throttled; }
@test "hot code in Python" { diagnosed python-hot; }
@test "a sleep in Python" { diagnosed python-sleep; }
@test "Python's GIL" { diagnosed python-gil; }
@test "Python's collector" { diagnosed python-collector; }
@test "Python's imports" { diagnosed python-imports; }
@test "tiny writes in Python" { diagnosed python-tiny-writes; }
@test "hot code in Node" { diagnosed node-hot; }
@test "Node's collector" { diagnosed node-collector; }
@test "a slow child of Node" { diagnosed node-child; }
@test "Java's collector" { diagnosed java-collector; }
@test "a contended monitor in Java" { diagnosed java-monitor; }
@test "a sleep in Java" { diagnosed java-sleep; }
@test "hot code in Go" { diagnosed go-hot; }
@test "Go's collector" { diagnosed go-collector; }
@test "the slow stage of a pipeline" { diagnosed pipeline; }
@test "the slow child of a script" { diagnosed script; }
@test "a script's sleep" { diagnosed script-pause; }
@test "the slow step of a parallel build" { diagnosed make; }
@test "even parallel work gets no invented finding" { diagnosed parallel; }
@test "a flat spread of work gets no invented finding" { diagnosed spread; }
@test "a very short program gets no invented finding" { diagnosed short; }
