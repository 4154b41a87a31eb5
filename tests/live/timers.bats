#!/usr/bin/env bats
# The timer source gives a true profile. tests/live/tracer.bats has what it must leave alone.
load ../common
load timers

one_round() { workload split -DFOR_TIMERS "$@"; }

# At 250 Hz a stretch of running is known to within a tick or two at either end.
assert_seconds() {
    timed 420 "$(spent ';main;hot[; ]' "$@")" 480
    timed 120 "$(spent ';main;cold[; ]' "$@")" 180
}

@test "where perf is forbidden, an ordinary user gets a profile with no flag, and is told how" {
    workload without_perf
    one_round
    run -0 unprivileged ./without_perf oprec -g ./split 0.6
    contains "$output" "of cpu-clock (by CPU timers), 0 lost"
    contains "$output" "perf events would give more samples at less cost, but a seccomp filter"
    lacks "$output" warning
    assert_seconds
    timed 97 "$(json .whole_stacks_percent)" 100
    contains "$(oprep --symbols)" "cpu-clock (by CPU timers)"
}

@test "what needs perf events is refused before the command runs" {
    workload without_perf
    for options in '-e instructions' '-e cpu-clock,task-clock' '-e cycles --no-fallback' --data -b \
        -c --cpu=0 --span=main --system-wide '--count -e cycles' '--count -t' '--count --interval=1'; do
        # shellcheck disable=SC2086 # several words
        run -125 oprec --sampler=timer $options touch ran
        contains "$output" "needs perf events"
    done
    for options in --sampler=perf --no-fallback '-e page-faults'; do
        # shellcheck disable=SC2086 # several words
        run -125 ./without_perf oprec $options touch ran
        contains "$output" seccomp
    done
    run -125 oprec --sampler=fast touch ran
    [[ ! -e ran && ! -e oprec.data ]]
}

@test "cycles become the clock, and a mode or a rate is obeyed" {
    one_round
    by_timers -q -g -e cycles:u -F 50 ./split 0.6
    equal "$(json '.events[0].name')" cpu-clock:u
    timed 26 "$(json '.events[0].samples')" 31
    run -0 by_timers -F 20000 ./split 0.05
    contains "$output" "CPU timers give at most"
}

@test "static and musl programs" {
    one_round -static
    by_timers -q -g ./split 0.6
    assert_seconds
    need musl-gcc
    for linking in -static -pie; do
        musl-gcc -O2 -g -fPIE -D_GNU_SOURCE -DFOR_TIMERS $linking -o split "$WORKLOADS/split.c"
        by_timers -q -g ./split 0.6
        assert_seconds
    done
}

@test "forks, a shell's children, and an exec from a thread" {
    one_round
    workload bystander -lm
    by_timers -q -g sh -c '(./split 0.2; true) & ./bystander exec-from-thread ./split 0.4; wait'
    timed 410 "$(spent '^split;.*;main;hot[; ]')" 490
    run -0 oprep --processes
    contains "$output" "./split 0.4"
    contains "$output" "./bystander exec-from-thread"
}

@test "threads that block every signal are sampled, and see none of ours" {
    workload bystander -lm
    by_timers -q -g ./bystander signals
    timed 180 "$(spent ';signals;masked[; ]')" 230
    timed 180 $(($(spent ';masked[; ]') - $(spent ';signals;masked[; ]'))) 230
}

@test "a library that takes another's address does not get its samples" {
    for name in one two; do
        printf '#include "%s/burn.h"\nvoid in_%s(void) { burn_through_ticks(0.02); }\n' "$WORKLOADS" $name |
            gcc -O1 -shared -fPIC -D_GNU_SOURCE -o $name.so -x c -
    done
    gcc -o swap -x c - -ldl <<'END'
#include <dlfcn.h>
int main(void)
{
    for (int i = 0; i < 30; i++) {
        void *library = dlopen(i % 3 ? "./one.so" : "./two.so", RTLD_NOW);
        ((void (*)(void))dlsym(library, i % 3 ? "in_one" : "in_two"))();
        dlclose(library);
    }
}
END
    by_timers -q -g ./swap
    timed 360 "$(spent ';main;in_one[; ]')" 480
    timed 170 "$(spent ';main;in_two[; ]')" 250
}

@test "time in the kernel is a row of its own, under the call that caused it" {
    workload requests
    by_timers -q -g ./requests
    timed 280 "$(spent ';copy;.*read;\[kernel\]')" 320
}

