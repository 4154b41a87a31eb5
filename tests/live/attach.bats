# Recording what is running already: processes, threads, a cgroup, the whole system.
load ../common
load recorder

teardown() {
    common_teardown
    [[ -z ${CGROUP:-} ]] || eventually rmdir "$CGROUP"
}

@test "the split is reported on attach, and SIGINT stops cleanly" {
    start ./split 60
    target=$!
    launch oprec --pid=$target
    eventually has_many_samples
    stop
    assert_split
    contains "$(oprep --by=process)" "./split 60"
    kill -0 $target
}

@test "the split is reported on attach without root, which ends with the target" {
    # shellcheck disable=SC2016
    unprivileged sh -c './split 1.5 & oprec --pid=$!'
    assert_split
    [[ $(json .complete) == true ]]
}

@test "threads and children from before and after the attach are all there, once" {
    workload tasks
    start ./tasks family
    eventually test -e ready
    launch oprec -e cpu-clock --pid=$!
    touch go
    wait "$RECORDER"
    for name in first second third fourth; do timed 90 "$(milliseconds $name)" 110; done
}

@test "threads that start during the attach are counted once" {
    workload tasks
    start ./tasks churn 400 >made
    eventually test -e ready
    launch oprec -e cpu-clock -F 10000 --pid=$!
    touch go
    wait "$RECORDER"
    between $(($(<made) * 17 / 10)) "$(milliseconds blink)" $(($(<made) * 28 / 10))
    most=$(json '[.rows[] | select(.symbol == "blink") | .weight[0]] | sort | .[length * 0.95 | floor]' \
        --symbols --by=thread)
    between 1500000 "$most" 3400000
}

# exits_at PATTERN: the main thread exits just as oprec is about to open such a path.
exits_at() {
    workload tasks
    workload leader_exit -shared -fPIC
    start ./tasks heir
    eventually test -e ready
    launch env EXIT_AT="$1" LEADER=$! LD_PRELOAD="$PWD/leader_exit" \
        ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0" oprec -e cpu-clock:u --pid=$!
    [[ -e leave ]]
    touch go
    wait "$RECORDER"
    rm tasks
    between 95 "$(share third)" 100
}

@test "code is named though the main thread exits before its mappings are read" { exits_at '*/task/*/maps'; }
@test "code is named though the main thread exits before its files are opened" { exits_at '/proc/*/root'; }

@test "a server that forks a worker over and over leaves under 1% unmapped" {
    workload tasks
    start ./tasks server
    eventually test -e ready
    oprec --pid=$! --duration=1s
    between 90 "$(user_share serve)" 100
    between 0 "$(json '[.rows[] | select(.image == "[unmapped]") | .percent[0]] | add // 0')" 1
}

@test "--tid follows only that thread, and --pid points a thread's number to it" {
    workload tasks
    start ./tasks family
    target=$!
    eventually test -e ready
    tid=$(find /proc/$target/task -mindepth 1 -maxdepth 1 ! -name $target -printf '%f\n')
    refused "use --tid=$tid or --pid=$target" oprec --pid="$tid"
    launch oprec --tid="$tid"
    touch go
    wait "$RECORDER"
    between 90 "$(user_share first)" 100
}

@test "pids may be listed as pgrep and people write them" {
    start ./split 60
    one=$!
    start ./split 60
    oprec --pid=" $one, $!"$'\r\n' --duration=300MS
    [[ $(json '[.rows[].pid] | unique | length' --by=process) == 2 ]]
}

@test "system-wide from a script, where SIGINT arrives ignored, stops on kill -INT" {
    need_system_wide
    launch env --ignore-signal=INT oprec --system-wide
    ./split
    stop
    assert_split "image:$WORK/split"
    [[ $(json .complete) == true ]]
}

@test "system-wide names a process that ran before, and stops on SIGTERM" {
    need_system_wide
    start ./split 60
    launch oprec -s
    eventually has_many_samples "image:$WORK/split"
    stop TERM
    assert_split "image:$WORK/split"
}

@test "system-wide without root works with CAP_PERFMON" {
    need_root
    need_system_wide
    (($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "this kernel wants CAP_SYS_ADMIN"
    install -m 755 "$BUILD/oprec" .
    setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+perfmon --ambient-caps=+perfmon \
        ./oprec --system-wide ./split
    assert_split "image:$WORK/split"
}

@test "--cgroup samples only that group" {
    need_sampling system
    root=$(findmnt -nf -t cgroup -O perf_event -o TARGET || findmnt -nf -t cgroup2 -o TARGET) || true
    mkdir "${root:-/proc}/${WORK##*/}" 2>/dev/null || skip "cannot make a cgroup here"
    CGROUP=$root/${WORK##*/}
    workload tasks
    launch oprec --cgroup="/${WORK##*/}"
    ./tasks children
    sh -c "echo \$\$ >$CGROUP/cgroup.procs; exec ./split"
    stop
    [[ $(share first) == 0 ]]
    assert_split
}

@test "a thread that sleeps all through an attach has its off-CPU time" {
    start sleep 60
    eventually is_blocked_in sleep $!
    oprec --off-cpu --pid=$! --duration=500ms
    # The file also spans the setting up and the closing, which take longer on a busy machine.
    length=$(oprep --dump | sed -n 's/^end time=\([0-9]*\).*/\1/p')
    between 500000000 "$(json '.events[1].weight')" "$length"
}

screen() { SHELL=$BASH tmux -f /dev/null -S "$WORK/tmux" "$@"; }
shows() { screen capture-pane -pJ | grep -E "$1"; }

@test "a terminal gets a status line, and Ctrl-C ends the recording but not the target" {
    need tmux
    start ./split 60
    screen new-session -d -x 150 "trap : INT; oprec --pid=$!; echo status \$?; read -r -t 30"
    eventually shows 'recording 0:[0-9]+, [1-9][0-9,]* samples, .*B, 0 lost'
    screen send-keys C-c
    eventually shows 'status 0'
    shows 'next: oprep'
    run -1 shows 'recording 0:'
    screen send-keys Enter
    kill -0 $!
}

@test "Ctrl-C reaches a command once, and recording lasts until the command ends" {
    need tmux
    echo "trap 'echo >>interrupts' INT; touch ready; sleep 30; ./split; exit 5" >script
    screen new-session -d -x 150 'trap : INT; oprec sh script; echo status $?; read -r -t 30'
    eventually test -e ready
    eventually pgrep -t "$(screen display -p '#{pane_tty}' | cut -d/ -f3-)" -x sleep
    screen send-keys C-c
    eventually shows 'status 5'
    screen send-keys Enter
    [[ $(wc -l <interrupts) == 1 ]]
    assert_split
}
