# The recorder under faults and at scale: nothing written is lost, and the command is never harmed.
load ../common
load recorder

# Forks are several times faster where parent and child need not wake another CPU.
one_cpu() { taskset -pc $$ | grep -oE '[0-9]+$'; }

last_sample_ms() {
    oprep --dump 2>/dev/null | awk '
        $1 == "run" { sub("started=", "", $4); started = $4 / 1e6 }
        $1 == "sample" { sub("time=", "", $5); last = $5 / 1e6 }
        END { printf "%.0f\n", started + last }'
}

@test "a recording can be read while it grows, and kill -9 loses at most 1.5 s of it" {
    start ./split 60
    target=$!
    launch oprec --pid=$target
    eventually has_many_samples
    [[ $(json .complete) == false ]]
    sleep 0.8
    killed=$(date +%s%3N)
    kill -KILL "$RECORDER"
    wait "$RECORDER" || true
    between -1500 $(($(last_sample_ms) - killed)) 1000
    contains "$(warnings)" unfinished
    rm split
    assert_split
    kill -0 $target
}

@test "kill -9 at any moment spares the command and all earlier runs" {
    oprec -e cpu-clock ./split 0.05
    earlier=$(samples)
    oprec -e cpu-clock --rotate=10ms -o rotated ./split 0.02
    RANDOM=1
    for round in {1..12}; do
        mode=(--append)
        ((round % 3)) || mode=(--rotate=10ms -o rotated)
        start oprec -e cpu-clock "${mode[@]}" sh -c "touch began.$round; ./split 0.05; touch done.$round"
        sleep "0.0$((RANDOM % 7))$((RANDOM % 10))"
        kill -KILL $! && wait $! || true
        [[ $(samples run:1) == "$earlier" ]]
        [[ ! -e began.$round ]] || eventually test -e "done.$round"
    done
    # A file that was made but never written to is as unfinished as the rest.
    oprep rotated.*Z
    workload tasks
    oprec -e cpu-clock --append ./tasks children
    timed 90 "$(milliseconds fourth)" 110
}

@test "kill -9 while a recording is replaced leaves it under one name or the other" {
    oprec ./split 0.05
    cp oprec.data kept
    for pause in 0 0.001 0.002 0.004 0.008 0.016 0.032; do
        cp kept oprec.data && rm -f oprec.data.old
        start oprec sleep 0.1
        sleep $pause
        kill -KILL $! && wait $! || true
        cmp -s kept oprec.data || cmp kept oprec.data.old
    done
}

@test "a run appended after a torn one is read whole" {
    workload tasks
    oprec -e cpu-clock ./split 0.1
    truncate -s -20 oprec.data
    oprec -e cpu-clock --append ./tasks children
    timed 90 "$(milliseconds first)" 110
    [[ $(json .complete) == false ]]
}

# The command works until the recorder has failed, and then some more.
outlast='until grep -q "stopped early" said; do ./split 0.1; done; touch finished'

@test "at the file size limit sampling stops, the command finishes, and the file is kept" {
    status=0
    prlimit --fsize=12000 oprec sh -c "$outlast" 2>said || status=$?
    [[ $status == 125 && -e finished && $(json .complete) == false ]]
    grep "ulimit -f" said
    assert_split comm:split
}

@test "on a full disk likewise; one that is full at the start runs nothing" {
    need_root
    mkdir disk
    unshare -m mount -t tmpfs none disk || skip "cannot mount a small disk here"
    # shellcheck disable=SC2016 # for the inner shell
    run -125 unshare -m sh -c 'mount -t tmpfs -o size=12k none disk
        oprec -d disk sh -c "$0" 2>said; status=$?
        oprec -d disk touch ran; cp disk/oprec.data .; exit $status' "$outlast"
    contains "$output" "free some space"
    grep "No space left on device; free some space" said
    [[ -e finished && ! -e ran && $(json .complete) == false ]]
    assert_split comm:split
}

@test "a closed pipe ends the recording and not the command" {
    oprec -o - sh -c "$outlast" 2>said | head -c 1 >/dev/null
    [[ ${PIPESTATUS[0]} == 125 && -e finished ]]
    grep "its reader has gone" said
}

# with_unsampled FILTER: adds the kernel's milliseconds, where only user mode was sampled.
with_unsampled() {
    json "$1"' + if .events[0].name | endswith(":u") then .runs[0].kernel_ns / 1e6 else 0 end' --header
}

@test "a reader that stalls loses nothing and holds up nothing" {
    oprec -e cpu-clock -F 20000 -o - sh -c './split 1; touch finished' |
        { eventually test -e finished >&2 && cat >oprec.data; }
    timed 950 "$(with_unsampled '(.events[0].weight + .lost * 50000) / 1e6')" 1080
}

@test "when the recorder is stopped for a second, kept plus lost matches the CPU time" {
    # shellcheck disable=SC2016
    run -0 oprec -e cpu-clock -F 4000 -m 64K sh -c \
        './split 0.2; kill -STOP $PPID; ./split 1; kill -CONT $PPID; sleep 0.3; ./split 0.2'
    contains "$output" "the kernel lost"
    between 1000 "$(json .lost)" 4100
    timed 1330 "$(with_unsampled '(.events[0].samples + .lost) / 4')" 1520
    contains "$(warnings)" --buffer-size
}

