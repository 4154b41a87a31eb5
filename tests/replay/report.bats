#!/usr/bin/env bats
# oprep's views, filters and formats, on a recording whose every number is known.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr, and awk and jq have their own dollars
load ../common

NAMES=('[io 0]' 'w 12' '</script><b>&' '=1+1' $'\e[2J\a' $'bad\xff;"x,')
ALL=1500

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    workload costs
    {
        printf '%s\n' 'program costs' "library $(gcc -print-file-name=libc.so.6)" 'label team a'
        printf 'samples %s\n' '300 main;parse' '600 main;solve' '60 main;print' '6 main;qsort'
        printf 'thread %s\nsamples 89 serve\n' "${NAMES[@]}"
    } | forge
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/oprec.data" .
}

symbols() { json '[.rows[] | select(.percent[0] > 2).symbol] | join(" ")' "$@"; }
on_terminal() { env -u NO_COLOR TERM=xterm script -qec "$1" /dev/null </dev/null; }

@test "totals agree across all views and formats" {
    for view in '' --symbols --details --lines --callgraph --tree --inline --roll-up \
        '--symbols --by='{process,thread,cpu,run,host}; do
        read -ra words <<<"$view"
        [[ $(json '[.rows[].samples[0]] | add' "${words[@]}") == "$ALL" ]]
    done
    total() { awk "$@" | jq -s add; }
    [[ $(oprep -l -n | total '{ print $1 }') == "$ALL" ]]
    [[ $(oprep -n | total '!/^\t/ { print $1 }') == "$ALL" ]]
    [[ $(oprep -l -n --format=csv | total -F, '{ print $(NF - 2) }') == "$ALL" ]]
    [[ $(oprep --format=folded | total '{ print $NF }') == "$ALL" ]]
    equal "$(oprep --format=folded --weight | total '{ print $NF }')" "$(json '.events[0].weight')"
    [[ $(oprep --format=jsonl | jq -s 'map(.samples) | add') == "$ALL" ]]
    [[ $(oprep --dump | grep -c '^sample ') == "$ALL" ]]
    [[ $(json '[.rows[] | select(.depth == 0).total_samples[0]] | add' --tree --invert) == "$ALL" ]]
}

@test "text tables have opreport's columns" {
    oprep -l -i parse,solve >table
    grep -Eq '^samples +% +symbol name$' table
    tail -n 2 table | tr -s ' \n' ' ' | grep -qx '600 66.67 solve 300 33.33 parse '
    oprep -l -g -w -a -i solve | grep -Eq '^vma +samples +cum. samples +% +cum. % +linenr info +symbol name$'
    [[ $(oprep -c -i main | awk '$NF ~ /^(main|solve|parse|print|qsort|\[self\])$/ { print $NF }' | paste -sd' ') == \
        'main solve parse print qsort [self]' ]]
}

@test "thread names stay text in every format" {
    [[ $(json '[.rows[] | select(.symbol == "serve").thread] | sort | tojson' -l --by=thread) == \
        '["\u001b[2J\u0007","</script><b>&","=1+1","[io 0]","bad\\xff;\"x,","w 12"]' ]]
    for format in text csv folded svg html json jsonl; do
        oprep -l --by=thread --format=$format >"out.$format"
        iconv -f UTF-8 -t UTF-8 "out.$format" >/dev/null
        run -1 grep -q $'[\e\a]' "out.$format"
    done
    contains "$(<out.text)" '\x1b[2J\x07'
    grep -q ",'=1+1," out.csv
    contains "$(<out.csv)" '"bad\xff;""x,"'
    never_prints '</script><b>' cat out.html out.svg
    [[ $(json '.events[0].samples' out.folded) == "$ALL" ]]
    for name in "${NAMES[@]::4}"; do [[ $(symbols -l "comm:$name") == serve ]]; done
}

