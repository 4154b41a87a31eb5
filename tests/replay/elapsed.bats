#!/usr/bin/env bats
# event:elapsed, the critical path, on scripts whose answers are exact.
# shellcheck disable=SC2016 # jq has its own dollars
load ../common

# path [OPREP-ARGUMENT...]: each stack on the path without the program, and its microseconds.
path() {
    local folded
    folded=$(oprep event:elapsed --format=folded --weight "$@" 2>/dev/null) &&
        awk '{ sub(/^[^;]*;/, ""); us[$1] += $2 / 1000 } END { for (s in us) print s, us[s] }' <<<"$folded" | sort
}

total() { json '.events[0].weight' event:elapsed "$@"; }

# relay [WAKER-WORDS]: main waits for a parser, which sleeps first. A cruncher is off the path.
relay() {
    cat <<END
thread app
run 0 10000 main;setup
wait 10000 100000 main;collect lock $*
run 100000 120000 main;finish
thread parser
wait 0 10000 work;take lock ${1:+app main;give}
wait 10000 70000 work;fetch sleep
run 70000 100000 work;parse
wait 100000 120000 work;take lock
thread cruncher
wait 0 10000 work;take lock ${1:+app main;give}
run 10000 90000 work;crunch
wait 90000 120000 work;take lock
END
}

RELAY='main;finish 20000
main;setup 10000
work;fetch;[sleep] 60000
work;parse 30000'

forge_relay() { { printf 'wall\nmeta wakers yes\n' && relay parser 'work;give'; } | forge "$@"; }

@test "the path goes through wakers, and adds up to the elapsed time" {
    forge_relay
    same <(path) - <<<"$RELAY"
    equal "$(total)" 120000000
    run -0 oprep event:elapsed
    contains "$output" "Path: 50.0% running, 50.0% sleep"
    lacks "$output" "rests on"
    run -0 oprep
    lacks "$output" elapsed
}

@test "without wakers it goes to the thread that ran as the wait ended, and says so" {
    { echo wall && relay; } | forge
    same <(path) - <<<"$RELAY"
    contains "$(oprep event:elapsed)" "The path rests on forks, exits and who ran when a wait ended"
}

@test "after the thread that ended a wait has stopped, the rest of the wait is for a CPU" {
    printf '%s\n' wall 'thread app' 'wait 0 25000 main;take lock' 'run 25000 30000 main;use' \
        'thread maker' 'run 0 20000 make' 'wait 20000 30000 rest idle' | forge
    same <(path) - <<<$'main;take;[runnable] 5000\nmain;use 5000\nmake 20000'
}

@test "filters pick from the path, and do not change it" {
    forge_relay
    same <(path tid:101) - <<<$'work;fetch;[sleep] 60000\nwork;parse 30000'
    same <(path comm:parser --focus=parse) - <<<'work;parse 30000'
    same <(path --time=0.06-0.105) - <<<$'main;finish 5000\nwork;fetch;[sleep] 10000\nwork;parse 30000'
    run -1 oprep event:elapsed comm:cruncher
    contains "$output" "matches nothing"
}

@test "every view and format has the same total" {
    forge_relay
    for view in --symbols --tree --lines --callgraph --processes --by=thread --mine; do
        equal "$(total $view)" 120000000
    done
    equal "$(json '.rows[] | "\(.kind) \(.symbol) \(.total_ns)"' --waits event:elapsed)" "sleep fetch 60000000"
    equal "$(oprep event:elapsed --format=jsonl | jq -s 'map(.weight) | add')" 120000000
    equal "$(oprep event:elapsed --format=firefox | jq '[.threads[].samples.weight[]] | add | round')" 120
    equal "$(oprep event:elapsed --format=perf-script | awk '/elapsed:$/ { ns += $(NF - 1) } END { print ns }')" 120000000
    contains "$(oprep event:elapsed --format=svg)" parse
    never_prints crunch oprep event:elapsed --format=svg
    oprep event:elapsed -o path.pb.gz
    contains "$(gzip -dc path.pb.gz | tr -cd '[:print:]')" elapsed
    equal "$(json '[.events[] | "\(.name) \(.weight)"] | join(" ")' event:wall,elapsed)" "wall 360000000 elapsed 120000000"
    equal "$(json '[.rows[].total_ns] | add' --waits event:wall,elapsed)" "$(json '[.rows[].total_ns] | add' --waits)"
}