@test "a program that starts while records of mappings are lost is named once the recorder is back" {
    # shellcheck disable=SC2016
    run -0 oprec -e cpu-clock -F 500 -m 32K taskset -c "$(one_cpu)" bash -c \
        'kill -STOP $PPID; for _ in {1..100}; do /bin/true; done; (sleep 0.2; kill -CONT $PPID) & exec ./split 1.2'
    contains "$output" "missed which code programs loaded"
    timed 400 "$(milliseconds hot comm:split)" 920
    contains "$(oprep comm:split)" /split
}

@test "a loss at the very end is counted too" {
    printf '%s\n' 6.0 "$(uname -r)" | sort -CV || skip "needs Linux 6.0"
    # shellcheck disable=SC2016
    start oprec -e cpu-clock -F 4000 -m 16K sh -c 'kill -STOP $PPID; ./split 0.5; touch finished'
    eventually test -e finished
    eventually pgrep -P $! -r Z
    kill -CONT $!
    wait $!
    timed 470 "$(with_unsampled '(.events[0].samples + .lost) / 4')" 560
}

@test "without root or locked memory, two recorders get smaller rings or the limit is named" {
    # A user's profilers share one allowance, so this test has a user that no other test has.
    ((EUID == 0)) || skip "needs root, to become a user with no other profiler"
    export USER_ID=65533
    run unprivileged prlimit --memlock=0 oprec -m 64M -o outer oprec -o inner sh -c './split; touch ran'
    contains "$output" "buffers were cut"
    if ((status == 0)); then
        assert_split inner
    else
        [[ $status == 125 && ! -e ran && ! -e inner ]]
        contains "$output" "ulimit -l"
    fi
    unprivileged prlimit --memlock=0 oprec -g ./split
    assert_split
}

@test "any low descriptor limit gives the right profile, or is named" {
    for limit in {6..20} 24 28 $((32 + 4 * $(nproc --all))); do
        rm -f oprec.data
        run prlimit --nofile="$limit" oprec -e page-faults:1:u sh -c 'exec ./quarters'
        if ((status == 0)); then
            assert_quarters
        else
            [[ $status == 125 && ! -e oprec.data ]]
            contains "$output" "ulimit -n"
        fi
    done
    ((status == 0))
}

# tests/replay/scale_test.c has the next three at ten times the size.
@test "200 threads on attach are all sampled, or the descriptor limit is named" {
    workload tasks
    start ./tasks crowd 200
    target=$!
    eventually test -e ready
    refused "ulimit -n" prlimit --nofile=100 oprec --pid=$target
    needed=$((200 * (2 * $(nproc --all) + 1) + 100))
    prlimit --nofile=100:$needed true || skip "needs $needed descriptors"
    launch prlimit --nofile=100:$needed oprec -e cpu-clock -F 10000 --pid=$target
    touch go
    wait "$RECORDER"
    [[ $(json '[.rows[] | select(.symbol == "blink")] | length' -l --by=thread) == 200 ]]
    timed 360 "$(milliseconds blink)" 560
}

@test "2,000 forks: every process is there" {
    workload tasks -static
    oprec -e cpu-clock taskset -c "$(one_cpu)" ./tasks forks 2000
    [[ $(json .lost) == 0 && $(oprep --dump | grep -c '^process ') == 2002 ]]
    timed 90 "$(milliseconds first)" 110
}

@test "memory stays flat over 10 rotations and 10,000 short processes" {
    ! sanitized || skip "a sanitizer holds on to freed memory"
    workload tasks -static
    # shellcheck disable=SC2016
    oprec --rotate=50ms -F 100 taskset -c "$(one_cpu)" sh -c 'for forks in 1000 10000; do ./tasks forks $forks
        until [ $(ls | grep -c Z$) -gt $((forks / 900)) ]; do sleep 0.1; done
        awk "/^VmHWM/ { print \$2 }" /proc/$PPID/status; done' >peaks
    between 0 $(($(tail -n 1 peaks) - $(head -n 1 peaks))) 3000
}

@test "100,000 mappings leave the totals right" {
    workload tasks
    oprec -e cpu-clock -m 16M ./tasks mappings 100000
    for name in first second third fourth; do timed 90 "$(milliseconds $name)" 110; done
}

@test "a pid that is used again is another process" {
    need_root
    unshare -pf --mount-proc true || skip "cannot make a PID namespace here"
    workload tasks
    # The file belongs to the new namespace. The sleep lets oprec's own threads get their ids first.
    again='echo 99 >/proc/sys/kernel/ns_last_pid'
    unshare -pf --mount-proc oprec -e cpu-clock sh -c "sleep 0.5; $again; ./split; $again; ./tasks orphans; :"
    [[ $(json '[.rows[] | select(.pid == 100 and .process != "sh").command] | unique | join(",")' \
        --by=process) == './split,./tasks orphans' ]]
    assert_split comm:split
    timed 90 "$(milliseconds first comm:tasks)" 110
}
