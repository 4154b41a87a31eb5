#!/usr/bin/env bats
# Recordings that are cut, corrupt, too large or old.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

KEPT=$TOP/tests/data/version-1

# The offset at which each chunk of the file ends.
chunk_ends() {
    local end=16 size
    size=$(stat -c %s "$1")
    while ((end < size)); do
        end=$((end + 20 + $(od -An -tu4 --endian=little -j$((end + 4)) -N4 "$1")))
        echo $end
    done
}

# incomplete FILE: prints its samples, if it is reported on and not passed as whole.
incomplete() {
    timeout 20 oprep --callgraph --format=json "$1" >report &&
        jq -e 'select((.complete | not) and any(.warnings[]; test("unfinished|damaged"))) |
            [.events[].samples] | add // 0' report
}

@test "a version 1 recording gives its known reports" {
    local facts='{complete, lost}, (.events[] | {name, requested, unit, samples, weight}),
        (.rows[] | {symbol, image, file, line, thread, run, samples, weight, percent}) | tojson'
    same <(json "$facts" --symbols --by=run,thread "$KEPT/recording.data") <(jq -r tojson "$KEPT/symbols.jsonl")
    same <(json "$facts" --lines "$KEPT/archive.data") <(jq -r tojson "$KEPT/lines.jsonl")
    same <(oprep --format=folded "$KEPT/recording.data") "$KEPT/stacks.folded"
}

@test "a version 2 recording gives its known waits and spans" {
    local kept=$TOP/tests/data/version-2
    local facts='{complete, lost}, (.events[] | {name, unit, samples, weight}),
        (.rows[] | {symbol, image, thread, samples, weight}) | tojson'
    same <(json "$facts" --symbols --by=thread event:wall "$kept/recording.data") <(jq -r tojson "$kept/wall.jsonl")
    same <(oprep --format=folded --weight event:off-cpu span:request "$kept/recording.data") "$kept/request.folded"
}

@test "a cut at any chunk boundary or offset keeps what came before, and is never complete" {
    local ends end size before=0 now
    mapfile -t ends < <(chunk_ends "$KEPT/recording.data")
    between 4 "${#ends[@]}" 100
    RANDOM=1
    size=$(stat -c %s "$KEPT/recording.data")
    for _ in {1..40}; do ends+=($((1 + RANDOM % size))); done
    for end in $(printf '%s\n' "${ends[@]}" | sort -n); do
        ((end < size)) || continue
        head -c "$end" "$KEPT/recording.data" >cut.data
        # The end of a run is the end of a whole recording.
        if oprep --dump cut.data >dump 2>said && [[ ! -s said ]] && tail -n 1 dump | grep -q '^end '; then
            chunk_ends "$KEPT/recording.data" | grep -qx "$end"
            continue
        fi
        now=$(incomplete cut.data)
        ((now >= before))
        before=$now
    done
    ((before > 0))
}

@test "flipped bits cost only their chunks, in every output" {
    local size all at byte
    size=$(stat -c %s "$KEPT/recording.data")
    all=$(json '[.events[].samples] | add' "$KEPT/recording.data")
    RANDOM=2
    for format in text json csv folded svg html pprof jsonl; do
        for _ in {1..5}; do
            cp "$KEPT/recording.data" bad.data
            at=$((8 + RANDOM % (size - 8)))
            byte=$(od -An -tu1 -j$at -N1 bad.data)
            printf -v byte '\\x%02x' $((byte ^ 1 << RANDOM % 8))
            printf %b "$byte" | dd of=bad.data bs=1 seek=$at conv=notrunc status=none
            between 1 "$(incomplete bad.data)" "$all"
            timeout 20 oprep --format=$format bad.data >out 2>said
            grep -q damaged out said
        done
    done
}

@test "a file past a limit, or a bomb, is refused within a second of CPU time and 1 GB" {
    workload oversized -lz
    ./oversized none >sound.data
    [[ $(json '[.complete, .events[0].samples] | tojson' sound.data) == '[false,1]' ]] # it has a type that we skip
    local cap='ulimit -t 1 -v 1048576'
    if sanitized; then cap=:; fi
    for kind in version:newer chunk:limit lying-chunk:claims bomb:limit name:limit events:limit \
        images:limit processes:limit threads:limit frames:limit stacks:limit depth:deeper; do
        ./oversized "${kind%:*}" >big.data
        run -1 --separate-stderr bash -c "$cap; exec oprep --symbols big.data"
        contains "$stderr" "${kind#*:}"
        [[ ! $output ]]
    done
}

@test "an empty file among others is an unfinished one" {
    : >newest.data
    [[ $(json '[.complete, .events[0].samples] | tojson' "$KEPT/recording.data" newest.data) == '[false,512]' ]]
    contains "$(json '.warnings[]' "$KEPT/recording.data" newest.data)" "newest.data is unfinished"
}

@test "what is no recording gets its cause and a remedy" {
    : >empty.data
    head -c 5000 /dev/zero >zeros.data
    echo "Dear reader," >letter.txt
    for case in 'missing.data:make a recording' 'empty.data:it is empty' 'zeros.data:not a recording' \
        'letter.txt:line 1: this is neither a recording nor folded text' "$BUILD/oprec:is a program"; do
        run -1 --separate-stderr oprep "${case%%:*}"
        contains "$stderr" "${case#*:}"
        [[ ! $output && $stderr != *$'\n'* ]]
    done
}