@test "runs add up, and can be compared" {
    forge_relay old.data
    forge_relay again.data
    equal "$(total old.data again.data)" 240000000
    printf '%s\n' wall 'samples 30 work;parse' | forge
    equal "$(json '.rows[] | select(.symbol == "fetch") | "\(.old) \(.new)"' event:elapsed --symbols --diff=old.data)" "60000000 0"
}

@test "a recording without waits is refused with the remedy" {
    printf '%s\n' flat 'samples 10 main' | forge
    run -1 oprep event:elapsed
    contains "$output" "For elapsed time, record with 'oprec --wall'"
}

@test "a build goes through the child that ended last, its exec and its birth" {
    forge <<END
wall
run 0 2000 make;plan
call pselect6
wait 2000 50000 make;jobs poll
run 50000 51000 make;plan
wait 51000 100000 make;reap child
fork 1000 short
run 1000 30000 cc;short
exit 30000
fork 2000 long
run 2000 5000 make;spawn
exit 5000
exec 5000 102 cc1 long.c
wait 5000 9000 cc;long runnable
run 9000 49000 cc;long
exit 49000
fork 51000 link
run 51000 100000 ld;link
exit 100000
END
    same <(path) - <<END
cc;long 40000
cc;long;[runnable] 4000
ld;link 49000
make;jobs;[poll] 1000
make;plan 3000
make;spawn 3000
END
    contains "$(oprep event:elapsed)" "rests on forks and exits"
}

@test "a reader of a pipe waits for its writer, and a reader of a file or of another host for nobody" {
    script() {
        cat <<END
wall
call read $1
wait 0 50000 main;take io
run 50000 60000 main;use
fork 0 writer
run 0 60000 main;make
END
    }
    script 'pipe:[7]' | forge
    same <(path) - <<<$'main;make 50000\nmain;use 10000'
    for target in /var/table 192.0.2.1:5432; do
        script $target | forge
        same <(path) - <<<$'main;take;[io] 50000\nmain;use 10000'
    done
}

@test "a parent that polls for its child waits for it, and one that merely sleeps does not" {
    script() { printf '%s\n' wall "$@" 'run 90000 100000 main;after' 'fork 0 child' 'run 0 70000 job' 'exit 70000'; }
    script 'wait 0 30000 main;check sleep' 'wait 30000 60000 main;check sleep' 'wait 60000 90000 main;check sleep' | forge
    same <(path) - <<<$'job 70000\nmain;after 10000\nmain;check;[sleep] 20000'
    # The child cannot yet be reaped at the look just after its exit.
    script 'wait 0 50000 main;check sleep' 'wait 50000 70200 main;check sleep' 'wait 70200 90000 main;check sleep' | forge
    same <(path) - <<<$'job 70000\nmain;after 10000\nmain;check;[sleep] 20000'
    script 'wait 0 90000 main;nap sleep' | forge
    same <(path) - <<<$'main;after 10000\nmain;nap;[sleep] 90000'
    script 'wait 0 40000 main;tick sleep' 'wait 40000 75000 main;tick sleep' 'wait 75000 90000 main;tick sleep' | forge
    same <(path) - <<<$'main;after 10000\nmain;tick;[sleep] 90000'
}

