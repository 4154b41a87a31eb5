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
