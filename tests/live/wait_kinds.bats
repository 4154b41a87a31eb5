#!/usr/bin/env bats
# The kinds of wait in real runtimes. tests/unit/known_test.c has the rest of the table.
load ../common

setup() {
    common_setup
    need_sampling user
    [[ $(uname -m) == @(x86_64|aarch64) ]] || skip "needs x86-64 or arm64"
}

# kinds FUNCTION...: the kind in which each was blocked longest.
kinds() {
    local name
    for name; do
        NAME=$name json '[.rows[] | select(.symbol == env.NAME and .kind != "runnable"
            and .kind != "throttled")] | max_by(.total_ns).kind' --waits --threshold=0
    done | xargs
}

# check_python PYTHON [OPREC-OPTION]
check_python() {
    [[ -x $1 ]] || skip "needs $1"
    printf '6.1\n%s\n' "$(uname -r)" | sort -VC || skip "needs Linux 6.1"
    cp "$WORKLOADS/kinds.py" .
    oprec -q --wall "${@:2}" "$1" kinds.py
    equal "$(kinds computes locks takes naps joins)" "gil lock idle sleep child"
}

# check_java JAVA COLLECTOR
check_java() {
    need "$1" javac
    local classes=$BATS_FILE_TMPDIR
    [[ -e $classes/Kinds.class ]] || javac -J-XX:TieredStopAtLevel=1 --release 17 -d "$classes" "$WORKLOADS/Kinds.java"
    oprec -q --wall "$1" "-XX:+Use$2GC" -Xmx120m -cp "$classes" Kinds
    equal "$(kinds Kinds.{allocates,locks,enters,takes,parks,naps,joins})" "gc lock lock idle sleep sleep child"
}

@test "Debian's Python, which has no symbols" { check_python /usr/bin/python3; }
@test "Debian's Python, by timers" { check_python /usr/bin/python3 --sampler=timer; }
@test "Python 3.9, which sleeps in select" { check_python "$RUNTIMES/python-3.9/bin/python3"; }
@test "Python 3.14" { check_python "$RUNTIMES/python-3.14/bin/python3"; }
@test "Debian's Java, with the serial collector" { check_java java Serial; }
@test "Java 25, with G1" { check_java "$RUNTIMES/java-25/bin/java" G1; }

@test "Node sleeps in Atomics.wait, and its helpers are idle" {
    need node
    oprec -q --wall node -e 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500)'
    equal "$(json '[.rows[] | select(.total_ns > 4e8 and .kind != "runnable").kind] | unique
        | map(select(. == "idle" or . == "sleep")) | join(" ")' --waits)" "idle sleep"
}

@test "a call's arguments show a join and a sleep where no function has a name" {
    workload joins -static -s
    for sampler in perf timer; do
        oprec -q --wall --sampler=$sampler ./joins
        equal "$(json '[.rows[] | select(.kind != "runnable")] | group_by(.kind)
            | map(select(map(.total_ns) | add > 3e8)[0].kind) | join(" ")' --waits)" "child sleep"
    done
}