# The program says how long its parts took.
assert_requests() {
    local small big kernel
    read -r small big kernel <took
    timed $((small * 90 / 100)) "$(spent ';many_small;')" $((small * 105 / 100))
    timed $((big * 95 / 100)) "$(spent ';one_big;')" $((big * 105 / 100))
    timed 280 "$(spent '\[kernel\] ')" 350
    timed $(((small + big + kernel) * 98 / 100)) "$(spent .)" $((small + big + kernel + 100))
    timed 270 "$(json '.rows[] | select(.symbol == "many_small" and .kind == "sleep").count' --waits)" 330
}

@test "--wall accounts for the whole of a thread's life, and gives short waits their callers" {
    workload requests
    by_timers -q --wall ./requests >took
    assert_requests
}

@test "so it does with perf events in user mode only, and needs no warning" {
    need_sampling
    workload requests
    unprivileged oprec --wall -e cpu-clock:u ./requests >took 2>said
    assert_requests
    lacks "$(<said)" warning
}

@test "a loop that keeps step with the kernel's tick is warned of, and a busy one is not" {
    gcc -O1 -D_GNU_SOURCE -I"$WORKLOADS" -o ticker -x c - <<'END'
#include "burn.h"
int main(void)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (int i = 0; i < 80; i++) {
        next.tv_nsec += 20000000;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, 0);
        burn(0.004);
    }
}
END
    one_round
    run -0 by_timers ./split 0.4
    lacks "$output" "in step"
    # Others' turns on the CPU would put it out of step.
    chrt --fifo 1 true || skip "needs real-time priority"
    run -0 chrt --fifo 1 oprec --sampler=timer ./ticker
    contains "$output" "'ticker' wakes in step with the kernel's tick"
}

@test "a program that only sleeps has its stack and its one wait" {
    by_timers -q --wall sleep 0.3
    timed 290 "$(spent 'nanosleep;\[sleep\]')" 400
    equal "$(spent 'truncated|unmapped')" 0
}

@test "an attach gives every thread a timer, and leaves none behind" {
    need_attach
    [[ -e /proc/self/timers ]] || skip "needs /proc/PID/timers"
    workload tasks
    start ./tasks crowd 8
    local target=$!
    has_timers() { (($(grep -c ^ID "/proc/$target/timers" || true) == $1)); }
    eventually test -e ready
    start oprec --sampler=timer -q --pid=$target
    eventually has_timers 9
    kill -INT $!
    wait $!
    has_timers 0
    run -1 is_traced $target
}

@test "an attach has the true shares" {
    need_attach
    one_round
    mkfifo gate
    start sh -c 'read -r _ <gate; exec ./split 0.6'
    local target=$!
    start oprec --sampler=timer -q -g --pid=$target
    eventually test -e oprec.data
    echo >gate
    wait $!
    assert_seconds
}

@test "an attach from under a seccomp filter samples a process that has none" {
    need_attach
    grep -q $'^Seccomp:\t0' /proc/self/status || skip "needs a shell without a filter"
    workload without_perf
    start sh -c 'while :; do :; done'
    run -0 ./without_perf oprec --pid=$! --duration=0.3
    lacks "$output" "of its own"
    between 1 "$(json '.events[0].samples' --header)" 1000
}

@test "--repeat, --baseline, --rotate and --delay" {
    one_round
    cp split old
    by_timers -q -g --repeat=2 --baseline=./old ./split 0.3
    assert_seconds
    assert_seconds oprec.data.old
    by_timers -q -g --rotate=200ms -o part ./split 0.6
    local parts=(part.*)
    ((${#parts[@]} >= 3))
    assert_seconds "${parts[@]}"
    by_timers -q --delay=10s ./split 0.1
    equal "$(json '.events[0].samples')" 0
}

@test "the spans of <oprec.h> are all there" {
    workload spans
    by_timers -q --wall ./spans family 500
    equal "$(json '.rows[] | select(.name == "outer").count' --spans)" 2000
}

@test "coverage is checked against the CPU time, and children that run on are told of" {
    one_round
    run -0 by_timers sh -c './split 0.3; (sleep 1 >/dev/null 2>&1 3>&- &)'
    [[ $output =~ covering\ (9[0-9]|100)%\ of\ 3[0-9][0-9]\ ms ]]
    contains "$output" "child processes were still running"
}

@test "--count gives what rusage knows" {
    workload without_perf
    workload quarters
    one_round
    ./without_perf oprec --count --format=json -o counts ./split 0.2
    equal "$(jq -r '[.events[].name] | join(" ")' counts)" "task-clock context-switches page-faults"
    timed 195e6 "$(jq '.events[0].count' counts)" 260e6
    contains "$(jq -r '.warnings[]' counts)" rusage
    by_timers --count --repeat=2 --format=json -e minor-faults -o counts ./quarters
    between 100 "$(jq '.events[0].count' counts)" 1000
}
