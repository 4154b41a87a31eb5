#!/usr/bin/env bats
# A traced program does what it would do alone.
load ../common
load timers

@test "no call with a timeout is cut short by a signal that the program ignores" {
    workload bystander -lm
    by_timers -q ./bystander timeouts
    timeout 20 oprec --sampler=timer -q ./bystander pestered
}

@test "no transfer is cut short" {
    workload bystander -lm
    by_timers -q ./bystander transfers
    by_timers -q ./bystander sockets
}

@test "the environment, the status, and the signals of a plain program are its own" {
    local show='grep -E "^Sig(Blk|Ign|Cgt)" /proc/self/status; env | grep -v ^_= | sort | cksum'
    same <(sh -c "$show") <(by_timers -q sh -c "$show")
    run -7 by_timers -q sh -c 'exit 7'
    # shellcheck disable=SC2016 # for the inner shell
    run -143 by_timers -q sh -c 'kill $$'
    run -127 by_timers ./missing
}

@test "if oprec is killed at any moment, the program runs on" {
    workload bystander -lm
    for round in {1..12}; do
        rm -f ready stop
        start oprec --sampler=timer -q ./bystander storm >said
        eventually test -e ready
        sleep "0.0$round"
        kill -KILL $!
        wait $! || true
        touch stop
        eventually grep -q . said
        equal "$(<said)" "all is well"
    done
}

@test "so it does when the recording ends first, and attaches come and go" {
    need_attach
    workload bystander -lm
    start ./bystander storm >said
    local target=$!
    eventually test -e ready
    for _ in {1..6}; do
        by_timers -q --wall --duration=50ms --pid=$target
    done
    touch stop
    wait $target
    equal "$(<said)" "all is well"
}

@test "a program that calls exec just as it is attached to runs on" {
    need_attach
    echo '[ -e stop ] || exec sh again' >again
    start sh again
    local target=$!
    for _ in {1..10}; do
        by_timers -q --duration=20ms --pid=$target
    done
    touch stop
    wait $target
}

state_of() { cut -d' ' -f3 "/proc/$1/stat"; }
is_stopped() { [[ $(state_of "$1") == T ]]; }

@test "job control: the program takes SIGTSTP in its own way, and then oprec stops with it" {
    # A process group that has no parent in its session would disregard the signal.
    cat >job <<'END'
set -m
oprec --sampler=timer -q bash -c 'trap "touch tidied; kill -STOP $$" TSTP; touch ready; until [ -e go ]; do :; done' &
echo $! >pid
cat over # a loop would end, and this shell with it, as soon as the job stops
END
    mkfifo over
    start env --default-signal=TSTP bash job
    eventually test -e ready -a -s pid
    kill -TSTP -- "-$(<pid)"
    eventually is_stopped "$(<pid)"
    [[ -e tidied ]]
    touch go
    kill -CONT -- "-$(<pid)"
    eventually test ! -e "/proc/$(<pid)/task"
    echo >over
    contains "$(oprep --dump | tail -n 1)" "reason=1 status=0"
}

@test "SIGUSR1 reaches the program, and does not end oprec" {
    start oprec --sampler=timer -q bash -c 'trap "exit 9" USR1; touch ready; while :; do sleep 0.02; done'
    eventually test -e ready
    kill -USR1 $!
    wait $! || equal $? 9
}

@test "a set-uid child has its privileges, readable or not" {
    need_root
    grep -qx $'NoNewPrivs:\t0' /proc/self/status || skip "set-uid programs gain nothing here"
    install -m 4755 "$(type -P id)" open
    install -m 4711 "$(type -P id)" closed
    [[ $(unprivileged ./open -u) == 0 ]] || skip "needs a folder in which set-uid works"
    run -0 --separate-stderr unprivileged oprec --sampler=timer sh -c './open -u; ./closed -u; id -u'
    equal "$(xargs <<<"$output")" "0 0 65534"
    # shellcheck disable=SC2154 # `run` sets it
    equal "$(grep -cE "'(open|closed)' was not sampled" <<<"$stderr")" 2
}

@test "LeakSanitizer still finds a leak" {
    echo 'void *malloc(unsigned long); void *volatile p; int main(void) { for (int i = 0; i < 9; i++) p = malloc(9); }' >leak.c
    gcc -fsanitize=address -o leak leak.c 2>/dev/null || skip "needs libasan"
    gcc -fsanitize=address -static-libasan -s -o stripped leak.c
    for program in leak stripped; do
        run -0 by_timers env -u ASAN_OPTIONS sh -c "./$program; true"
        contains "$output" "byte(s) leaked"
        contains "$output" "'$program' was not sampled, as it has LeakSanitizer"
    done
}

@test "strace and gdb can trace their children" {
    need strace gdb
    run -0 by_timers sh -c 'strace -e trace=exit_group true && gdb -q -nx -batch -ex run /bin/true'
    contains "$output" "exit_group(0)"
    contains "$output" "exited normally"
    contains "$output" "'strace' was not sampled"
}

@test "a debugger in the recording can attach to a process in it" {
    need strace
    need_attach
    # shellcheck disable=SC2016 # for the inner shell
    run -0 by_timers sh -c 'sleep 1 & strace -e trace=exit_group -p $!'
    contains "$output" "exit_group(0)"
}

@test "so can gdb from outside" {
    need gdb
    need_attach
    workload split
    # shellcheck disable=SC2016 # for the inner shell
    start oprec --sampler=timer sh -c 'echo $$ >pid; exec ./split 60' 2>said
    eventually test -s pid
    run gdb -q -nx -batch -p "$(<pid)" -ex kill
    contains "$output" killed
    wait $! || true
    contains "$(<said)" "was wanted by a debugger"
}

@test "a program with a seccomp filter of its own makes no call for us" {
    workload bystander -lm
    run -0 by_timers -g ./bystander sandboxed echo survived
    contains "$output" survived
    contains "$output" "has a seccomp filter of its own"
    timed 170 "$(spent ';sandboxed[; ]')" 250
    for microseconds in {0..300..15}; do by_timers -q ./bystander sandboxed-at-once "${microseconds}e-6"; done
}

@test "CPython's own tests of select, poll and threads' signals pass" {
    /usr/bin/python3 -c 'import test.test_select' 2>/dev/null || skip "needs libpython3.11-testsuite"
    by_timers -q -g /usr/bin/python3 -m test -q test_select test_epoll test_threadsignals
}
