#!/usr/bin/env bats
# Go by its own names, with no flags.
# shellcheck disable=SC2154
load ../common
load folded

GO=go

setup() {
    common_setup
    need_sampling
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
}

# record_go LINKER-FLAGS [OPREC-OPTION...]
record_go() {
    need "$GO"
    CGO_ENABLED=1 CC=gcc "$GO" build -ldflags="$1" -o stacks "$WORKLOADS/stacks.go"
    oprec -q -g -e cpu-clock:u -F 2999 "${@:2}" ./stacks
    oprep --format=folded >folded
}

TO_WORK='^stacks;runtime\.goexit(\.abi0)?;runtime\.main;main\.main;main\.repeat'

go_has_true_callers() {
    whenever ';main\.leaf$' "$TO_WORK;main\.leaf$"
    whenever 'asmcgocall[^;]*;[^;]+$' "$TO_WORK;main\.viaC;main\._Cfunc_in_c[^;]*;runtime\.cgocall;runtime\.asmcgocall"
    whenever 'time\.now[^;]*;[^;]*(vdso|clock_gettime)' "$TO_WORK;main\.viaVDSO;time\.Now;(time\.[^;]*;)*time\.now"
    whenever 'runtime\.traceback1' "$TO_WORK;main\.viaSystemStack;runtime\.Stack;runtime\.systemstack"
    matching 0 3 '\[truncated\]'
}

check_go_crossings() {
    for mode in cfi fp; do
        record_go "" --unwind=$mode
        go_has_true_callers
    done
}

check_go_stripped() {
    need go # for its pprof, which newer versions would first have to build
    record_go "-s -w"
    go_has_true_callers
    oprep --inline --format=folded >folded
    whenever ';main\.inlined$' "$TO_WORK;main\.leaf;main\.inlined$"
    oprep -o stacks.pb.gz
    go tool pprof -symbolize=none -raw stacks.pb.gz >raw
    grep -E " main\.leaf .* s=$(grep -n '^func leaf' "$WORKLOADS/stacks.go" | cut -d: -f1)\b" raw
    run -0 oprep --lines
    contains "$output" "stacks.go:$(grep -n 'the hot line' "$WORKLOADS/stacks.go" | cut -d: -f1)"
}

@test "Go's stacks cross to C, the vDSO and the system stack, in both modes" { check_go_crossings; }
@test "a stripped Go program has its names, callers, lines and inlined functions" { check_go_stripped; }

@test "the newest Go" {
    GO=$RUNTIMES/go/bin/go
    check_go_crossings
    check_go_stripped
}

@test "Go's compiler inlines the call that our profile shows to be hot" {
    GO=$RUNTIMES/go/bin/go
    need "$GO"
    export CGO_ENABLED=0
    cp "$WORKLOADS/guided.go" .
    never_prints 'inlining call to mix' sh -c "'$GO' build -gcflags=-m guided.go 2>&1"
    for flags in '' '-s -w'; do
        "$GO" build -ldflags="$flags" guided.go
        oprec -q -g -e cpu-clock:u ./guided
        oprep -o guided.pb.gz
        # -pgo gives this flag to every package, and so would compile Go's runtime again each time.
        run -0 "$GO" build "-gcflags=-m -pgoprofile=$PWD/guided.pb.gz" guided.go
        contains "$output" 'inlining call to mix'
    done
}
