#!/usr/bin/env bats
# The exit statuses of oprep's gate, and what it writes over. Each folded file is one run.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

# side NAME COUNT...: a run for each count of samples in `work`.
side() {
    local name=$1 run=0 count
    for count in "${@:2}"; do
        run=$((run + 1))
        printf 'main;work %s\nmain;steady 20\n' "$count" >"$name.$run.folded"
    done
}

compare() { oprep "$@" '{' old.*.folded '}' '{' new.*.folded '}'; }

@test "a noisy regression fails the gate, and no interval allows negative time" {
    side old 480 500 520
    side new 7000 10000 13000
    run -3 compare --fail-above=10
    run -3 compare --fail-above=10 --gate=TOTAL --fail-if-unsure
    run -0 oprep --format=json '{' new.*.folded '}' '{' old.*.folded '}'
    jq -e '.total | .significant and .low >= -.old and .low < .change and .change < .high' <<<"$output"
}

@test "runs that cannot tell say so, and the number of runs that they ask for does" {
    side old 90000 100000 110000
    side new 91000 101000 111000
    run -0 --separate-stderr compare --fail-above=10 -n
    [[ ${lines[0]} == *unsure*total* && $stderr == *unsure:*smallest\ change*runs\ a\ side* ]]
    run -4 --separate-stderr compare --fail-above=10 --fail-if-unsure
    [[ $(grep -c unsure <<<"$stderr") == 1 ]]
    local runs counts=()
    runs=$(compare --fail-above=10 --format=json | jq .runs_needed)
    between 10 "$runs" 30
    while ((${#counts[@]} < runs)); do counts+=(90000 100000 110000); done
    side old "${counts[@]}"
    side new "${counts[@]}"
    run -0 compare --fail-above=10 --fail-if-unsure
    lacks "$output" unsure
}

@test "one run a side is unsure" {
    side old 1000000
    side new 1000000
    run -0 compare --fail-above=5
    run -4 compare --fail-above=5 --fail-if-unsure
}

@test "that the verdict is unsure is the first warning" {
    side old 1000
    oprep --archive=whole.data old.1.folded
    cat whole.data <(head -c -5 whole.data) >cut.data
    run -0 json '.warnings[0]' --diff=whole.data cut.data
    [[ $output == unsure:* ]]
}

@test "folded counts that are nanoseconds are not taken for that many samples" {
    weights() {
        local count row=0
        for count in "$1" 1 1 1 2 2 3 5 8 13; do echo "main;f$((++row)) $((count * 1001001))"; done
    }
    weights 100 >old.1.folded
    weights 115 >new.1.folded
    run -0 compare --fail-above=5
    lacks "$output" slower
    weights 200 >new.1.folded
    run -3 compare --fail-above=5
}

@test "--gate=total lets time move between functions" {
    local run
    for run in 1 2 3; do
        printf 'a 10000\nb 10000\n' >"old.$run.folded"
        printf 'a 15000\nb 5000\n' >"new.$run.folded"
    done
    run -3 compare --fail-above=10
    run -3 compare --fail-above=10 --gate=any
    run -0 compare --fail-above=10 --gate=total
    run -2 compare --fail-above=10 --gate=some
    run -2 compare --gate=total
    run -2 compare --fail-if-unsure
}

@test "a side that is cut short fails the gate, and is only warned of without one" {
    side old 1000
    oprep --archive=whole.data old.1.folded
    cat whole.data <(head -c -5 whole.data) >cut.data
    run -1 oprep --diff=whole.data cut.data --fail-above=5
    contains "$output" "cannot compare these sides: the new side is incomplete"
    run -1 oprep --diff=cut.data whole.data --fail-above=5
    contains "$output" "the old side is incomplete"
    run -0 oprep --diff=whole.data cut.data
}

@test "an archive keeps the recording that it replaces, and spares one that is being written" {
    local recording=$TOP/tests/data/version-1/recording.data
    side old 1000
    cp "$recording" one.data
    run -0 oprep --archive=one.data old.1.folded
    [[ $output == *kept\ as*one.data.old ]]
    oprep --archive=one.data old.1.folded
    cmp "$recording" one.data.old

    cp "$recording" one.data
    run -2 oprep --archive=one.data old.1.folded
    run -2 oprep -o one.data old.1.folded
    cmp "$recording" one.data

    local option
    for option in --archive --output; do
        run -2 flock busy.data oprep "$option=busy.data" old.1.folded
        contains "$output" "is writing"
    done
}

@test "pictures that oprep cannot draw are refused, and other endings get text and a word" {
    side old 1000
    local name
    for name in flame.webp a.BMP a.tiff a.avif a.eps a.svgz; do
        run -2 oprep -o "$name" old.1.folded
        [[ ! -e $name ]]
    done
    run -0 oprep -l -o report.out old.1.folded
    contains "$output" "wrote text to report.out"
    grep -q work report.out
    for name in report.txt report flame.svg; do
        run -0 oprep -o "$name" old.1.folded
        [[ ! $output ]]
    done
}