@test "so does a shell that polls with sleep" {
    forge <<END
wall
run 0 1000 sh;loop
wait 1000 51000 sh;reap child
wait 51000 101000 sh;reap child
exec 0 200 job
run 0 70000 work
exit 70000
exec 1000 201 sleep 0.05
wait 1000 51000 nap sleep
exit 51000
exec 51000 202 sleep 0.050
wait 51000 101000 nap sleep
exit 101000
END
    same <(path) - <<<$'nap;[sleep] 31000\nwork 70000'
}

@test "a join goes to the thread that exited, and not to one that runs on" {
    forge <<END
wall
thread app
run 0 5000 main;setup
wait 5000 60000 main;join lock
run 60000 70000 main;finish
thread joined
wait 5000 6000 work runnable
run 6000 60000 work
thread daemon
run 0 70000 spin
END
    same <(path) - <<<$'main;finish 10000\nmain;setup 5000\nwork 54000\nwork;[runnable] 1000'
}

@test "a thread that gets the id of an earlier one is another thread" {
    forge <<END
wall
thread app
call futex
wait 0 10000 main;join child
wait 10000 300000 main;nap sleep
call futex
wait 300000 310000 main;join child
run 310000 360000 main
thread job
wait 0 1000 first runnable
run 1000 10000 first
tid 101
thread job~2
wait 300000 300500 second runnable
more 300500 301000 second runnable
run 301000 310000 second
END
    same <(path | grep -v runnable) - <<<$'first 9000\nmain 50000\nmain;nap;[sleep] 290000\nsecond 9000'
}

@test "a sleep, a timeout, a wait on the outside and a collector's pause stay where they are" {
    for wait in 'sleep other spin' 'poll other spin;hrtimer_wakeup' 'lock !' io 'gc other spin'; do
        printf '%s\n' wall 'meta wakers yes' 'thread app' "wait 0 50000 main $wait" 'run 50000 60000 main' \
            'thread other' 'run 0 60000 spin' | forge
        same <(path) - <<<$'main 10000\n'"main;[${wait%% *}] 50000"
    done
}

@test "a thread that ticks as a wait happens to end is not taken for its waker" {
    {
        printf '%s\n' wall 'thread app'
        for at in 0 20 40 60; do printf 'wait %d %d main;take lock\n' $((at * 1000 + 10)) $((at * 1000 + 20000)); done
        printf '%s\n' 'thread maker' 'run 0 80000 make' 'wait 80100 90000 idle lock'
        printf '%s\n' 'thread ticker' 'wait 0 79950 tick sleep' 'wait 79990 90000 tick sleep'
        printf '%s\n' 'thread app' 'run 80000 90000 main;use'
    } | forge
    same <(path) - <<<$'main;use 10000\nmake 80000'
}

@test "a helper that is told to end and is joined has not held up the run" {
    # It wakes long after main has blocked, or just before, as main lacks a CPU.
    for main in 'run 0 90000 main;work' $'run 0 90000 main;work\nwait 90000 95000 main;work runnable'; do
        from=$(awk 'END { print $3 }' <<<"$main")
        printf '%s\n' wall 'thread app' "$main" 'call futex' "wait $from 100000 main;join child" \
            'run 100000 150000 main;finish' 'thread helper' 'wait 1000 93000 loop poll' 'run 93000 100000 loop;close' | forge
        same <(path --focus='^(work|loop)$' | grep -v runnable) - <<<$'loop;close 7000\nmain;work 90000'
    done
}

@test "a thread that is slow to die has not ended its program, but one that works on has" {
    script() { printf '%s\n' wall 'thread app' 'run 0 100000 main' 'thread other' 'wait 0 100000 rest idle' "$1" | forge; }
    script 'wait 100000 140000 rest runnable'
    same <(path) - <<<'main 140000'
    script 'run 100000 140000 work'
    same <(path) - <<<$'main 100000\nwork 40000'
}

