#!/usr/bin/env bats
# Comparing recordings of a workload whose costs are known.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

# The new build lies elsewhere, is laid out differently, and is sampled at another rate.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    can_sample || return 0
    workload costs
    undisturbed oprec -q -e cpu-clock:u -o old.data --repeat=5 ./costs 0.1 0.1 0.05
    undisturbed oprec -q -e cpu-clock:u -o same.data --repeat=5 ./costs 0.1 0.1 0.05
    mkdir next
    (cd next && workload costs -O1 -no-pie)
    undisturbed oprec -q -e cpu-clock:u -o new.data --repeat=5 -F 2999 next/costs 0.1 0.05 0.05
}

setup() {
    common_setup
    need_sampling
    cp "$BATS_FILE_TMPDIR"/*.data .
}

changed() { json '[.rows[] | select(.significant).symbol] | join(" ")' "$@"; }

@test "one function is made twice as fast, and only it is reported as changed" {
    [[ $(changed --diff=old.data new.data) == solve ]]
    between -56e6 "$(json '.rows[0].change' --diff=old.data new.data)" -44e6
    [[ $(json '.rows[0] | .low < .change and .change < .high and .high < 0' --diff=old.data new.data) == true ]]
    run -0 oprep -n --diff=old.data new.data
    [[ ${lines[0]} == *faster*total* && ${lines[1]} == *faster*solve ]]
    contains "$(oprep --diff=old.data new.data)" "run-to-run variation"
    oprep --diff=old.data new.data --format=csv | grep -E '^solve,.*,true'
}

@test "the same program twice shows no change" {
    run -0 --separate-stderr changed --diff=old.data same.data
    [[ ! $output ]]
    oprep --diff=old.data --fail-above=0 same.data
}

@test "opreport's braces compare too, and one run a side is owned up to" {
    [[ $(changed '{' old.data '}' '{' new.data '}') == solve ]]
    mv old.data oprec.data.old
    mv new.data oprec.data
    [[ $(changed run:1 '{' session:previous '}' '{' '}') == solve ]]
    contains "$(json '.warnings[], .more_warnings[]?' run:1 --diff=oprec.data.old)" "sampling noise alone"
}

@test "--fail-above is a gate on slowing down" {
    run -3 --separate-stderr oprep --diff=new.data --fail-above=50 old.data
    contains "$stderr" "solve is"
    oprep --diff=new.data --fail-above=150 old.data
    oprep --diff=old.data --fail-above=1 new.data
}

@test "different events are refused" {
    oprec -q -e page-faults:1 true
    run -1 oprep --diff=old.data
    contains "$output" "different events"
}

@test "inlined functions that only one side knows are not compared" {
    cat >tucked.c <<'C'
static volatile unsigned long sink;
const int version = VERSION;
static inline __attribute__((always_inline)) void tucked(void) { for (long i = 0; i < 30000000; i++) sink = sink * 31 + i; }
int main(void) { tucked(); return 0; }
C
    local version
    for version in 1 2; do
        cc -O1 -g "-DVERSION=$version" -o tucked tucked.c
        oprec -q -e cpu-clock:u -o "$version.data" ./tucked
    done
    json '.rows[].symbol' --inline 2.data | grep -x tucked
    run -0 oprep --diff=1.data 2.data --inline --format=json
    jq -e '[.rows[] | select(.symbol | IN("main", "tucked")) | .symbol, .old > 0, .new > 0] == ["main", true, true]' <<<"$output"
    contains "$output" "the old side: tucked has no source lines"
}
