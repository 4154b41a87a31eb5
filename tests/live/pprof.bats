#!/usr/bin/env bats
# --format=pprof, as read by go tool pprof.
load ../common
load ../replay/hot_lines

pprof() {
    HOME=$WORK go tool pprof -symbolize=none "$@"
}

# top COLUMN [PPROF-OPTION...]: "NAME COUNT" for pprof's flat (1) or cumulative (4) column.
top() {
    pprof -top -nodefraction=0 "${@:2}" out.pb.gz |
        awk -v column="$1" 'rows && $column + 0 {
            count = $column; sub(/ns$/, "", count)
            sub(/^.*% +/, ""); sub(/ \((partial-)?inline\)$/, ""); print $0, count
        } /flat%/ { rows = 1 }' | sort
}

# rows KEY [OPREP-ARGUMENT...]: the same from oprep.
rows() {
    json ".rows | group_by(.symbol)[] | [.[0].symbol, (map(.$1) | add)] | select(.[1] > 0) | join(\" \")" "${@:2}" | sort
}

@test "pprof shows oprep's rows and totals" {
    need go
    need_sampling
    workload libc_tour
    oprec -q -g -e cpu-clock:u ./libc_tour
    oprep --format=pprof -o out.pb.gz
    gzip -t out.pb.gz
    between 10 "$(top 1 -sample_index=samples | wc -l)" 10000
    same <(top 1 -noinlines -sample_index=samples) <(rows 'samples[0]' --symbols)
    same <(top 1 -noinlines -unit=ns) <(rows 'weight[0]' --symbols)
    same <(top 1 -sample_index=samples) <(rows 'samples[0]' --symbols --inline)
    contains "$(top 4 -sample_index=samples)" "$(rows 'total_samples[0]' --callgraph | grep '^main ')"
    contains "$(pprof -top -sample_index=samples out.pb.gz)" "of $(json '.events[0].samples') total"

    top 1 -noinlines >folded_by_pprof
    oprep --format=pprof --roll-up -o out.pb.gz
    top 1 | same - folded_by_pprof
}

@test "pprof keeps Python's functions of one name apart" {
    need go
    need_sampling
    need /usr/bin/python3
    printf '%s\n' 'from time import process_time' 'def index():' '    end = process_time() + 0.3' \
        '    while process_time() < end: sum(range(9999))' | tee orders.py >users.py
    oprec -q -g /usr/bin/python3 -c 'import orders, users; orders.index(); users.index()'
    oprep -o out.pb.gz
    equal "$(top 1 -sample_index=samples | grep -o '^index.*]' | xargs)" "index [orders.py] index [users.py]"
}

@test "it has mappings, build IDs, lines, inlines, times and labels" {
    need go
    need_sampling
    build_hot_lines
    local before=$EPOCHSECONDS option
    oprec -q -e cpu-clock:u --label=service=web ./hot_lines
    for option in --by=thread --inline; do
        oprep --format=pprof "$option" >out.pb.gz
        run -0 pprof -raw out.pb.gz
        contains "$output" "samples/count cpu/nanoseconds"
        contains "$(grep -A1 '^Mappings' <<<"$output")" \
            "$WORK/hot_lines $(readelf -n hot_lines | awk '/Build ID/ { print $3 }') [FN][FL][LN][IN]"
        [[ $(grep -m1 -A2 " inner .*:$(line_of INNER_LINE) " <<<"$output" | grep -oE '[a-z]+ /[^ ]+' | xargs) == \
            "inner $WORK/src/hot_lines.c:$(line_of INNER_LINE) middle $WORK/src/hot_lines.c:$(line_of CALLS_INNER) work $WORK/src/hot_lines.c:$(line_of CALLS_MIDDLE)" ]]
        contains "$output" "service:[web]"
        contains "$output" "process:[hot_lines]"
        contains "$output" "host:[$(uname -n)]"
        contains "$output" "Duration: "
        between "$before" "$(date -d "$(awk '/^Time:/ { print $2, $3, $4 }' <<<"$output")" +%s)" "$EPOCHSECONDS"
        [[ $option == --inline ]] || contains "$output" "thread:[hot_lines]"
    done
}

@test "each event has its own sample types" {
    need go
    need_sampling
    workload libc_tour
    oprec -q -e cpu-clock:u,page-faults/period=1/u ./libc_tour
    oprep --format=pprof -o out.pb.gz
    same <(top 1 -noinlines -sample_index=0) <(rows 'samples[0]' --symbols)
    same <(top 1 -noinlines -sample_index=3) <(rows 'weight[1]' --symbols)
    contains "$(pprof -top -sample_index=3 out.pb.gz)" "Type: page-faults"
}

@test "odd names pass through, and a failed write is an error" {
    need go
    printf 'app;main;f<int>(a b) 3\napp;main;caf\303\251 4\n' >in.txt
    oprep --format=pprof -o out.pb.gz in.txt
    [[ $(top 1 -sample_index=samples) == $'café 4\nf<int>(a b) 3' ]]
    run -1 bash -c 'oprep --format=pprof in.txt >/dev/full'
    contains "$output" "No space left"
}