@test "by timers, a sleeper wakes another although its sleeps are misplaced" {
    forge <<END
timers
thread app
wait 0 100000 main;meet idle
run 100000 101000 main
wait 101000 200000 main;meet idle
run 200000 201000 main
wait 201000 300000 main;meet idle
thread late
wait 0 95000 nap sleep
wait 95000 207000 nap sleep
wait 207000 297000 nap sleep
run 297000 300000 leave
END
    same <(path) - <<<$'leave 3000\nnap;[sleep] 297000'
    printf '%s\n' timers 'thread app' 'wait 0 100000 main;meet idle' 'run 100000 200000 main' \
        'thread late' 'wait 0 107000 nap sleep' 'wait 107000 200000 rest idle' | forge
    same <(path) - <<<$'main 100000\nnap;[sleep] 100000'
}

@test "a thread that only looks for work at each timeout has woken nobody" {
    {
        printf '%s\n' wall 'thread app' 'run 0 190000 main;work' 'wait 190000 200100 main;take lock' \
            'run 200100 210100 main;work' 'thread watcher'
        for at in 0 50000 100000 150000; do echo "wait $((at + 200)) $((at + 50000)) watch idle !"; done
        printf '%s\n' 'wait 200000 200050 watch idle' 'wait 200100 210000 watch idle'
    } | forge
    same <(path) - <<<$'main;take;[lock] 10100\nmain;work 200000'
}

@test "a lock whose holder exits as it lets go is still contended" {
    printf '%s\n' wall 'thread app' 'wait 0 50000 main;take lock' 'run 50000 60000 main' 'thread holder' \
        'run 0 50000 work' | forge
    equal "$(json '.rows[0].cause' --why)" lock
}

@test "so is one whose waiter is woken, and at once waits for a moment more" {
    printf '%s\n' wall 'meta wakers yes' 'thread app' 'thread holder' 'run 0 51000 work' 'thread app' \
        'wait 0 50000 main;take lock holder work' 'wait 50010 50020 main;take lock holder work' 'run 50020 60020 main' | forge
    equal "$(json '.rows[0].cause' --why)" lock
}

@test "a poll leads to the child that closed its pipe just before it exited" {
    printf '%s\n' wall 'wait 0 50000 main;read poll' 'run 50000 60000 main;use' 'fork 0 child' 'run 0 53000 job' \
        'exit 53000' | forge
    same <(path) - <<<$'job 50000\nmain;use 10000'
}

@test "Go's wait for a timer is on the path only while no thread has work" {
    script() {
        printf '%s\n' wall 'thread app' 'wait 0 100000 runtime.findRunnable poll !' 'run 100000 110000 main.end' \
            'thread other' "$@"
    }
    script 'run 0 110000 main.work' | forge
    same <(path) - <<<$'main.end 10000\nmain.work 100000'
    script 'run 0 5000 main.work' 'wait 5000 110000 runtime.stopm idle' | forge
    same <(path) - <<<$'main.end 10000\nruntime.findRunnable;[poll] 100000'
}

@test "stretches shorter than a period go to the samples within them, and not to their neighbours" {
    # The holder spends 100 us of each 1,000 in the lock, for which main then waits.
    awk 'BEGIN {
        print "wall\nmeta wakers yes\nthread app\nthread holder"
        for (i = 0; i < 100; i++) {
            at = i * 2000 + 2000
            print "thread app\nwait", at - 1000, at, "main;nap sleep\nwait", at, at + 100, "main;take lock holder give"
            print "wait", at + 100, at + 1000, "main;nap sleep"
            print "thread holder\nwait", at - 1000, at, "work;take lock app give"
            hit = at + (i % 10 ? 500 : 50)
            print "run", hit - 1000, hit, i % 10 ? "work;outside" : "work;inside"
        }
    }' | forge
    same <(path --focus=work) - <<<'work;inside 10000'
}

