# Recording a command.
load ../common
load recorder

@test "a command's 75:25 split is reported, and the summary says what to do next" {
    run -0 oprec ./split
    [[ $output =~ [0-9,]+\ samples\ of\ .*0\ lost,\ covering\ (9.|100)%.*wrote\ .*B\ to\ oprec.data ]]
    contains "$output" "next: oprep --why"
    assert_split
    [[ $(stat -c %a oprec.data) == 600 && $(json .complete) == true ]]
}

@test "the split is reported without root" {
    unprivileged oprec ./split
    unprivileged oprep --symbols
    assert_split
}

@test "PM_CYC:100000 system-wide works on any machine, and says what it used" {
    need_system_wide
    run -0 oprec --events=PM_CYC:100000 --system-wide ./split 0.15
    [[ $(json '.events[0].requested') == PM_CYC:100000 ]]
    contains "$output" "samples of $(json '.events[0].name')"
    [[ $(json '.events[0].unit') == cycles ]] || contains "$(warnings)" "cpu-clock"
    assert_split "image:$WORK/split"
}

@test "several events are recorded side by side, each at its own rate" {
    need_sampling kernel # the workload's 0.4 s are of both modes
    oprec -e cpu-clock:1000000:0:1:1 -e 'task-clock/period=2000000/uk' ./split
    timed 370 "$(json '.events[0].samples')" 450
    timed 185 "$(json '.events[1].samples')" 225
}

@test "-F sets the rate" {
    oprec -e cpu-clock -F 500 ./split
    timed 185 "$(samples)" 225
}

@test "every sample has its time, thread and CPU" {
    cpu=$(taskset -pc $$ | grep -oE '[0-9]+$')
    # shellcheck disable=SC2016
    oprec taskset -c "$cpu" sh -c 'echo $$ >pid; exec ./split'
    assert_split "cpu:$cpu" "tid:$(<pid)" comm:split
    between 1 "$(samples --time=0-0.2s)" "$(($(samples) * 6 / 10))"
}

@test "children forked without exec get a quarter each, by name" {
    workload tasks
    oprec ./tasks children
    for name in first second third fourth; do timed 22 "$(user_share $name)" 28; done
}

@test "recording goes on after the main thread exits" {
    workload tasks
    oprec -e cpu-clock ./tasks orphans
    timed 90 "$(milliseconds first)" 110
    timed 90 "$(milliseconds second)" 110
}

@test "each process keeps its command line" {
    oprec -e page-faults:1:u sh -c './quarters 0.3 "two words"; ./quarters 0.2'
    run -0 oprep --by=process
    contains "$output" "./quarters 0.3 'two words'"
    contains "$output" "./quarters 0.2"
}

@test "the command's status is passed on, and its profile kept" {
    run -3 count_faults sh -c './quarters; exit 3'
    contains "$output" "sh exited with status 3"
    assert_quarters
    # shellcheck disable=SC2016
    run -134 count_faults sh -c 'ulimit -c 0; ./quarters; kill -ABRT $$'
    contains "$output" "ended by signal 6"
    assert_quarters
    run -125 oprec sh -c 'exit 125'
    contains "$output" "sh exited with status 125"
}

@test "the command is found as a shell finds it" {
    mkdir -p folder/quarters plain
    touch plain/quarters
    PATH=$WORK/folder:$WORK/plain:/nowhere::$PATH count_faults quarters
    assert_quarters
    echo 'exit 7' >script && chmod +x script
    run -7 oprec ./script
    run -0 env -u PATH "$BUILD/oprec" true
    run -126 oprec ./plain/quarters
    contains "$output" "chmod +x"
    run -126 oprec ./plain
    contains "$output" "is a folder"
    run -127 oprec tasks-that-do-not-exist
    run -127 env PATH=/nowhere "$BUILD/oprec" script
    contains "$output" "write ./script"
    printf '#!/bin/sh\r\n' >script
    run -127 oprec ./script
    contains "$output" CRLF
}

@test "options after the command are the command's" {
    run -0 --separate-stderr oprec -q echo -g --help -o x
    [[ $output == "-g --help -o x" && -z $stderr ]]
}

@test "the command keeps its input, signals, limits and descriptors" {
    look='cat; grep -E "^Sig(Blk|Ign)" /proc/self/status; cat /proc/self/limits; ls /proc/self/fd'
    prepare='ulimit -Sn 200; exec env --ignore-signal=INT,CHLD,HUP --block-signal=USR2 "$@"'
    sh -c "$prepare" - bash -c "$look" <<<"some input" >plain
    sh -c "$prepare" - oprec bash -c "$look" <<<"some input" >recorded
    grep -q "some input" plain
    diff plain recorded
}

@test "SIGTERM reaches the command, and the recording is whole" {
    start oprec ./split 60
    eventually has_samples
    kill -TERM $!
    status=0 && wait $! || status=$?
    [[ $status == 143 && $(json .complete) == true ]]
}

