#!/usr/bin/env bats
# --format=jsonl, and the schema and queries of fleet/ on a private ClickHouse server.
load ../common

FLEET=$TOP/contrib/fleet

# record_as HOST FILE OPREC-ARGUMENT...: under that host name, where namespaces allow it.
record_as() {
    local record=(oprec -q -g -e cpu-clock:u -o "$2" "--label=machine=$1" "${@:3}")
    if ((EUID == 0)) && unshare --uts true 2>/dev/null; then
        # shellcheck disable=SC2016
        unshare --uts sh -c 'hostname "$0" && exec "$@"' "$1" "${record[@]}"
    else
        "${record[@]}"
    fi
}

# Version 2 of the service has the names of its two functions swapped.
record_fleet() {
    need_sampling
    workload split
    objcopy --redefine-sym hot=cold --redefine-sym cold=hot --remove-section=.note.gnu.build-id split split2
    record_as one one.data --label=service=web --label=version=1 --rotate=100ms ./split
    record_as two two.data --label=service=web --label=version=2 ./split2
    record_as three three.data --label=service=batch --repeat=2 ./split 0.1
    FILES=(one.data.* two.data three.data)
    between 5 "${#FILES[@]}" 1000
}

sql() {
    clickhouse-client --host=127.0.0.1 --port="$PORT" "$@"
}

has_stopped() { ! kill -0 "$1" 2>/dev/null; }
is_listening() { grep -q 'Ready for connections' server.log; }
has_settled() { is_listening || has_stopped "$1"; }

# Nothing connects until our own server says that the port is its own.
start_clickhouse() {
    PATH=$PATH:/usr/sbin
    need clickhouse-server clickhouse-client
    for _ in 1 2 3 4 5; do
        PORT=$((20000 + RANDOM % 10000))
        sed "s|@PORT@|$PORT|; s|@FOLDER@|$WORK|" "$TOP/tests/data/clickhouse/config.xml" >config.xml
        start clickhouse-server --config-file="$WORK/config.xml" >server.log 2>&1
        eventually has_settled $!
        is_listening && return
    done
    cat server.log
    return 1
}

# load_into DATABASE FILE...
load_into() {
    oprep --format=jsonl "${@:2}" >rows.jsonl
    [[ ! -s rows.jsonl ]] || sql --database="$1" --query='INSERT INTO stacks FORMAT JSONEachRow' <rows.jsonl
}

assert_top_functions() {
    same <(sql --database="$1" <"$FLEET/top-functions.sql" | cut -f 2-5 | sort) \
        <(json '.rows[] | [.symbol, .image, .samples[0], .weight[0]] | @tsv' --symbols "${FILES[@]}" | sort)
}

@test "jsonl has one row for each key, and oprep's totals" {
    local before=$EPOCHSECONDS
    record_fleet
    oprep --format=jsonl "${FILES[@]}" >rows
    [[ $(jq -c 'del(.samples, .weight)' rows | sort | uniq -d) == "" ]]
    equal "$(jq -sc '[(map(.samples) | add), (map(.weight) | add)]' rows)" \
        "$(json '.events[0] | [.samples, .weight] | tojson' "${FILES[@]}")"
    between "$before" "$(jq -s 'map(.time) | min' rows)" "$EPOCHSECONDS"
    jq -se 'any(.labels == ["machine=one", "service=web", "version=1"] and .process == "split"
                and .unit == "ns" and .stack[-2:] == ["main", "hot"])' rows
    local file
    for file in "${FILES[@]}"; do
        oprep --format=jsonl "$file"
    done | sort | same - <(sort rows)
}

@test "ClickHouse has oprep's totals, however often a file is loaded" {
    start_clickhouse
    record_fleet
    sql <"$FLEET/schema.sql"
    local file
    for file in "${FILES[@]}"; do
        load_into default "$file"
    done
    assert_top_functions default
    load_into default "${FILES[@]}"
    load_into default "${FILES[1]}"
    assert_top_functions default
    sql --query='OPTIMIZE TABLE stacks FINAL'
    assert_top_functions default

    same <(sql --query='SELECT host, sum(samples) FROM stacks FINAL GROUP BY host' | sort) \
        <(json '.rows | group_by(.host)[] | [.[0].host, (map(.samples[0]) | add)] | @tsv' --symbols --by=host "${FILES[@]}" | sort)

    sql <"$FLEET/service-stacks.sql" | oprep --format=folded - | sort >stacks
    oprep --format=folded --weight "${FILES[@]}" label:service=web | sort | same - stacks
    sql <"$FLEET/service-stacks.sql" | oprep --format=svg - | grep -q '<svg'
    sed 's/now() + 1 AS until/now() - 3000 AS until/' "$FLEET/service-stacks.sql" | sql >none
    [[ ! -s none ]]

    sed "s/'%' AS wanted_version/'1' AS wanted_version/" "$FLEET/service-stacks.sql" | sql >old
    sed "s/'%' AS wanted_version/'2' AS wanted_version/" "$FLEET/service-stacks.sql" | sql >new
    [[ $(json '.rows[] | select(.symbol == "cold") | .new > 2 * .old' --diff=old - <new) == true ]]
    sql <"$FLEET/versions.sql" >versions
    between 68 "$(awk '$2 == "hot" { print $5 }' versions)" 82
    between 18 "$(awk '$2 == "hot" { print $6 }' versions)" 32
}

@test "two shards give the same totals, and odd names come back whole" {
    start_clickhouse
    record_fleet
    local shard
    for shard in oprec_shard second_shard; do
        sql --query="CREATE DATABASE $shard"
        sql --database="$shard" <"$FLEET/schema.sql"
    done
    sql <"$FLEET/sharded.sql"
    for _ in 1 2; do
        load_into oprec_shard one.data.*
        load_into second_shard two.data three.data
    done
    assert_top_functions default

    local name=$'a\'"\\ \xc3\xa9;<b>'
    cp split "$name"
    record_as four four.data --label=service=odd "./$name" 0.05
    load_into second_shard four.data
    sed "s/'web' AS/'odd' AS/" "$FLEET/service-stacks.sql" | sql | oprep --format=folded - | sort >stacks
    oprep --format=folded --weight four.data | sort | same - stacks
}
