#!/usr/bin/env bats
# What a wait's system call was for, and whether it timed out, in each way of recording.
load ../common
load recorder

# check [COMMAND...]: a recording by that command says what the workload does.
check() {
    workload calls
    "$@" ./calls >expected
    same expected <(json '.rows[] | select((.symbol | startswith("in_")) and .total_ns > 1e8 and .kind != "runnable")
        | "\(.symbol) \(.calls[0].target) \(.wakers[0].symbol == "timeout")"' --waits | LC_ALL=C sort)
    [[ $(json '[.rows[] | select(.symbol == "in_read").calls[].call][0]' --waits) == read ]]
}

@test "waits have their targets and timeouts" {
    need_sampling
    check oprec -q --wall
}

@test "waits have their targets and timeouts without privilege" {
    need_sampling
    check unprivileged oprec -q --wall
}

@test "waits have their targets and timeouts by timers" {
    check unprivileged oprec -q --wall --sampler=timer
}
