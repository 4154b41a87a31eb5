#!/usr/bin/env bats
# --diff and --fail-above on the events of memory.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

EVENTS=(heap-peak heap-end heap-allocated resident-peak resident-end)

# holds FILE [FUNCTION BYTES ERROR]...: a run that has so much in every event.
holds() {
    local file=$1
    {
        echo 'run 0 9000 main'
        while shift && (($#)); do
            printf '%s\n' "heap 1000 $2 main;$1 $3" "resident 1000 $2 main;$1 $3" \
                "allocated 1000 $2 main;$1 1 $3"
            shift 2
        done
    } | forge "$file"
}

# side NAME ERROR BYTES...: a run for each size of `load`.
side() {
    local bytes run=0
    for bytes in "${@:3}"; do holds "$1.$((++run)).data" load "$bytes" "$2"; done
}

gate() { oprep --fail-above=10 '{' old*.data '}' '{' new*.data '}' "$@"; }

@test "an exact block that grew fails the gate with one run a side, and an unchanged one passes" {
    local event
    holds old.data load 100M 0
    for event in "${EVENTS[@]}"; do
        holds new.data load 150M 0
        run -3 gate "event:$event"
        contains "$output" "load is 50.0% larger in $event, which fails"
        [[ $output =~ 100\ MB\ +150\ MB\ +\+50.0\ MB\ +\+50.0%.*larger\ +load ]]
        run -0 oprep --diff=new.data old.data --fail-above=10 "event:$event"
        contains "$output" smaller
        holds new.data load 100M 0
        run -0 gate "event:$event"
        holds new.data load 109M 0
        run -0 gate "event:$event"
    done
}

@test "the same change within the recorded errors is unsure" {
    holds old.data load 100M 20000
    holds new.data load 150M 20000
    run -0 gate event:heap-peak
    run -4 gate event:heap-peak --fail-if-unsure
    holds old.data load 100M 2000
    holds new.data load 150M 2000
    run -3 gate event:heap-peak
}

@test "each run has its own peak, and the rows are bytes for each run" {
    side old 0 99M 100M 101M
    side new 0 119M 120M 121M 120M
    local event
    for event in "${EVENTS[@]}"; do
        run -3 --separate-stderr gate "event:$event" --format=json
        equal "$(jq -r '[.event, .noise, (.total.old, .total.new) / 1048576] | join(" ")' <<<"$output")" \
            "$event runs 100 120"
    done
    side new 0 99M 100M 101M 100M
    run -0 gate event:heap-peak --fail-if-unsure
    side new 0 60M 120M 240M 100M
    run -4 gate event:heap-peak --fail-if-unsure
}

@test "a function that is left alone does not move when another grows" {
    holds old.data load 100M 0 cache 10M 0
    holds new.data load 100M 0 cache 90M 0
    equal "$(json '[.rows[] | "\(.symbol) \(.change / 1048576)"] | join(" ")' --diff=old.data new.data event:heap)" \
        'cache 80 load 0'
}

@test "a peak that moved to a phase of about its size passes" {
    local run
    for run in 1 2 3; do
        holds old.$run.data load 100M 0
        holds new.$run.data store 102M 0
    done
    run -0 gate event:heap-peak
    run -0 gate event:resident-end
    run -3 gate event:heap-end
}

# exits FILE TIME BYTES: 32 MB fall to so many bytes at that time, and the process exits at 900 ms.
exits() {
    printf '%s\n' 'resident 1000 32M main;load 0' 'rss 1000 32M' "resident $2 $3 main;load 0" "rss $2 $3" \
        'leave 900000' | forge "$1"
}

@test "how much of a last release the recorder saw does not fail the gate" {
    exits old.data 899000 19M
    exits new.data 899000 32M
    run -0 gate event:resident-end
    contains "$(oprep --memory old.data)" "13.0 MB went in the last moments"
    exits old.data 500000 19M
    run -3 gate event:resident-end
    run -0 oprep --memory old.data
    lacks "$output" "last moments"
}

@test "what is unexplained has the error of the samples" {
    printf '%s\n' 'resident 1000 99M main;load 4000' 'rss 1000 100M' | forge old.data
    printf '%s\n' 'resident 1000 94M main;load 4000' 'rss 1000 100M' | forge new.data
    equal "$(json '.rows[] | select(.symbol == "[unexplained]") | .significant' --diff=old.data new.data event:resident)" false
}

@test "with several runs, a total that is the RSS has only the error of those runs" {
    local run
    for run in 1 2 3; do
        printf '%s\n' 'resident 1000 90M main;load 20000' "rss 1000 $((99 + run))M" | forge old.$run.data
        printf '%s\n' 'resident 1000 90M main;load 20000' "rss 1000 $((114 + run))M" | forge new.$run.data
    done
    run -3 gate event:resident-peak
}

@test "a few bytes fail no gate" {
    side old 0 1000 1000 1000
    side new 0 60K 60K 60K
    run -0 gate event:heap-end
}

@test "lost samples of time do not stop the gate, and dropped records of memory do" {
    holds old.data load 100M 0
    printf '%s\n' 'heap 1000 100M main;load' 'tally lost 5000' | forge new.data
    run -0 gate event:heap-peak
    printf '%s\n' 'heap 1000 100M main;load' 'tally memory_dropped 5000' | forge new.data
    run -1 gate event:heap-peak
    contains "$output" "the new side lost 5,000 records"
}

@test "a side without memory is named, with the remedy" {
    holds new.data load 100M 0
    echo 'run 0 9000 main' | forge old.data
    local choice
    for choice in --memory event:heap-peak; do
        run -1 gate "$choice"
        [[ $output == *"the old side"*"oprec --memory"* ]]
    done
}

@test "--memory compares the heap, or pages if either side needs them" {
    holds old.data load 100M 0
    holds new.data load 150M 0
    run -3 gate --memory
    contains "$output" "Compared: heap-peak"
    run -3 gate --memory event:heap-end
    contains "$output" "Compared: heap-end"
    run -3 gate --memory -o diff.svg
    grep -F 'heap-peak: 100 MB → 150 MB per run, +50.0%, significant' diff.svg
    printf '%s\n' 'heap 1000 1M main;load' 'resident 1000 300M main;load' 'rss 1000 300M' | forge new.data
    run -3 gate --memory
    contains "$output" "load is 200.0% larger in resident-peak"
}
