#!/usr/bin/env bats
# oprec --count.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

setup() {
    common_setup
    need_sampling
    workload faults
}

count() { oprec --count --format=json -o counts "$@"; }
got() { jq -r "$1" counts; }
is_counting() { readlink "/proc/$1/fd/"* | grep -q perf_event; }
is_waiting() { is_counting "$1" && grep -q sigtimedwait "/proc/$1/wchan"; }
allowed_cpus() { awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status; }

@test "software counts agree with perf stat within 1%" {
    need_perf
    perf stat -x, -o theirs -e page-faults:u,minor-faults:u ./faults 30000 20000
    count -e page-faults:u,minor-faults:u ./faults 30000 20000
    row=0
    for name in page-faults minor-faults; do
        between 0.99 "$(got ".events[$row].count / $(awk -F, "/$name/ { print \$1 }" theirs)")" 1.01
        row=1
    done
}

@test "the default events, with elapsed time and ratios, go to stderr" {
    workload split
    run -0 --separate-stderr oprec --count sh -c './split 0.2; echo mine'
    [[ $output == mine ]]
    grep -E '^  task-clock +[23][0-9]{2}\.[0-9]{2} ms +100.00% +[01]\.[0-9]{2} CPUs used' <<<"$stderr"
    grep -E '^  page-faults(:u)? +[0-9,]+ +100.00% .* per CPU second' <<<"$stderr"
    grep -E '^  elapsed +[0-9.]+ s' <<<"$stderr"
    can_sample hardware || grep -E '^  cycles +unavailable$' <<<"$stderr"
}

@test "JSON and CSV on stderr are nothing else, and carry the same counts" {
    oprec --count --format=json -e cycles,faults ./faults 5000 2>counts
    [[ $(got '.schema == 1 and .elapsed_ns > 0 and (.events[1] | .count == .raw and .enabled_ns == .running_ns)') == true ]]
    between 5000 "$(got '.events[1].count')" 5200
    oprec --count --format=csv -e faults ./faults 5000 2>table
    [[ $(head -n 1 table) == event,count,unit,* && $(awk -F, '{ print NF }' table | uniq) == 15 ]]
    between 5000 "$(awk -F, 'NR == 2 { print $2 }' table)" 5200
}

@test "a group's members share their times and keep their own counts" {
    count -e '{task-clock,page-faults,major-faults},minor-faults' ./faults 3000 4000
    [[ $(got '[.events[:3][].running_ns] | unique | length') == 1 ]]
    between 7000 "$(got '.events[1].count')" 7200
    between 0 "$(got '.events[2].count')" 50
    between 7000 "$(got '.events[3].count')" 7200
}

