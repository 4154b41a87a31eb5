#!/usr/bin/env bats
# Go and Java by their own names, with no flags.
# shellcheck disable=SC2154
load ../common
load folded

GO=go
JAVA=java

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

# record_java JVM-OPTION...
record_java() {
    need "$JAVA" javac
    local classes=$BATS_FILE_TMPDIR
    [[ -e $classes/Chain.class ]] || javac -J-XX:TieredStopAtLevel=1 --release 17 -d "$classes" "$WORKLOADS/Chain.java"
    oprec -q -g -e cpu-clock:u -F 1999 "$JAVA" -XX:CompileCommand=quiet "$@" -cp "$classes" Chain 200
    oprep --inline --format=folded >all
    grep 'Chain\.' all >folded
}

TO_JAVA='^java;[^[].*;JavaMain;.*;Chain\.main'
LEAF='Chain\.outer;Chain\.inner;Chain\.leaf$'

check_java_compiled() {
    record_java -Xbatch '-XX:CompileCommand=compileonly,Chain::*' -XX:CompileCommand=dontinline,Chain::leaf
    whenever 'Chain\.leaf[^;]*$' "$TO_JAVA;$LEAF|^java;\\[truncated\\];Chain\.leaf[^;]*$"
    expect 40 "$TO_JAVA;$LEAF"
    expect 5 "$TO_JAVA;Chain\.compress;java\.util\.zip\.Deflater\.deflate.*;Java_java_util_zip_Deflater"
    # Without --inline, the method that was inlined into its caller is no frame.
    oprep --format=folded >folded
    whenever 'Chain\.(outer|main)[^;]*;Chain\.leaf' "$TO_JAVA"
    contains "$(oprep --source -i Chain.leaf 2>&1)" "it is JIT code"
}

check_java_interpreted() {
    record_java -Xint
    expect 40 "$TO_JAVA;$LEAF"
    whenever 'Chain\.leaf[^;]*$' "$TO_JAVA;$LEAF"
}

# The JVM's own dump of the main thread, from the outermost method in.
dumped() { jstack "$1" | sed -n '/^"main"/,/^$/s/^\tat \([^(]*\)(.*/\1/p' | tac | paste -sd ';'; }
reads_fifo() { dumped "$1" >dump && grep -q '\.read0$' dump; }

@test "compiled Java has its methods and inlined calls, through JNI too" { check_java_compiled; }
@test "interpreted Java has its methods" { check_java_interpreted; }

@test "compiled Java keeps its callers while it has pushed a register" {
    need "$JAVA" javac
    javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Compare.java"
    oprec -q -g -e cpu-clock:u "$JAVA" -Xbatch -XX:CompileCommand=dontinline,Compare::compareAll Compare
    oprep --format=folded | grep ';Compare\.compareAll [0-9]*$' >folded
    expect 90 'JavaMain;.*;Compare\.main;Compare\.compareAll$'
}

@test "a method never has the name of the unloaded one whose memory it took, nor the reverse" {
    need "$JAVA" javac
    javac -J-XX:TieredStopAtLevel=1 -g:none -d . "$WORKLOADS/Unloading.java"
    for mode in -Xint -Xmixed; do
        oprec -q -g -e cpu-clock:u "$JAVA" $mode -Xmx64m -XX:+UseSerialGC Unloading
        oprep --format=folded | grep -E '(Early|Later)\.run|replaced code' >folded
        never 'early;.*Later\.run|later;.*Early\.run'
        expect 40 'later;Unloading.Later\.run'
    done
    # A thread whose classes stay keeps its names and callers.
    oprec -q -g -e cpu-clock:u "$JAVA" -Xint -Xmx64m -XX:+UseSerialGC Unloading steady
    oprep --format=folded comm:Thread-0 >folded
    expect 50 'Thread\.run;.*Unloading\.steady'
}

@test "Java 21 and 25" {
    for JAVA in "$RUNTIMES"/java-{21,25}/bin/java; do
        check_java_compiled
        check_java_interpreted
    done
}

@test "an attach to a waiting javac gives the methods of the JVM's own thread dump" {
    need javac jstack
    need_root
    mkfifo arguments
    start javac @arguments
    exec 4>arguments # returns once javac has opened it, and so can bear jstack's signal
    eventually reads_fifo $!
    oprec -q --wall --pid $! --duration=0.5s
    oprep --inline --format=folded >folded
    grep -F ";$(<dump);" folded
}
