#!/usr/bin/env bats
# Resident pages and RSS under --memory, on a static program that touches known amounts.
load ../common
load recorder

setup() {
    common_setup
    need_sampling
    workload resident -static
}

# holds EVENT SYMBOL LOW HIGH: the function first touched so many MB.
holds() {
    local megabytes
    megabytes=$(SYMBOL=$2 json '[.rows[] | select(.symbol == env.SYMBOL) | .weight[0]] | (add // 0) / 1048576' \
        --symbols "event:resident-$1")
    between "$3" "$megabytes" "$4"
}

# The highest sum of the processes' anonymous RSS, in MB.
peak_rss() {
    oprep --dump | awk -F'[ =]' '/^memory kind=3/ { sum += $15 - of[$9]; of[$9] = $15; if (sum > peak) peak = sum }
        END { print peak / 1048576 }'
}

@test "a buffer that was freed is not added to the next, nor live after SIGKILL" {
    run -137 unprivileged oprec --memory ./resident killed
    contains "$output" "of anonymous RSS"
    contains "$output" "next: oprep --memory"
    lacks "$output" "was not seen"
    run -1 oprep event:heap-peak
    contains "$output" "linked dynamically"
    holds peak first 112 124
    holds peak second 0 0
    holds peak '[unexplained]' 0 8
    holds end first 0 0
    holds end second 72 88
    between 119 "$(peak_rss)" 122
}

@test "pages that are given back and touched again count once" {
    oprec -q --memory ./resident reuse
    between 79 "$(json '[.rows[].weight[0]] | add / 1048576' --symbols event:resident-peak)" 88
    holds end first 0 0
    holds end second 72 88
}

@test "so do pages that are touched again out of order" {
    oprec -q --memory ./resident shuffle
    between 19 "$(json '[.rows[].weight[0]] | add / 1048576' --symbols event:resident-peak)" 28
    holds end second 11 28
}

@test "two sites that alternate get their own shares" {
    for pages in 1 29 61; do
        oprec -q --memory ./resident alternate $pages $((2 * pages))
        holds peak first 60 140
        holds peak second 160 240
    done
}

@test "files, shared memory and the page of zeros are left out" {
    oprec -q --memory ./resident kinds
    between 79 "$(json '[.rows[].weight[0]] | add / 1048576' --symbols event:resident-peak)" 88
    holds peak first 72 88
}

@test "huge pages count at their size" {
    oprec -q --memory ./resident huge
    holds peak first 112 128
    holds peak second 72 88
    holds end second 0 8
}

@test "huge pages have stacks, though they are few" {
    oprec -q --memory ./resident scatter
    between 90 "$(oprep --format=folded event:resident-peak | awk '/main;.*second / { print $NF / 1048576 }')" 128
}

@test "pages outlive their threads, and a process its main thread" {
    oprec -q --memory ./resident threads
    holds end first 72 88
    holds end second 72 88
}

@test "an exec gives all back" {
    oprec -q --memory ./resident exec
    holds peak first 112 124
    holds end first 0 0
    holds end second 72 88
}

@test "pages that forks and a vfork share count once" {
    oprec -q --memory ./resident family
    between 150 "$(peak_rss)" 165
    holds peak first 72 88
    holds peak second 70 88
}

@test "the RSS of a family is there without perf events too" {
    workload resident
    oprec -q --sampler=timer --memory ./resident family
    between 150 "$(peak_rss)" 165
}

@test "what a process held before an attach is unexplained" {
    start ./resident attached >out
    local target=$!
    eventually test -s out
    launch oprec --memory --pid=$target
    echo "$RECORDER" >recorder
    wait "$RECORDER"
    holds peak second 72 88
    holds peak first 0 0
    holds peak '[unexplained]' 72 88
    holds end '[unexplained]' 72 88
}

@test "without perf events, an attach is refused" {
    start sleep 60
    refused "needs perf events" oprec --sampler=timer --memory --pid=$!
    [[ ! -e oprec.data ]]
}

@test "faults that are lost are counted, and add nothing" {
    # shellcheck disable=SC2016 # for the inner shell
    oprec -q --memory --buffer-size=256K sh -c 'kill -STOP $PPID; HURRY=1 ./resident reuse; kill -CONT $PPID'
    contains "$(oprep --dump)" "tally kind=24"
    between 0 "$(json '[.rows[].weight[0]] | (add // 0) / 1048576' --symbols event:resident-peak)" 88
}
