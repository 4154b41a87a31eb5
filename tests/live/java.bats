#!/usr/bin/env bats
# Java by its own names, with no flags.
# shellcheck disable=SC2154
load ../common
load folded
load terminal

JAVA=java

setup() {
    common_setup
    need_sampling
    [[ $(uname -m) == @(x86_64|aarch64) ]] || skip "needs x86-64 or arm64"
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

line_of() { grep -n "$1" "$WORKLOADS/Chain.java" | cut -d: -f1; }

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
    oprep --lines -t 10 | grep -E "Chain\.java:$(line_of 'sum \* 31') .*Chain\.leaf"
    # The descriptor, which tells overloads apart, is recorded and not shown.
    oprep --dump | grep -E '^symbol .*"Chain\.main\(\[Ljava/lang/String;\)V"'
    # The line of a call is not the first of its method.
    oprep --source --inclusive -i Chain.main --search-dirs="$WORKLOADS" | grep -E ' [1-9][0-9]\.[0-9]+ :.*sink = outer'
}

# The JVM's own dump of the main thread, from the outermost method in.
dumped() { jstack "$1" | sed -n '/^"main"/,/^$/s/^\tat \([^(]*\)(.*/\1/p' | tac | paste -sd ';'; }
reads_fifo() { dumped "$1" >dump && grep -q '\.read0$' dump; }

@test "compiled Java has its methods and inlined calls, through JNI too" { check_java_compiled; }
@test "interpreted Java has its methods" { check_java_interpreted; }

@test "compiled Java has the lines of its calls and loops, and on request those of all its instructions" {
    mkdir -p src/main/java
    cp "$WORKLOADS/Chain.java" src/main/java
    record_java "${ALL_COMPILED[@]}" -XX:+UseG1GC
    timed 70 "$(LINE=$(line_of 'sum \* 31') json '[.rows[] | select(.symbol == "Chain.leaf")] |
        100 * (map(select(.line == (env.LINE | tonumber)).samples[0]) | add) / (map(.samples[0]) | add)' --lines)" 100

    # With this collector, a counted loop has no poll.
    record_java "${ALL_COMPILED[@]}" -XX:+UseSerialGC
    run -0 oprep -V --lines
    contains "$output" "-XX:+DebugNonSafepoints to have them all"
    never_prints 'Chain\.java.*Chain\.leaf' oprep --lines
    oprep -l --debug-info | grep -E "Chain\.java:$(line_of 'sum \* 31') .*Chain\.leaf"

    record_java "${ALL_COMPILED[@]}" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints
    oprep --lines | grep -E "Chain\.java:$(line_of 'sum \* 31') .*Chain\.leaf"
    oprep --source -i Chain.leaf | grep -E '^ *[0-9]+ +[0-9.]+ :.*sum \* 31'
}

