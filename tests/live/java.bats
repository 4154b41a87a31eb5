#!/usr/bin/env bats
# Java by its own names, with no flags.
# shellcheck disable=SC2154
load ../common
load folded

JAVA=java

setup() {
    common_setup
    need_sampling
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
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

ALL_COMPILED=(-Xbatch '-XX:CompileCommand=compileonly,Chain::*' '-XX:CompileCommand=dontinline,Chain::leaf')
TO_JAVA='^java;[^[].*;JavaMain;.*;Chain\.main'
LEAF='Chain\.outer;Chain\.inner;Chain\.leaf$'

check_java_compiled() {
    record_java "${ALL_COMPILED[@]}"
    whenever 'Chain\.leaf[^;]*$' "$TO_JAVA;$LEAF|^java;\\[truncated\\];Chain\.leaf[^;]*$"
    expect 40 "$TO_JAVA;$LEAF"
    expect 5 "$TO_JAVA;Chain\.compress;java\.util\.zip\.Deflater\.deflate.*;Java_java_util_zip_Deflater"
    # Without --inline, the method that was inlined into its caller is no frame.
    oprep --format=folded >folded
    whenever 'Chain\.(outer|main)[^;]*;Chain\.leaf' "$TO_JAVA"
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

line_of() { grep -n "$1" "$WORKLOADS/Chain.java" | cut -d: -f1; }

@test "compiled Java has the lines of its calls, and on request those of all its instructions" {
    mkdir -p src/main/java
    cp "$WORKLOADS/Chain.java" src/main/java
    record_java "${ALL_COMPILED[@]}"
    run -0 oprep --lines
    contains "$output" "-XX:+DebugNonSafepoints to have them all"
    never_prints 'Chain\.java.*Chain\.leaf' oprep --lines
    oprep -l --debug-info | grep -E "Chain\.java:$(line_of 'sum \* 31') .*Chain\.leaf"

    record_java "${ALL_COMPILED[@]}" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints
    oprep --lines | grep -E "Chain\.java:$(line_of 'sum \* 31') .*Chain\.leaf"
    oprep --source -i Chain.leaf | grep -E '^ *[0-9]+ +[0-9.]+ :.*sum \* 31'
}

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