@test "-c names real CPUs, and a task that moves is not counted twice" {
    cpus=$(allowed_cpus)
    first=${cpus%%[-,]*} last=${cpus##*[-,]}
    ((first != last)) || skip "needs two CPUs"
    script="taskset -c $first ./faults 30000; taskset -c $last ./faults 10000"
    count -c -e page-faults sh -c "$script"
    between 40000 "$(got '.events[0].count')" 41000
    between 30000 "$(got ".events[0].cpus[] | select(.cpu == $first).count")" 31000
    count -c --cpu="$last" -e page-faults sh -c "$script"
    [[ $(got '[.events[0].cpus[].cpu] | @csv') == "$last" ]]
    between 10000 "$(got '.events[0].count')" 11000
}

@test "-t gives each thread of a command its row and name" {
    for extra in --quiet -c; do
        count -t $extra -e '{task-clock,page-faults},minor-faults' ./faults 1000 4000 9000
        for row in 1 2; do
            for pages in 1000 4000 9000; do
                between $pages "$(got ".events[$row].threads[] | select(.name == \"$pages\").count")" $((pages + 200))
            done
        done
        [[ $(got '[.events[] | .count == ([.threads[].count] | add)] | tojson') == '[true,true,true]' ]]
    done
}

@test "thread names stay text" {
    oprec --count -t -e faults -o text ./faults $'1\e[2J' '=1+1'
    lacks "$(<text)" $'\e'
    oprec --count -t -e faults --format=csv -o table ./faults '=1+1'
    lacks "$(<table)" ',=1+1'
}

@test "--pid and --tid count threads made after the attach, once" {
    mkfifo go
    for option in --pid --tid; do
        FAULTS_GO=go start ./faults 2000 6000
        eventually is_blocked_in faults $!
        start oprec --count --format=json -o counts -t -e page-faults $option $!
        counter=$!
        eventually is_waiting $counter
        : >go
        wait $counter
        between 8000 "$(got '.events[0].count')" 8200
        between 6000 "$(got '.events[0].threads[1].count')" 6100
    done
}

@test "SIGINT ends an attach with status 0, and what never ran is not counted" {
    start sleep 60
    eventually is_blocked_in sleep $!
    start oprec --count --format=json -o counts -e page-faults --pid $!
    eventually is_waiting $!
    kill -INT $!
    wait $!
    [[ $(got '.events[0] | [.count, .running_ns] | @json') == '[null,0]' ]]
}

@test "--system-wide counts every CPU for the whole time" {
    need_sampling system
    count -s -c -e cpu-clock,page-faults ./faults 20000
    equal "$(got '.events[0].cpus | length')" "$(getconf _NPROCESSORS_ONLN)"
    timed 0.8 "$(got '.events[0].cpus[0].count / .elapsed_ns')" 1.01
    between 20000 "$(got '.events[1].count')" 1e12
}

@test "intervals add up to the total" {
    count --interval=50ms -e page-faults sh -c './faults 3000; sleep 0.3; ./faults 5000'
    between 2 "$(jq -s 'map(select(.time_ns)) | length' counts)" 1000
    jq -se '(.[:-1] | map(.events[0].raw) | add) == .[-1].events[0].count' counts
    jq -se '(.[:-1] | map(.elapsed_ns) | add) == .[-1].elapsed_ns' counts
    between 8000 "$(jq -s '.[-1].events[0].count' counts)" 8600
}

@test "--delay, --duration and --paused count a part, and the command runs on" {
    count --delay=1h -e page-faults ./faults 3000
    [[ $(got '.events[0].count') == null ]]
    # shellcheck disable=SC2016 # the inner shell expands these
    count --duration=1ms -e page-faults sh -c 'while ls -l /proc/$PPID/fd | grep -q perf_event; do :; done; ./faults 90000; touch ended'
    between 0 "$(got '.events[0].raw')" 80000
    [[ -e ended ]]
    # shellcheck disable=SC2016
    count --paused -e page-faults sh -c './faults 50000; kill -USR2 $PPID; sleep 1; ./faults 3000'
    between 3000 "$(got '.events[0].count')" 3600
}

@test "a resume that meets a fork is not lost" {
    # shellcheck disable=SC2016 # the inner shell expands it
    count --paused --repeat=40 -e page-faults sh -c './faults 500; kill -USR2 $PPID; sleep 0.1; ./faults 1000'
    between 1000 "$(got '.events[0].min')" 1600
}

@test "--repeat gives the mean and the spread" {
    echo 0 >n
    # shellcheck disable=SC2016 # the inner shell expands these
    count --repeat=3 -e page-faults sh -c 'read n <n; echo $((n + 10000)) >n; exec ./faults $((n + 10000))'
    [[ $(got .runs) == 3 ]]
    between 20000 "$(got '.events[0].count')" 20300
    between 9900 "$(got '.events[0].stddev')" 10100
    between 30000 "$(got '.events[0].max')" 30300
    oprec --count --repeat=2 -e page-faults ./faults 100 2>&1 | grep -E 'page-faults.* \+- +[0-9.]+%'
}

@test "the command's status is passed on, and a failure ends the repeats" {
    run -3 count --repeat=5 sh -c 'exit 3'
    [[ $(got .runs) == 1 ]]
    contains "$(got '.warnings[]')" "run 1 of 5"
    cp counts before
    run -127 count ./missing
    run -125 count -e nonsense true
    cmp counts before
}

@test "a bad output is refused before the command runs" {
    run -125 oprec --count -o missing/counts touch ran
    oprec -q true
    cp oprec.data before
    run -125 oprec --count -o oprec.data touch ran
    ln -s before link
    run -125 oprec --count -o link touch ran
    cmp oprec.data before
    [[ ! -e ran ]]
    run -125 oprec --count -o /dev/full true
    contains "$output" "No space"
}

@test "without kernel mode, switches are unknown and not zero" {
    need_root
    [[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "needs perf_event_paranoid 2"
    unprivileged oprec --count --format=json sleep 0.01 2>counts
    [[ $(got '.events[:4] | map([.name, .count != null]) | @json') == \
        '[["task-clock",true],["context-switches:u",false],["cpu-migrations:u",false],["page-faults:u",true]]' ]]
    contains "$(got '.warnings[]')" "perf_event_paranoid is 2"
}