@test "true gets no samples, and both programs say why and what to change" {
    run -0 oprec -e cpu-clock -F 10 true
    contains "$output" "no samples: the target did too little"
    contains "$output" "sample more often"
    run -0 oprep
    contains "$output" "no samples"
}

@test "unsampled kernel time is measured, with the remedy" {
    workload can_sample
    if unprivileged ./can_sample kernel; then
        skip "everyone may sample the kernel here"
    fi
    (($(</proc/sys/kernel/perf_event_paranoid) >= 2)) || skip "everyone may sample the kernel here"
    run -0 unprivileged oprec dd if=/dev/urandom of=/dev/null bs=1M count=100
    for said in "$output" "$(warnings)"; do
        [[ $said =~ samples\ cover\ only\ [0-9]%.*Kernel\ time ]]
        contains "$said" CAP_PERFMON
    done
    equal "$(grep -o perf_event_paranoid <<<"$output $(warnings)" | wc -l)" 1
}

@test "2,000 short processes: the share of CPU time covered is told" {
    workload tasks
    run -0 oprec -e cpu-clock -F 100 ./tasks forks 2000
    [[ $output =~ covering\ ([0-9]+)% ]]
    between 1 "${BASH_REMATCH[1]}" 89
    contains "$(warnings)" "samples cover only ${BASH_REMATCH[1]}%"
}

@test "a set-uid program that cannot be followed is named" {
    need_root
    install -m 4755 -o 65534 split suid
    [[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "the test folder ignores set-uid"
    [[ $(</proc/sys/fs/suid_dumpable) != 1 ]] || skip "fs.suid_dumpable is 1"
    run -0 oprec ./suid 0.05
    contains "$output" "'suid' was not sampled"
}

@test "--delay and --duration record a part, and the command runs on" {
    workload tasks
    mkfifo gate
    start oprec --delay=1h sh -c './split 0.2; echo >gate'
    cat gate
    wait $!
    [[ $(samples) == 0 ]]
    start oprec --duration=300ms sh -c './split 0.2; cat gate; ./tasks children; exit 4'
    eventually eval 'has_samples && json .complete | grep true'
    echo >gate
    status=0 && wait $! || status=$?
    [[ $status == 4 && $(share first) == 0 ]]
    between 50 "$(share hot)" 100
    count_faults --delay=50ms ./quarters 0.5
    assert_quarters
}

@test "--paused waits for SIGUSR2, which also pauses again" {
    # shellcheck disable=SC2016
    count_faults --paused sh -c './quarters; kill -USR2 $PPID; ./quarters 0.5; kill -USR2 $PPID; ./quarters 0.5'
    assert_quarters
}

@test "a resume that meets a fork loses no samples" {
    workload faults
    # shellcheck disable=SC2016
    oprec --paused --repeat=40 -e page-faults:1:u sh -c './faults 500; kill -USR2 $PPID; sleep 0.1; ./faults 1000'
    between 40000 "$(json '.rows[0].samples[0]' --symbols comm:faults)" 40200
}

@test "--repeat and --append keep runs apart" {
    run -0 count_faults --repeat=2 ./quarters
    contains "$output" "in 2 runs"
    count_faults --append sh -c './quarters; ./quarters; ./quarters'
    assert_quarters run:2
    equal "$(json '.rows[] | select(.symbol == "hot").samples[0]' --symbols run:3)" 225
    [[ $(json .complete) == true && ! -e oprec.data.old ]]
}

@test "--cpu samples only those CPUs" {
    read -r -a cpus < <(lscpu -p=cpu --online | grep -v '#' | xargs)
    taskset -c "${cpus[1]:-none}" taskset -c "${cpus[0]}" true || skip "needs two CPUs"
    count_faults --cpu="${cpus[1]}" sh -c "taskset -c ${cpus[0]} ./quarters; taskset -c ${cpus[1]} ./quarters"
    assert_quarters
    assert_quarters "cpu:${cpus[1]}"
}

@test "-t and -c become the report's default split, and -l is accepted" {
    workload tasks
    oprec -l -t ./tasks orphans
    [[ $(json '[.rows[] | select(.percent[0] > 30) | .tid] | unique | length') == 2 ]]
    oprec -c ./split 0.1
    [[ $(json '.rows[0].cpu | type') == number ]]
}

@test "0.9 s of sleep beside 0.3 s of work is reported under the function that slept" {
    need_sampling kernel
    workload tasks
    oprec -e cpu-clock --off-cpu ./tasks sleeper
    doze=$(json '.rows[] | select(.symbol == "doze") | .total_weight[1] / 1e6' --callgraph)
    timed 855 "$doze" 945
    busy=$(json '[.rows[] | select(.symbol | IN("first", "second", "third")).total_weight[0]] | add / 1e6' --callgraph)
    timed 285 "$busy" 315
    [[ $(json '.events[1] | .name + " " + .unit') == "off-cpu ns" ]]
}
