#!/usr/bin/env bats
# Diffs of --wall recordings, and the costs that open a diff.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

# side NAME <<<SCRIPT: three runs that are alike.
side() {
    local script run
    script=$(cat)
    for run in 1 2 3; do forge "$run.data" <<<"$script"; done
    cat [123].data >"$1.data"
}

# fork_join FUNCTION:MS...: the main thread waits for a thread for each, which sleeps that long.
fork_join() {
    local task last=0 longest number=0
    for task; do
        number=$((number + 1))
        ((${task#*:} <= last)) || last=${task#*:} longest=worker~$number
    done
    printf '%s\n' wall 'meta wakers yes' 'thread main' "wait 0 ${last}000 main;join lock $longest work"
    number=0
    for task; do
        printf '%s\n' "thread worker~$((++number))" "wait 0 ${task#*:}000 work;${task%:*} sleep"
    done
    printf '%s\n' 'thread main' "run ${last}000 $((last + 1))000 main"
}

serial() { printf '%s\n' wall 'wait 0 400000 main;fetch sleep' 'run 400000 401000 main'; }
changed() { json '[.rows[] | select(.significant) | .symbol] | "<" + join(" ") + ">"' "$@"; }

@test "a program that ends four times sooner is faster and passes, and one that became serial fails" {
    serial | side serial
    fork_join fetch:100 fetch:100 fetch:100 fetch:100 | side parallel
    run -0 oprep --diff=serial.data parallel.data --fail-above=10
    equal "${lines[0]}" "Elapsed time: 401 ms before, 101 ms now, -74.8%: faster"
    equal "$(json '[.event, .total.old, .total.new, .elapsed.change] | join(" ")' --diff=serial.data parallel.data)" \
        "elapsed 401000000 101000000 -300000000"
    run -3 oprep --diff=parallel.data serial.data --fail-above=10
    contains "$output" "the total is 297.0% slower"
    equal "$(changed --diff=parallel.data serial.data)" "<fetch>"

    run -3 --separate-stderr oprep --diff=serial.data parallel.data --fail-above=10 event:wall --format=json
    jq -e '.event == "wall" and .total.new == 501e6 and .elapsed.change == -300e6 and .elapsed.significant' <<<"$output"
    fork_join spread:100 spread:100 spread:100 spread:100 | side renamed
    oprep --diff=serial.data renamed.data --fail-above=10
}

@test "a path that moves to another thread is no change, and a function that slows down is one" {
    fork_join left:1001 right:1000 | side old
    fork_join left:1000 right:1001 | side moved
    local event
    for event in --top=9 event:elapsed --by=thread; do
        equal "$(changed --diff=old.data moved.data "$event")" "<>"
        oprep --diff=old.data moved.data --fail-above=5 "$event"
    done
    fork_join left:1001 right:1040 | side slightly
    equal "$(changed --diff=old.data slightly.data)" "<right>"
    oprep --diff=old.data slightly.data --fail-above=5
    fork_join left:1001 right:1200 | side slower
    run -3 oprep --diff=old.data slower.data --fail-above=5
    contains "$output" right
}

@test "CPU time and peak RSS are compared where every run has them, and are otherwise unknown" {
    { serial && printf 'tally %s\n' 'cpu_ns 1000000' 'peak_rss_bytes 1048576'; } | side old
    { serial && printf 'tally %s\n' 'cpu_ns 1000000' 'peak_rss_bytes 3145728'; } | side new
    serial | side bare
    run -0 oprep --diff=old.data new.data --fail-above=5
    equal "${lines[1]}" "CPU time: 1.00 ms before, 1.00 ms now, +0.0%: no significant change"
    equal "${lines[2]}" "Peak RSS: 1.00 MB before, 3.00 MB now, +200.0%: more"
    contains "$(oprep --diff=old.data new.data --format=markdown | head -n 3)" "**Peak RSS**: 1.00 MB before"
    contains "$(oprep --diff=bare.data new.data)" "Peak RSS: unknown before, 3.00 MB now"
    never_prints RSS oprep --diff=old.data new.data --format=csv
    equal "$(json '.peak_rss | [.old, .new, .significant] | tojson' --diff=old.data new.data)" '[1048576,3145728,true]'
    cat new.data bare.data >mixed.data
    equal "$(json '.peak_rss | [.old, .new, .change, .significant] | tojson' --diff=old.data mixed.data)" '[1048576,null,null,false]'
    equal "$(json '[.rows[0], .elapsed, .cpu_time, .peak_rss | keys] | unique | length' --diff=bare.data new.data)" 1
}

@test "a diff of a recording with waits and one without says how to compare them" {
    printf '%s\n' flat 'run 0 400000 crunch' | forge old.data
    printf '%s\n' wall 'run 0 200000 main;crunch' 'wait 200000 300000 main;nap sleep' | forge
    run -1 oprep --diff=old.data
    contains "$output" 'only the new recording has waits'
    contains "$output" 'add event:cpu-clock'
    oprep --diff=old.data event:cpu-clock
}
