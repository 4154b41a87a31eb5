#!/usr/bin/env bats
# oprec --wall and --off-cpu: what only the kernel and /proc can show of waits.
# oprec can read a wait from /proc only while it lasts. Such waits are long here, since how soon it
# looks is a matter for the benchmark.
load ../common
load recorder

setup() {
    common_setup
    need_sampling
    workload waits
}

# waited PATTERN: the milliseconds off the CPU whose folded stack matches.
waited() {
    local folded
    folded=$(oprep --format=folded --weight event:off-cpu) &&
        PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { ns += $NF } END { print int(ns / 1e6) }' <<<"$folded"
}

all_asleep() { [[ $(cut -d' ' -f3 "/proc/$1"/task/*/stat | xargs) == "S S S" ]]; }
switches() { cat "/proc/$1"/task/*/status | grep ctxt_switches; }
has_warned() { warnings 2>/dev/null | grep "$1"; }

@test "threads that are asleep at the attach have their stacks, and are not disturbed" {
    start ./waits doze
    local target=$!
    eventually all_asleep $target
    sleep 0.05
    before=$(switches $target)
    oprec --off-cpu --pid=$target --duration=1s
    (($(waited ';doze;') >= 2990 && $(waited ';doze;') == $(waited .)))
    (($(waited ';main;doze;') > 0 && $(waited 'truncated') == 0))
    [[ $(switches $target) == "$before" ]]
}

@test "without privilege, long waits have their own stacks, also at the end" {
    (($(</proc/sys/kernel/perf_event_paranoid) >= 2)) || skip "everyone may sample the kernel here"
    run -0 unprivileged oprec --wall ./waits turns
    lacks "$output" perf_event_paranoid
    # Each function has four waits of 250 ms, and many short ones that may or may not be seen.
    (($(waited ';main;nap;.*nanosleep') >= 750 && $(waited ';main;watch;.*poll') >= 750))
    (($(waited ';nap;.*poll|;watch;.*nanosleep|truncated') == 0))
    unprivileged oprec -q --wall --duration=1s timeout 1.3 ./waits doze || (($? == 124))
    (($(waited ';doze;') >= 1000))
}

@test "--wall samples a clock, and refuses to go without one" {
    oprec -q --wall true
    [[ $(oprep --dump | sed -n 's/^event .*name="\([a-z-]*\).*/\1/p' | xargs) == "cpu-clock off-cpu" ]]
    refused "add -e cpu-clock" oprec --wall -e page-faults true
    refused "do not go together" oprec --wall --count true
}

@test "--off-cpu with a clock makes up the kernel's time as --wall does" {
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    unprivileged oprec -q --off-cpu -e cpu-clock dd if=/dev/urandom of=/dev/null bs=1M count=50
    equal "$(json '.rows[0].symbol' --symbols event:cpu-clock)" '[kernel]'
}

@test "very frequent switches get a sample of stacks, and the one long wait keeps its own" {
    need_sampling kernel
    # The ring overflows until oprec has noticed the rate, so the long wait comes well after that.
    run -0 oprec --wall taskset -c 0 ./waits ping-pong 80000 1000
    contains "$output" "threads switched very often"
    (($(waited ';main;nap;') >= 990))
    (($(waited ';ask;') + $(waited ';echo;') > 0))
    run -0 oprec --wall ./waits lock
    lacks "$output" "so often"
}

@test "each thread's life is accounted for, and its time on the run queue is the kernel's" {
    need_sampling kernel
    [[ -r /proc/self/schedstat ]] || skip "needs schedstat"
    taskset -c 0 oprec -q --wall ./waits contend >accounts
    [[ $(wc -l <accounts) == 2 ]]
    while read -r tid life queued; do
        oprep --format=folded --weight "tid:$tid" event:wall >folded
        all=$(awk '/;live[; ]/ { ns += $NF } END { printf "%.0f", ns }' folded)
        runnable=$(awk '/;contend;.*\[runnable\] [0-9]+$/ { ns += $NF } END { printf "%.0f", ns }' folded)
        # The time from a timer's wake-up to the CPU may count as sleep.
        timed 90 $((100 * runnable / queued)) 102
        timed 98 $((100 * all / life)) 102
    done <accounts
}

@test "a wait through several rotated files is one wait, in whatever order they are given" {
    sleep_through 6 --wall --rotate=100ms
    local newest_first sleeps='[.rows[] | select(.kind == "sleep").count] | add'
    mapfile -t newest_first < <(printf '%s\n' part.* | sort -r)
    same <(oprep --waits --format=csv part.*) <(oprep --waits --format=csv "${newest_first[@]}")
    equal "$(json "$sleeps" --waits "${newest_first[@]}")" 1
}

@test "a diff by callers is refused if only one side has those of its kernel time" {
    oprec -q --wall -e cpu-clock:u -o user.data sleep 0.05
    oprec -q --wall --sampler=timer -o timer.data sleep 0.05
    run -0 oprep --diff=user.data timer.data
    run -0 oprep --diff=user.data user.data --mine
    run -1 oprep --diff=user.data timer.data --mine
    contains "$output" "only one side has the callers of its kernel time"
}

@test "the thread that ends a wait is recorded" {
    need_sampling kernel
    need_tracepoint sched:sched_waking
    oprec -q --wall ./waits lock
    # The second thread waits about 150 ms for the mutex, until the first unlocks it.
    oprep --waits --format=csv | grep -E '^lock,queue,1,[0-9]{8,},.*,hog,waits,futex,$'
}

@test "the thread that ends a wait is recorded in a PID namespace too" {
    need_sampling kernel
    need_tracepoint sched:sched_waking
    unshare --pid --fork --mount-proc true || skip "needs PID namespaces"
    unshare --pid --fork --mount-proc oprec -q --wall ./waits lock
    oprep --waits --format=csv | grep -E '^lock,queue,1,[0-9]{8,},.*,hog,waits,futex,$'
}

@test "a sleep that the kernel has restarted is still a sleep" {
    start sleep 60
    local sleeper=$!
    eventually is_blocked_in sleep $sleeper
    kill -STOP $sleeper
    eventually grep -q stopped /proc/$sleeper/status
    kill -CONT $sleeper
    eventually grep -q sleeping /proc/$sleeper/status
    [[ $(</proc/$sleeper/wchan) != 0 ]] || skip "this kernel does not tell where a thread sleeps"
    oprec -q --wall --pid=$sleeper --duration=1s
    equal "$(json '.rows[0].kind' --waits)" sleep
}

@test "a wait has its kind where the kernel may be sampled but its names are hidden" {
    need_root
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    setpriv --bounding-set=-all,+perfmon --inh-caps=-all oprec -q --wall sleep 1
    contains "$(warnings)" "hid its addresses"
    equal "$(json '.rows[0].kind' --waits)" sleep
}

@test "a thread that may not be read keeps the kernel's stack of its wait, and the warning says what is missing" {
    need_root
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    start setpriv --bounding-set=-all,+perfmon,+setuid --inh-caps=-all \
        oprec --wall setpriv --reuid=65534 sleep 60 2>said
    local recorder=$! sleeper
    # The wait lasts until oprec has tried to read it, and then for at least 200 ms more.
    eventually has_warned "may not read those threads"
    sleeper=$(pgrep -P $recorder)
    eventually is_blocked_in sleep "$sleeper"
    sleep 0.2
    kill "$sleeper"
    status=0 && wait $recorder || status=$?
    equal $status 143
    contains "$(<said)" "some waits lack their kind or some frames"
    lacks "$(<said)" "no stacks"
    between 200 "$(waited nanosleep)" 60000
}
