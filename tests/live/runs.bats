#!/usr/bin/env bats
# What surrounds a run: its input, its readers, its children, its clock and the files in its way.
# shellcheck disable=SC2016 # for inner shells
load ../common
load recorder

@test "--repeat gives every run the same redirected file, from where it stood" {
    printf 'header\nbody\n' >input
    { read -r && oprec -q --repeat=3 sh -c 'cat >>sampled'; } <input
    { read -r && oprec --count --repeat=3 sh -c 'cat >>counted'; } <input
    [[ $(xargs <sampled) == "body body body" && $(xargs <counted) == "body body body" ]]
    never_prints "standard input" warnings
}

@test "--repeat warns of a pipe that has data, and not of one that stays empty" {
    run -0 bash -c 'echo data | oprec --repeat=3 cat'
    [[ $(grep -c "standard input is a pipe" <<<"$output") == 1 ]]
    contains "$(warnings)" "standard input is a pipe"
    echo data | oprec --count --format=json -o counts --repeat=2 cat
    contains "$(jq .warnings counts)" "standard input is a pipe"
    mkfifo empty
    run -0 oprec --repeat=2 true <>empty
    lacks "$output" "standard input"
}

# with_full_pipe ARGUMENT...: oprec writes to a pipe that is full and never read, and is sent SIGTERM.
with_full_pipe() {
    mkfifo pipe
    exec 7<>pipe
    dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null || true
    start oprec "$@" -o - touch ran >pipe 2>said
    eventually test -e ran
    kill -TERM $!
    local status=0
    wait $! || status=$?
    ((status == 125))
    contains "$(<said)" "has stalled, and oprec was told to stop"
}

@test "SIGTERM ends a recording whose reader has stalled" { with_full_pipe; }
@test "SIGTERM ends a count whose reader has stalled" { with_full_pipe --count; }

@test "a child that outlives the command is announced, and one that is waited for is not" {
    mkfifo gate
    exec 7<>gate
    run -0 oprec sh -c 'head -n1 <gate >/dev/null 2>&1 &'
    echo >&7
    contains "$output" "child processes were still running"
    contains "$(warnings)" "child processes were still running"
    run -0 oprec --count sh -c 'head -n1 <gate >/dev/null 2>&1 &'
    echo >&7
    contains "$output" "child processes were still running"
    run -0 oprec sh -c 'sleep 0.01 & wait'
    lacks "$output" "child processes"
}

@test "so is the child of an attached process" {
    mkfifo gate parent
    exec 7<>gate 8<>parent
    start sh -c 'head -n1 <gate >/dev/null 2>&1 & touch forked; read -r _ <parent'
    local target=$!
    eventually test -e forked
    launch oprec -p $target
    echo >&8
    wait "$RECORDER"
    echo >&7
    contains "$(<said)" "child processes were still running"
}

@test "times are right in a time namespace that is ahead or behind" {
    unshare -Tf --monotonic 100 true || skip "needs time namespaces"
    for offset in 100000 -10; do
        unshare -Tf --monotonic $offset oprec -q -e page-faults/period=1/ sh -c 'sleep 0.2; exec /bin/true'
        (($(samples --time=0.2-) > 10))
        (($(samples --time=0.2-) < $(samples)))
        (($(samples --time=0-60) == $(samples)))
    done
}

@test "no rotated file has more kernel time, or covered time, than CPU time" {
    oprec -q --rotate=50ms -o part sh -c 'dd if=/dev/zero of=/dev/null bs=1M count=3000 2>/dev/null; sleep 0.15'
    for file in part.*Z; do
        oprep --dump "$file" >dump
        # Tally 4 is CPU time, 5 its part in the kernel, and 6 the part that is covered.
        awk -F'[ =]' '$1 == "tally" { ns[$3] += $5 } END { exit ns[5] > ns[4] || ns[6] > ns[4] }' dump
        run -1 grep 'samples cover' dump
    done
    oprep --dump part.*Z | grep -q 'tally kind=4'
}

@test "the advice for no samples names the cause" {
    run -0 oprec -e alignment-faults:u true
    contains "$output" "alignment-faults:u never happened in the target"
    lacks "$output" " -F"
    run -0 oprec -e page-faults/period=1000000/ true
    contains "$output" "times, too few for a sample"
    run -0 oprec --paused true
    contains "$output" "before sampling was turned on"
    run -0 oprec --delay=60s true
    contains "$output" "before sampling was turned on"
}

@test "two events that come to the same thing have two names" {
    oprec -q -e page-faults,page-faults/period=1/ true
    run -0 json '[.events[].name | sub(":u"; "")] | join(" ")'
    [[ $output == "page-faults page-faults#2" ]]
}

@test "the kernel is never asked for build IDs, which would spoil other profilers' records" {
    need strace
    ASAN_OPTIONS=detect_leaks=0 strace -v -e trace=perf_event_open -o calls oprec -q true
    grep -q 'mmap2=1' calls
    run -1 grep 'build_id=1' calls
}

@test "no output of oprec replaces a recording that is being written, or perf's" {
    start sleep 60
    launch oprec -o live.old -p $!
    oprec -q -o live true
    refused "is writing" oprec -o live true
    refused "is writing" oprec --count -o live.old true
    stop
    printf 'PERFILE2 and more' | tee perf.data >copy
    refused "is a recording" oprec --count -o perf.data true
    refused "is not a recording" oprec -o perf.data true
    cmp perf.data copy
}

@test "--keep removes no file that is not a recording" {
    echo notes >part.20200101T000000.000Z
    oprec -q --rotate=20ms --keep=1 -o part sleep 0.1
    [[ $(<part.20200101T000000.000Z) == notes ]]
}
