#!/usr/bin/env bats
# Go by its own names, with no flags.
# shellcheck disable=SC2030,SC2031,SC2154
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
    # The collector calls some of the same functions.
    GOGC=off oprec -q -g -e cpu-clock:u -F 2999 "${@:2}" ./stacks
    oprep --format=folded >folded
}

TO_WORK='^stacks;runtime\.goexit(\.abi0)?;runtime\.main;main\.main;main\.repeat'

go_has_true_callers() {
    whenever ';main\.leaf$' "$TO_WORK;main\.leaf$"
    local by_work="$TO_WORK;main\.viaC;main\._Cfunc_in_c[^;]*;runtime\.cgocall"
    # The runtime calls C too: once as it starts, and for each new thread.
    whenever 'asmcgocall[^;]*;[^;]+$' "($by_work|;runtime\.main;runtime\.cgocall|;runtime\.newm1);runtime\.asmcgocall"
    expect 5 "$by_work;runtime\.asmcgocall"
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

@test "a signal's handler in Go has the code that it interrupted above it" {
    need go
    for cgo in -linkmode=internal -linkmode=external; do
        CGO_ENABLED=1 CC=gcc go build -ldflags=$cgo -o stacks "$WORKLOADS/stacks.go"
        oprec -q -g -e cpu-clock:u -F 9999 ./stacks signals
        oprep --format=folded >folded
        never '^stacks;runtime\.sigtramp'
        whenever 'Tgkill;.*sigtramp' "$TO_WORK;main\.viaSignal;syscall\.Tgkill;"
    done
}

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

# inlined_chain PROGRAM ADDRESS: the functions there, from the outermost in.
inlined_chain() {
    forge <<<"program $PWD/$1"$'\n'"samples 1 0x$2"
    oprep --inline --format=folded | cut -d ';' -f 2-
}

# build_stripped GO-OPTION...: makes ./full and ./bare, and sets $HOT to the address of the hot line.
build_stripped() {
    CGO_ENABLED=1 CC=gcc "$GO" build "$@" -o full "$WORKLOADS/stacks.go"
    strip -o bare full
    HOT=$(readelf --debug-dump=decodedline full 2>/dev/null |
        awk -v line="$(grep -n 'the hot line' "$WORKLOADS/stacks.go" | cut -d: -f1)" \
            '$1 ~ /stacks\.go$/ && $2 == line && !seen++ { print substr($3, 3) }')
}

@test "a stripped Go program has its names and inlined calls, whichever linker placed its pointers" {
    need go ld.lld mold
    for GO in go "$RUNTIMES/go/bin/go"; do
        command -v "$GO" || continue
        for way in pie:lld c-shared:mold; do
            build_stripped -buildmode="${way%:*}" "-ldflags=-linkmode=external -extldflags=-fuse-ld=${way#*:}"
            [[ $(inlined_chain bare "$HOT") == 'main.leaf;main.inlined 1' ]]
        done
    done
}

@test "a Go plugin's local aliases are not taken for folded functions" {
    need go ld.lld
    build_stripped -buildmode=plugin -ldflags=-extldflags=-fuse-ld=lld
    for program in full bare; do
        [[ $(inlined_chain $program "$HOT") =~ ^[^\ ]*\.leaf\;[^\ ]*\.inlined\ 1$ ]]
    done
}

# shift_module FILE WORD COUNT: moves the words of the runtime's moduledata from that one on.
shift_module() {
    local start offset at
    read -r start offset < <(readelf -lW full | awk '$1 == "LOAD" && $7 == "RW" { last = $3 " " $2 } END { print last }')
    at=$((0x$(address full runtime.firstmoduledata) - start + offset + 8 * $2))
    cp bare "$1"
    dd if=bare of="$1" bs=1 skip=$at seek=$((at + 8 * $3)) count=200 conv=notrunc status=none
}

@test "Go's inlined calls are found when its moduledata grows, as in 1.27, and moved code has no names" {
    need go
    build_stripped
    shift_module grown 35 3
    [[ $(inlined_chain grown "$HOT") == 'main.leaf;main.inlined 1' ]]
    # The start of the code is now in another word.
    shift_module strange 19 1
    never_prints . inlined_chain strange "$HOT"
}