@test "running time far from any sample has a marker" {
    printf '%s\n' wall 'run 0 10000 main' 'run 500000 510000 main' 'wait 510000 520000 main;reap child' \
        'fork 510000 brief' 'wait 510000 519700 start runnable' 'exit 520000' | forge
    same <(path) - <<<$'[unsampled] 490300\nmain 20000\nstart;[runnable] 9700'
    equal "$(total)" 520000000
    printf '%s\n' wall 'tally paused_ns 490000000' 'run 0 10000 main' 'run 500000 510000 main' | forge
    same <(path) - <<<$'[unrecorded] 490000\nmain 20000'
    contains "$(oprep event:elapsed)" "Path: 3.9% running, 96.1% unrecorded"
}

@test "where no process ended the recording, the path keeps to the busy thread" {
    printf '%s\n' wall 'meta mode attach' 'thread app' 'wait 0 100000 main;accept poll' 'thread worker' \
        'run 0 60000 serve' 'wait 60000 100000 serve;fetch io' | forge
    same <(path) - <<<$'serve 60000\nserve;fetch;[io] 40000'
    contains "$(oprep event:elapsed)" "rests on the busiest thread"
    printf '%s\n' wall 'meta mode attach' 'meta wakers yes' 'thread app' 'wait 0 89000 main;accept poll' \
        'run 89000 90000 main;give' 'wait 90000 100000 main;accept poll' 'thread worker' 'run 0 80000 serve' \
        'wait 80000 90000 serve;take idle app main;give' 'run 90000 100000 serve' | forge
    same <(path) - <<<$'main;accept;[poll] 9000\nmain;give 1000\nserve 90000'
}

@test "spans have their own paths, and --slowest picks among them" {
    forge <<END
wall
meta wakers yes
thread app
span 0 10000 request
run 0 10000 serve;quick
span 20000 80000 request
span 20000 70000 query
run 20000 30000 serve;ask
wait 30000 70000 serve;await lock backend answer
run 70000 80000 serve;reply
thread backend
wait 0 30000 take lock app serve;ask
run 30000 100000 scan
END
    same <(path span:request) - <<<$'scan 40000\nserve;ask 10000\nserve;quick 10000\nserve;reply 10000'
    same <(path span:request --slowest=50) - <<<$'scan 40000\nserve;ask 10000\nserve;reply 10000'
    same <(path span:query) - <<<$'scan 40000\nserve;ask 10000'
    equal "$(total span:request,query)" 70000000
    run -1 oprep event:elapsed span:none
    contains "$output" "span:none matches nothing"
}

@test "the path is exact where there are too many waits to keep their times apart" {
    awk 'BEGIN {
        print "wall\nmeta wakers yes\nthread app\nthread other"
        for (at = 0; at < 3000000; at += 20) {
            print "thread app\nwait", at + 5, at + 15, "ping lock other pong\nwait", at + 15, at + 18, "ping runnable"
            print "thread other\nwait", at, at + 5, "pong lock app ping"
        }
    }' | forge
    equal "$(total)" 2999998000
    same <(json '.rows[] | "\(.kind) \(.total_ns)"' --waits event:elapsed) - <<<'runnable 450000000'
}

@test "one thread whose estimated times overlap has no parallel phase" {
    printf '%s\n' wall 'meta cpus-allowed 4' 'run 0 1000000 main;work' 'wait 0 200000 main;work runnable ?' | forge
    equal "$(json '.rows[0].cause' --why)" hot-code
}

@test "wakers that form a cycle end the walk all the same" {
    printf '%s\n' wall 'meta wakers yes' 'thread app' 'wait 0 9000 one lock other x' 'thread other' \
        'wait 0 9000 two lock app x' | forge
    equal "$(total)" 9000000
}

@test "a child that blocks just before its parent does has one wait on the path" {
    printf '%s\n' wall 'run 0 2000 sh;start' 'wait 2000 400000 sh;reap child' \
        'exec 0 200 sleep 0.4' 'wait 1000 400000 nap sleep' 'exit 400000' | forge
    contains "$(oprep --why)" '1 wait of 399 ms'
}
