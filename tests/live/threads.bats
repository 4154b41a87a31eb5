#!/usr/bin/env bats
# Everything that crosses between the recorder's threads, at once. CI also runs this under
# ThreadSanitizer, where a race fails the recorder.
load ../common
load folded
load recorder

@test "execs, stacks, waits, rotation and a timetable, all in one run" {
    oprec --threads=2 --off-cpu -e cpu-clock,page-faults:50 --rotate=50ms --delay=20ms --duration=20s \
        sh -c 'for i in 1 2 3 4 5 6 7 8; do ./split 0.05 & sleep 0.03; done; wait'
    timed 250 "$(milliseconds hot oprec.data.*Z)" 340
    [[ $(json .complete oprec.data.*Z) == true ]]
}

@test "stacks are right while several threads empty the rings" {
    workload stacks
    # Nothing may be lost, so even an ordinary user's smallest ring holds 100 ms of these samples.
    oprec --threads=3 -g --stack-size=20K -e cpu-clock:u --rotate=300ms sh -c \
        './stacks chain 0.3 & ./stacks 1030 0.1; ./stacks signal 0.1; ./split; wait'
    assert_split comm:split oprec.data.*Z
    oprep --format=folded comm:split oprec.data.*Z >folded
    expect 97 '^split;_start;[^;]*;[^;]*;main;(hot|cold)$'
    oprep --format=folded comm:stacks oprec.data.*Z >folded
    expect 50 '^stacks;_start;[^;]*;[^;]*;main;outer;inner;leaf$'
    expect 95 ';leaf$'
    [[ $(json '[.complete, .lost] | tojson' oprec.data.*Z) == '[true,0]' ]]
}

@test "Java is unwound, interpreted and compiled, while several threads empty the rings" {
    need java javac
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Chain.java"
    local whole='^java;[^[].*;JavaMain;.*;Chain\.main;Chain\.outer;Chain\.inner;Chain\.leaf$'
    for mode in -Xint '-XX:CompileCommand=compileonly,Chain::*'; do
        oprec -q --threads=3 -g -e cpu-clock:u java -Xbatch "$mode" -XX:CompileCommand=dontinline,Chain::leaf Chain 400
        oprep --inline --format=folded | grep 'Chain\.' >folded
        expect 40 "$whole"
        whenever 'Chain\.leaf[^;]*$' "$whole|^java;\\[truncated\\];Chain\.leaf[^;]*$"
    done
}

@test "node is unwound while several threads empty the rings" {
    need node
    cat >main.js <<'JS'
function crunch(sum) {
  for (let i = 0; i < 100000; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}
function repeat() {
  for (let sum = 0; process.cpuUsage().user < 600000; ) sum = crunch(sum);
}
repeat();
JS
    oprec -q --threads=3 -g -e cpu-clock:u node --no-turbo-inlining main.js
    oprep --format=folded | grep ';crunch [^;]*$' >folded
    expect 97 '^node;_start;.*;repeat [^;]*;crunch [^;]*$'
}

# The tracer, BPF and the sleepers' thread all share Python's captures with the converter.
@test "Python's frames are read by either way while files rotate" {
    need /usr/bin/python3
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    local ways=(env) way
    ((EUID)) || ways+=("setpriv --bounding-set=-all,+perfmon --inh-caps=-all")
    for way in "${ways[@]}"; do
        rm -f oprec.data*
        $way oprec -q --threads=2 --wall --rotate=100ms /usr/bin/python3 -B "$WORKLOADS/shares.py" waits
        oprep --format=folded oprec.data.*Z >folded
        grep ';<module>;waits;spin' folded
        grep ';<module>;waits;nap;' folded
    done
}

@test "the timers' tracer, polls and Python's frames, while files rotate and the recording pauses" {
    need /usr/bin/python3
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    oprec -q --sampler=timer --wall --rotate=100ms --delay=20ms sh -c \
        "./split 0.1 & /usr/bin/python3 -B '$WORKLOADS/shares.py' waits; wait"
    oprep --format=folded oprec.data.*Z >folded
    grep ';<module>;waits;spin' folded
    grep ';<module>;waits;nap;' folded
}

@test "the spans of threads and forks all arrive while files rotate" {
    workload spans
    oprec -q --threads=2 --wall --rotate=20ms sh -c './spans family 500; sleep 0.1; ./spans family 500'
    equal "$(json '.rows[] | select(.name == "outer").count' --spans oprec.data.*Z)" 4000
}

@test "pausing and resuming an attach, over and over" {
    start ./split 100
    launch oprec -g -F 3989 --pid $! --paused
    for _ in {1..21}; do
        kill -USR2 "$RECORDER"
        sleep 0.02
    done
    eventually has_samples
    stop
    [[ $(json .complete) == true ]]
}

@test "a write that fails in the converter stops the others" {
    run -125 bash -c 'set -o pipefail; oprec -o - ./split 1.5 | head -c 1 >/dev/null'
    contains "$output" "stopped early"
}