@test "Java's lines reach the page, the browser and an archive, from a package's folder in a module" {
    need java javac
    mkdir -p core/src/main/java/shop
    { echo "package shop;" && cat "$WORKLOADS/Chain.java"; } >core/src/main/java/shop/Chain.java
    javac -J-XX:TieredStopAtLevel=1 -d . core/src/main/java/shop/Chain.java "$WORKLOADS/Calls.java"
    # The second process numbers its code as the first did.
    oprec -q -g -e cpu-clock:u sh -c 'java -Xint Calls 50 && java -Xint shop.Chain 300'
    line=$(($(line_of 'sum \* 31') + 1))
    oprep -l --debug-info | grep -E "Chain\.java:$line .*shop\.Chain\.leaf"
    oprep --lines --format=json | grep -F "\"file\": \"shop/Chain.java\", \"line\": $line,"
    oprep -o page.html
    grep -qF 'sum * 31' page.html
    oprep --archive=archive.data
    oprep --source -i shop.Chain.leaf archive.data | grep -F 'sum * 31'

    # Its lines do not make a recording an archive, which could be overwritten.
    cp oprec.data copy.data
    touch copy.data.old
    run -2 oprep --archive=copy.data
    contains "$output" "is a recording"

    need tmux
    built_with HAVE_CURSES || skip "needs oprep built with ncursesw"
    open 'oprep --browse -i shop.Chain.leaf'
    to_functions
    see '^>.* shop.Chain.leaf$'
    press Enter Enter
    see '^>.*sum \* 31'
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

# The JDKs that are installed, Debian's first.
jdks() { for java in java "$RUNTIMES"/java-{21,25}/bin/java; do command -v "$java" || :; done; }

@test "short methods keep their callers while the interpreter enters and leaves them" {
    need java javac
    javac -J-XX:TieredStopAtLevel=1 --release 17 -d . "$WORKLOADS/Calls.java"
    for java in $(jdks); do
        # The adapters to compiled code cut 0.3% of stacks, which takes 10,000 samples to tell from 0.5%.
        for scene in none:400 middle:2400; do
            oprec -q -g -e cpu-clock:u -F 4999 "$java" -Xbatch \
                -XX:CompileCommand={quiet,"compileonly,Calls::${scene%:*}",'dontinline,*::*'} Calls 200 "${scene#*:}"
            oprep --format=folded | grep -E 'Calls\.|truncated\];Interpreter' >folded
            matching 0 0.5 'truncated\];Interpreter'
            whenever 'main;.*Calls\.(middle|leaf)$' 'Calls\.main;Calls\.outer;Calls\.middle(;Calls\.leaf)?$'
        done
    done
}

@test "no caller is false or skipped while an exception leaves compiled methods" {
    need java javac
    javac -J-XX:TieredStopAtLevel=1 --release 17 -d . "$WORKLOADS/Throwing.java"
    for java in $(jdks); do
        for compiler in -XX:-TieredCompilation -XX:TieredStopAtLevel=1; do
            oprec -q -g -e cpu-clock:u -F 9999 "$java" -Xbatch $compiler \
                -XX:CompileCommand={quiet,'compileonly,Throwing::*','dontinline,*::*'} Throwing
            oprep --format=folded | grep 'Throwing\.' | sed 's/Throwing\.//g' >folded
            expect 30 ';main;catcher'
            [[ $(uname -m) != x86_64 ]] || expect 1 ';main;catcher;passer;[^;]*(rethrow|unwind_exception)'
            never ';main;(passer|thrower|[^;]*([Ee]xception|[Rr]ethrow))|catcher;(catcher|thrower)|passer;passer'
        done
    done
}

# churn JAVA OPTION...
churn() {
    "$@" -version 2>/dev/null || return 0 # not every JDK has every collector
    oprec -q -g -e cpu-clock:u -F 2999 "$@" -Xmx64m Unloading churn 500
    oprep --inline --format=folded | grep -E '(Early|Later)\.run' >folded
    whenever '\.(early|later);' '\.early;Unloading.Early\.run|\.later;Unloading.Later\.run'
}

@test "code that is made and freed without end never has another's name, with any collector" {
    need java javac
    javac -J-XX:TieredStopAtLevel=1 --release 17 -g:none -d . "$WORKLOADS/Unloading.java"
    newest=$(jdks | tail -n 1)
    for collector in Parallel G1 Z Shenandoah; do
        churn "$newest" -XX:+Use${collector}GC -XX:-UsePerfData -Xint
    done
    churn java -XX:+UseShenandoahGC -XX:-UsePerfData -Xint
    churn java -XX:+UseShenandoahGC -Xbatch
    churn "$newest" -XX:+UseG1GC -XX:+ExplicitGCInvokesConcurrent -Xbatch
}

@test "a virtual thread keeps its callers after a yield, and is never given those of a later call" {
    need "$RUNTIMES"/java-{21,25}/bin/java
    "$RUNTIMES/java-21/bin/javac" -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Virtual.java"
    for run in "21 -Xint" "21 -Xcomp -XX:+PreserveFramePointer" "25 -Xmixed" "25 -Xcomp -XX:+UseZGC"; do
        read -ra words <<<"$run"
        oprec -q -g -e cpu-clock:u "$RUNTIMES/java-${words[0]}/bin/java" "${words[@]:1}" \
            -XX:CompileCommand={quiet,'compileonly,Virtual::*','dontinline,Virtual::*'} Virtual
        oprep --inline --format=folded >all
        grep -E 'Virtual\.burn ' all >folded
        expect 50 'Continuation\.run;[^;]*\.enterSpecial;[^;]*\.enter;.*;Virtual\.request;Virtual\.route;Virtual\.service;Virtual\.query;Virtual\.burn$'
        grep -E 'Virtual\.work ' all >folded
        expect 40 'Virtual\.repeat;Virtual\.job;Virtual\.stage;Virtual\.step;Virtual\.work$'
        grep -E 'Virtual\.for(Left|Right) ' all >folded
        never '\.left;.*forRight|\.right;.*forLeft'
    done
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
