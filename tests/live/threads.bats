#!/usr/bin/env bats
# Everything that crosses between the recorder's threads, at once. CI also runs this under
# ThreadSanitizer, where a race fails the recorder.
load common
load folded
load recorder

@test "execs, stacks, waits, rotation and a timetable, all in one run" {
    oprec --threads=2 --off-cpu -e cpu-clock,page-faults:50 --rotate=50ms --delay=20ms --duration=20s \
        sh -c 'for i in 1 2 3 4 5 6 7 8; do ./split 0.05 & sleep 0.03; done; wait'
    between 50 "$(milliseconds hot oprec.data.*Z)" 500
    [[ $(json .complete oprec.data.*Z) == true ]]
}

@test "several threads drain and unwind, and stacks are as right as with one" {
    workload stacks
    oprec --threads=3 -g -F 3989 -e cpu-clock:u --rotate=300ms sh -c \
        './stacks chain 0.3 & ./stacks 1030 0.1; ./stacks signal 0.1; ./split; wait'
    assert_split comm:split oprec.data.*Z
    oprep --format=folded comm:split oprec.data.*Z >folded
    expect 97 '^split;_start;[^;]*;[^;]*;main;(hot|cold)$'
    oprep --format=folded comm:stacks oprec.data.*Z >folded
    expect 50 '^stacks;_start;[^;]*;[^;]*;main;outer;inner;leaf$'
    expect 95 ';leaf$'
    [[ $(json '[.complete, .lost] | tojson' oprec.data.*Z) == '[true,0]' ]]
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
