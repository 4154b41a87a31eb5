#!/usr/bin/env bats
# What --why says of servers and of hung programs, on recordings whose answers are exact.
load ../common

attach() { { printf '%s\n' wall 'meta mode attach' && cat; } | forge; }

# finds TEXT: the findings are "cause symbol milliseconds", one to a line.
finds() { same <(json '.rows[] | "\(.cause) \(.symbol) \(.at_most_ns / 1e6 | round)"' --why) - <<<"$1"; }

@test "a server that served early and then had nothing to do does not hang" {
    attach <<'END'
wait 0 100000 main;loop poll
run 100000 300000 main;loop;hash
wait 300000 2000000 main;loop poll
thread pool
wait 0 2000000 worker idle
END
    finds 'stall hash 200'
}

@test "a server that served early and then sticks in a read hangs" {
    attach <<'END'
wait 0 100000 main;loop poll
run 100000 300000 main;loop;hash
wait 300000 400000 main;loop poll
wait 400000 2000000 main;loop;fetch io
END
    finds 'stuck fetch 1600'
}

@test "a loop in a runtime's own code that wakes does not hang" {
    attach <<'END'
wait 0 1200000 std::loop poll
wait 1200100 1500000 std::loop poll
wait 1500100 2000000 std::loop poll
thread pool
wait 0 2000000 std::worker idle
END
    contains "$(json .verdict --why)" 'Mostly waiting for requests'
}

@test "a runtime's idle threads are counted, and not listed as stuck" {
    attach <<'END'
wait 0 1000000 main;debit lock
thread pool
wait 300000 1000000 std::worker idle
END
    finds 'stuck debit 1000'
    contains "$(json .verdict --why)" '1 thread did not wake in the last 1.00 s; 1 more slept too'
    [[ $(json '.unseen | length' --why) == 0 ]] # A hang does not rest on the path.
}

@test "an attach may begin and end in a stall" {
    attach <<'END'
wait 0 300000 main;loop;save io
wait 300000 1900000 main;loop poll
wait 1900000 2000000 main;loop;load io
END
    finds $'stall save 300\nstall load 100'
    contains "$(json '.rows[0].text' --why)" 'at least 300 ms at 0'
}

@test "a stall is not named for where it lost its CPU, and its callee is no second finding" {
    attach <<'END'
wait 0 100000 main;loop poll
run 100000 200000 main;loop;report;sum
run 200000 250000 main;loop;report;sort
wait 250000 750000 main;loop;report;log runnable
wait 750000 760000 main;loop poll
END
    [[ $(json '.rows[] | select(.cause != "runnable") | .cause + " " + .symbol' --why) == 'stall report' ]]
    contains "$(json '.rows[0].text' --why)" '77% of it waiting for a CPU'
}

@test "a busy server's stall keeps its place among larger findings" {
    local i
    for i in 0 1 2 3 4 5; do
        echo "run ${i}00000 ${i}99000 main;loop;work$i"
    done | cat - <(printf '%s\n' 'wait 600000 601000 main;loop poll' 'wait 601000 621000 main;loop;save io' \
        'wait 621000 622000 main;loop poll') | attach
    [[ $(json '.rows[4].symbol' --why) == save ]]
}

@test "a threaded server's work is judged by the time that it is busy" {
    attach <<'END'
wait 0 10000000 main;loop poll
thread worker
wait 0 7000000 worker idle
run 7000000 7300000 worker;report
wait 7300000 10000000 worker idle
END
    finds 'hot-code report 300'
}

@test "a brief request that waits for a CPU is no stall" {
    attach <<'END'
wait 0 1000000 main;loop poll
run 1000000 1002000 main;loop;get
wait 1002000 1016000 main;loop;get runnable
wait 1016000 2000000 main;loop poll
END
    [[ $(json '.rows | length' --why) == 0 ]]
}

@test "the work of all of a server's threads counts, though its path follows one" {
    attach <<'END'
wait 0 2000000 main;loop poll
thread one
wait 0 100000 worker idle
run 100000 400000 worker;report
wait 400000 2000000 worker idle
thread two
wait 0 200000 worker idle
run 200000 400000 worker;report
run 400000 490000 worker;render
wait 490000 2000000 worker idle
END
    finds $'hot-code report 500\nhot-code render 90'
    contains "$(eval "$(json '.rows[1].next' --why)")" render
}

@test "threads that take turns to poll do not stall" {
    attach <<'END'
wait 0 100000 runtime.netpoll poll
run 100000 400000 digest
wait 400000 1500000 runtime.stopm idle
wait 1500000 2000000 runtime.netpoll poll
END
    finds 'hot-code digest 300'
}

@test "stalls on one chain of calls are one finding" {
    attach <<'END'
wait 0 100000 main;loop poll
run 100000 300000 main;loop;report;sum
run 300000 400000 main;loop;report
wait 400000 1000000 main;loop poll
run 1000000 1200000 main;loop;report;sum
wait 1200000 2000000 main;loop poll
END
    finds 'stall report 500'
}

@test "a few samples in a row in what a loop always does are no stall" {
    local i
    for ((i = 0; i < 100000; i += 10000)); do
        printf '%s\n' "wait $i $((i + 5000)) main;loop poll" "run $((i + 5000)) $((i + 10000)) main;loop;reply"
    done | cat - <(printf '%s\n' 'run 100000 110000 main;loop;reply' 'wait 110000 120000 main;loop poll') | attach
    finds 'hot-code reply 60'
}

@test "a command hangs if it was stopped, and not if it failed or crashed" {
    local status causes=
    for status in 0 1 124 127 130 134 137 139 143 255; do
        printf '%s\n' wall "status $status" 'wait 0 2000000 main;fetch io' | forge
        causes+=" $status:$(json '.rows[0].cause' --why)"
    done
    equal "$causes" ' 0:io 1:io 124:stuck 127:io 130:stuck 134:io 137:stuck 139:io 143:stuck 255:io'
}

@test "a wrapper that hangs comes after its child" {
    forge <<'END'
wall
status 124
wait 0 2000000 watch sleep
fork 1000 job
wait 2000 2000000 nap sleep
END
    finds $'stuck nap 1998\nstuck watch 1998'
}
