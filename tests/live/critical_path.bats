#!/usr/bin/env bats
# event:elapsed on real recordings: with all privileges, without any, and by timers.
# Sleeps take the time, so that the answers hold on a busy machine.
# shellcheck disable=SC2016 # for the inner shells
load ../common
load recorder

setup() { common_setup; }

# on_path PATTERN: the milliseconds on the path whose folded stack matches.
on_path() {
    local folded
    folded=$(oprep --format=folded --weight event:elapsed) &&
        PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { ns += $NF } END { print int(ns / 1e6) }' <<<"$folded"
}

# in_each_mode LEAST PATTERN COMMAND...: the pattern has so many ms, and the path all of the run.
in_each_mode() {
    local mode
    for mode in own user timer; do
        rm -f oprec.data
        case $mode in
        own) oprec -q --wall "${@:3}" ;;
        user) unprivileged oprec -q --wall "${@:3}" ;;
        timer) unprivileged oprec -q --wall --sampler=timer "${@:3}" ;;
        esac
        echo "$mode"
        between "$1" "$(on_path "$2")" 60000
        equal "$(json '.events[0].weight' event:elapsed)" "$(oprep --dump | sed -n 's/^end time=\([0-9]*\).*/\1/p')"
    done
}

@test "a join leads to the thread that exited" {
    workload critical
    in_each_mode 700 ';critical;.*sleep.' ./critical
}

@test "a barrier leads to the thread that came last" {
    workload critical
    in_each_mode 500 ';critical;.*sleep.' ./critical rounds
}

@test "a parent that polls for its child waits for it" {
    workload critical
    in_each_mode 700 ';critical;.*sleep.' ./critical polls
}

@test "a parallel build, nested shells and a substitution lead to the steps that took the time" {
    need make
    printf '%s\n' 'all: slow quick ; @x=$$(sh -c "sleep 0.3; echo a" | cat)' 'slow: ; @sleep 0.4' 'quick: ; @true' >Makefile
    in_each_mode 600 '^sleep;' env -u MAKEFLAGS make -s -j2
}
