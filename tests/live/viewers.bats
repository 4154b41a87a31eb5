#!/usr/bin/env bats
# The formats of other viewers: the Firefox Profiler's, and the text of perf script.
# shellcheck disable=SC2016 # jq has its own dollars
load ../common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    can_sample || return 0
    workload spans
    workload costs
    oprec -q --wall -o wall.data sh -c './spans requests 20 && exec ./spans probed'
    oprec -q -g -e cpu-clock:1000000:0:0:1 ./costs 0.05 0.05 0.02 'w 12' $'new\nline' '#1'
}

setup() {
    common_setup
    need_sampling
    cp "$BATS_FILE_TMPDIR"/*.data .
    export PROFILER_CLI_SESSION_DIR=$WORK/sessions
}

teardown() {
    [[ ! -d sessions ]] || profiler-cli stop --all
    common_teardown
}

viewer() { profiler-cli "$@" --session test; }

# load_all FILE: starts the Firefox Profiler's command-line tool, with every thread selected.
load_all() {
    need profiler-cli
    # It waits only half a second for its server, which goes on starting.
    viewer load "$1" 3>&- || eventually viewer status
    eventually viewer thread select "$(jq -r '[.threads | keys[] | "t-\(.)"] | join(",")' "$1")"
}

@test "the Firefox Profiler gives our totals, with the filters applied" {
    oprep --format=firefox --ignore=print -o profile.json
    load_all profile.json
    viewer thread samples --json >theirs
    equal "$(jq '.categoryBreakdown.totalSamples | round' theirs)" "$(json '.events[0].samples' --ignore=print)"
    for name in parse solve serve; do
        export NAME=$name
        equal "$(jq '.topFunctionsBySelf[] | select(.name == "costs!" + env.NAME).selfSamples | round' theirs)" \
            "$(json '.rows[] | select(.symbol == env.NAME).samples[0]' -l)"
    done
    run -1 grep '!print\b' theirs
}

@test "it has the wall time, and waits and spans as markers" {
    oprep --format=firefox -o profile.json wall.data
    load_all profile.json
    viewer thread markers --json >markers.json
    # It drops the weights when it merges threads.
    for thread in $(jq '.threads | keys[]' profile.json); do viewer thread samples --json --thread "t-$thread"; done >samples.json
    between -0.01 "$(jq -s "(map(.categoryBreakdown.totalSamples) | add) - $(json '.events[0].weight / 1e6' wall.data)" samples.json)" 0.01
    [[ $(jq '.byType[] | select(.markerName == "request").count' markers.json) == 20 ]]
    (($(jq '[.byType[] | select(.markerName | IN("sleep", "blocked")).count] | add' markers.json) >= 3))
}

@test "its tables are whole, and frames have their lines" {
    oprep --format=firefox --inline -o profile.json
    jq -e '[.threads[][] | objects | select(has("length")) | .length as $n | .[] | arrays | length == $n] | unique == [true]' profile.json
    line=$(json '.rows[0].line' --lines)
    jq -e --argjson line "$line" 'any(.threads[].frameTable.line[]; . == $line)' profile.json
}

@test "the text of perf script reads back as the same stacks, threads and times" {
    oprep --format=perf-script -o text
    stacks() { oprep --format=folded --weight "$@" | cut -d';' -f2- | awk '{ n[$1] += $2 } END { for (s in n) print s, n[s] }' | sort; }
    stacks >ours
    grep ';main;parse' ours
    same ours <(stacks text)
    equal "$(json '.events[0].samples' 'comm:w 12' text)" "$(json '.events[0].samples' 'comm:w 12')"
    equal "$(grep -c '^[^[:space:]]' text)" "$(json '.events[0].samples')"
    run -1 grep -vE '^([^ #].* [0-9]+/[0-9]+ \[[0-9]{3,}\] [0-9]+\.[0-9]{6}: [0-9]+ cpu-clock(:u)?:|'$'\t'' *[0-9a-f]+ .+ \(.+\)|)$' text
}

@test "pprof gives each function the line where it starts, as go build -pgo needs" {
    need go
    oprep -o profile.pb.gz
    HOME=$WORK go tool pprof -symbolize=none -raw profile.pb.gz >raw
    grep -E " main .*costs\.c:[0-9:]+ s=$(grep -n '^int main' "$WORKLOADS/costs.c" | cut -d: -f1)\b" raw
}