@test "options pick and order rows" {
    [[ $(symbols -l) == 'solve serve parse print' ]]
    [[ $(symbols -l -r) == 'print parse serve solve' ]]
    [[ $(symbols -l --sort=' Symbol') == 'parse print serve solve' ]]
    [[ $(json '[.rows[].symbol] | join(" ")' -l -t 30) == 'solve serve' ]]
    [[ $(symbols -i 'p*' --exclude-symbols=print) == parse ]]
    [[ $(symbols --focus='^main$' --ignore=solve) == 'parse print' ]]
    equal "$(share parse -i parse --global-percent)" 20
    [[ $(json '[.rows[].image] | unique | length' -l --exclude-dependent) == 1 ]]
    [[ $(json '.rows | length' --merge=lib) == 1 ]]
    contains "$(oprep -f)" "$BATS_FILE_TMPDIR/costs"
}

@test "--time parts a run without a gap" {
    local middle
    middle=$(oprep --dump | sed -n 's/^sample .* time=\([0-9]*\)000 .*/\1/p' | sed -n 200p)
    [[ $(symbols -l "--time=0-${middle}us") == parse* ]]
    [[ $(json '.events[0].samples' "--time=-${middle}us") == 199 ]]
    [[ $(json '.events[0].samples' "--time=${middle}us-") == $((ALL - 199)) ]]
}

@test "profile specifications pick samples" {
    local pid
    pid=$(json '.rows[0].pid' --by=process)
    for spec in costs image:costs 'image:*/cost?' image-exclude:other 'lib-image:*' EVENT:CPU-CLOCK \
        "tgid:1,$pid" cpu:0-9999 run:1 "host:$(uname -n)" label:team=a session:current unit-mask:0 \
        archive:oprec.data; do
        [[ $(json '.events[0].samples' "$spec") == "$ALL" ]]
    done
    [[ $(symbols -l "tid:$pid") == 'solve parse print' ]]
    never_names solve oprep -l lib-image-exclude:costs
    mkdir elsewhere
    mv oprec.data elsewhere/oprec.data.old
    [[ $(json '.events[0].samples' --session-dir=elsewhere session:previous) == "$ALL" ]]
    [[ $(json '.events[0].samples' --input=- <elsewhere/oprec.data.old) == "$ALL" ]]
}

@test "a filter that matches nothing lists what the recording holds" {
    for case in image:nope/costs comm:nope/=1+1 event:nope/cpu-clock label:team=b/team=a run:2/runs \
        --focus=nope/solve --include-symbols=nope/solve --time=1h-2h/time; do
        run -1 oprep "${case%%/*}"
        contains "${output#*matches nothing}" "${case#*/}"
    done
}

@test "bad usage has status 2 and a remedy, and costs no file" {
    for case in --xml:json --format=gprof:gmon '--tree --lines:one at a time' --by=x:thread \
        -t200:percentage '--focus=(:regular' --nope:--help '-o oprec.data:overwritten' \
        --fail-above=1:--diff '{ }:pairs' '-o flame.PNG:svg' --format=pdf:svg '-o a.json.gz:compressor'; do
        read -ra words <<<"${case%:*}"
        run -2 oprep "${words[@]}"
        contains "$output" "${case##*:}"
    done
    cmp oprec.data "$BATS_FILE_TMPDIR/oprec.data"
}

@test "views of callers, asked of a flat recording, say to record with -g" {
    printf '%s\n' flat 'samples 30 parse' | forge
    for view in --callgraph --tree --invert; do
        run -1 oprep $view
        contains "$output" "oprec -g"
    done
    run -0 oprep --format=folded
    contains "$output" "oprec -g"
}

@test "colour is only for terminals that want it" {
    need script
    contains "$(on_terminal 'oprep --tree')" $'\e['
    never_prints $'\e[' on_terminal 'NO_COLOR=1 oprep --tree'
    never_prints $'\e[' on_terminal 'oprep --tree | cat'
}

@test "a closed pipe ends quietly, and a full disk does not" {
    for view in --dump --format=html; do
        run -0 --separate-stderr bash -c "set -o pipefail; oprep $view | head -c 1"
        [[ ! $stderr ]]
    done
    run -1 bash -c 'oprep >/dev/full'
    contains "$output" "No space"
}
