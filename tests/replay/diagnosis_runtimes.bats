#!/usr/bin/env bats
# The findings of --why for what programs in Python, Node, Java and Go do, with exact answers.
load ../common

# findings [ARGUMENT...]: "cause symbol milliseconds", one to a line.
findings() { json '.rows[] | "\(.cause) \(.symbol) \(.at_most_ns / 1e6 | round)"' --why "$@"; }
first() { json ".rows[0].$1" --why "${@:2}"; }
finds() { same <(findings "${@:2}") - <<<"$1"; }

@test "the next command of a lock shows it, however many threads are idle" {
    local i
    {
        printf '%s\n' wall 'thread main' 'wait 0 600000 main;post lock' 'run 600000 700000 main;print'
        for i in {1..12}; do printf '%s\n' "thread pool$i" "run 0 10000 run;work" "wait 10000 690000 run;take$i idle"; done
    } | forge
    contains "$(eval "$(first next)")" post
}

# turns KIND CPUS LINES: in those lines "first" works for a second, and hardly waits. "second" waits for nearly all of it.
turns() {
    forge <<END
wall
meta cpus-allowed $2
thread first
wait 0 20000 run;update $1
$3
thread second
wait 0 900000 run;update $1
END
}

@test "threads that fight for the GIL get it first, though the path's thread kept getting it" {
    turns gil 4 $'run 20000 520000 run;update\nwait 520000 1000000 run;update runnable'
    finds 'gil update 1000'
    turns gil 1 'run 20000 1000000 run;update'
    finds 'hot-code update 1000'
}

@test "a thread that now and then wants the GIL is no fight for it" {
    forge <<'END'
wall
thread main
run 0 1000000 main;crunch
thread heartbeat
wait 0 900000 run;beat gil
END
    finds 'hot-code crunch 1000'
}

@test "a sleep under a lock is put down to the lock, though the path's thread kept getting it" {
    turns lock 4 'wait 20000 1000000 run;update;fetch sleep'
    finds 'lock update 1000'
    contains "$(first text)" 'the holder was sleeping in fetch'
}

@test "threads that idle on a semaphore beside the path are no queue" {
    forge <<'END'
wall
thread first
run 0 1000000 run;work;crunch
thread second
wait 0 900000 run;work lock
END
    finds 'hot-code crunch 1000'
}

@test "a heap's faults are not laid on the few calls that were seen" {
    printf '%s\n' wall 'samples 97 main;grow' 'samples 3 main;grow;syscall' 'samples 900 [kernel]' \
        'tally kernel_ns 900000000' 'tally minor_faults 500000' | forge
    finds 'page-faults grow 1000'
}

@test "a collector's pause without callers goes to the line that allocates" {
    printf '%s\n' wall 'run 0 300000 main;render' 'wait 300000 400000 main;render gc' \
        'wait 400000 1000000 [runtime] gc' | forge
    finds 'collector render 1000'
}

@test "an event loop that waits for its timers says so, and names no pipe of its own" {
    printf '%s\n' wall 'call epoll_wait pipe:[7]' 'wait 0 500000 main;loop poll !' 'run 500000 501000 main' | forge
    contains "$(first text)" 'waiting for a timer or a timeout, in loop'
    [[ $(first text) != *pipe* ]]
    contains "$(json '.unseen[]' --why)" 'which task, callback or goroutine'
}

@test "a cause that is everywhere has only an example for its place" {
    local i
    { echo wall && for i in {1..9}; do echo "wait $((i - 1))00000 ${i}00000 main;f$i gc"; done; } | forge
    contains "$(first text)" 'in many places, such as f'
}

@test "a thread that only ticks makes no phase serial, however long it waits for a CPU" {
    forge <<'END'
wall
meta cpus-allowed 4
thread main
run 0 1000000 main;crunch
thread heartbeat
run 0 1000 run;beat
wait 1000 150000 run;beat runnable
wait 150000 990000 run;beat sleep
END
    finds 'hot-code crunch 1000'
}

@test "a wrapper's brief helpers make no phase serial, however long they wait for a CPU" {
    local i
    {
        printf '%s\n' wall 'meta cpus-allowed 4' 'thread main' 'run 0 1000000 main;crunch'
        for i in 0 2 4 6; do
            printf '%s\n' "thread helper~$i" "run $((i * 10000)) $((i * 10000 + 4000)) run;help" \
                "wait $((i * 10000 + 4000)) $((i * 10000 + 20000)) run;help runnable"
        done
    } | forge
    finds 'hot-code crunch 1000'
}

@test "a collector's pause without callers marks none of several functions that allocate" {
    printf '%s\n' wall 'run 0 350000 main;parse' 'wait 350000 360000 main;parse gc' 'run 360000 660000 main;print' \
        'wait 660000 671000 main;print gc' 'wait 671000 921000 [runtime] gc' | forge
    [[ $(findings | sed -n 1,2p) == $'hot-code parse 360\nhot-code print 311' ]]
}
