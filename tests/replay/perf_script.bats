#!/usr/bin/env bats
# The text of `perf script` as input, in the shapes that its versions and options give.
load ../common

folded() { oprep --format=folded --weight "$@" | LC_ALL=C sort | paste -sd'|'; }

STACK=$'\t    55d0c0de1139 churn+0x10 (/bin/my app)\n\t    7f00c0de2000 main+0x9 (/bin/my app)\n'

@test "every choice of fields gives the same stack" {
    while IFS='|' read -r heading expected; do
        printf '%s\n%s\n' "$heading" "$STACK" "$heading" "$STACK" >text
        [[ $(folded text) == "$expected" ]] || { echo "$heading: $(folded text)" && false; }
    done <<'END'
app  1234 56.789012:    1003009 cpu-clock:u: |app;main;churn 2006018
app  1234/1235  [003] 56.789012345:     250 cycles:ppp: |app;main;churn 500
app 1234 [000] 56.789012: cycles: |app;main;churn 2
pool worker 7 1234 56.789012: 5 cpu_core/cycles/P:|pool worker 7;main;churn 10
app 56.789012: cycles:|app;main;churn 2
app 1234/1235 7 cycles:|app;main;churn 14
app cycles:|app;main;churn 2
app  1234|app;main;churn 2
:-1    -1 [001] 56.789012: 3 cycles:|:-1;main;churn 6
app 1234 [001] 56.789012: sched:sched_switch: prev_comm=app prev_pid=1234 next_prio 120|app;main;churn 2
END
}

@test "threads, CPUs, times, events and images are kept" {
    printf '%s\n%s\n' 'a b 10/11 [002] 5.000000: 100 cpu-clock:' "$STACK" 'a b 10/12 [003] 5.250000: 300 cpu-clock:' "$STACK" \
        'a b 10/12 [003] 5.500000: 7 page-faults:' "$STACK" >text
    [[ $(json '[.events[] | .name, .unit, .samples, .weight] | join(" ")' text) == 'cpu-clock ns 2 400 page-faults events 1 7' ]]
    [[ $(json '.rows[0] | [.symbol, .image] | join(" in ")' -l text) == 'churn in /bin/my app' ]]
    for filter in tid:12 cpu:3 --time=0.2s-0.3s; do [[ $(json '.events[0].weight' $filter text) == 300 ]]; done
    [[ $(json '.events[0].weight' tgid:10 'comm:a b' text) == 400 ]]
}

@test "samples without stacks, whose names may look like addresses" {
    cat >text <<'END'
             cc1  77 1.000001:     10 cycles:  ffffffff81000010 clear_page+0x7 ([kernel.kallsyms])
              dd  78 1.000002:     20 cycles:      55d0c0de1139 std::map<int, int>::at(int const&)+0x1f (/bin/dd (deleted))
              dd  78 1.000003:     30 cycles:      7f00c0de2000 [unknown] (/lib/libc.so.6)
END
    [[ $(folded text) == 'cc1;clear_page 10|dd;libc.so.6+[unknown] 30|dd;std::map<int, int>::at(int const&) 20' ]]
}

@test "comments, CRLF, inlined frames, source lines and other records" {
    sed 's/$/\r/' >text <<END
# ========
# cmdline : /usr/bin/perf record -g 1.5: x
#

app 12 1.000000: PERF_RECORD_MMAP2 12/12: [0x1000(0x1000) @ 0 00:00 0 0]: r-xp /bin/app
app 12 1.000001: PERF_RECORD_LOST lost 9
app 12 1.000002: 4 cycles:
$(printf '\t%s\n' '1139 step (inlined)')
  app.c:3
$(printf '\t%s\n' '1139 work (/bin/app)' '2000 LazyCompile: main a.js:1 (/tmp/perf-12.map)')
END
    [[ $(folded text) == 'app;LazyCompile: main a.js:1;work;step 4' && $(json .lost text) == 9 ]]
}

@test "what is ambiguous, or is something else, is refused with its line" {
    printf '%s\n%s\n' 'app 1234 cycles:' "$STACK" >text
    run -1 oprep text
    contains "$output" "line 1: 1234 may be a thread's id or a period; print it with"
    printf '%s\n%s\n' 'app 1.000000: cycles:' "$STACK" 'worker 2 1.000001: cycles:' "$STACK" >text
    run -1 oprep text
    contains "$output" "line 5: only some samples end their name in a number"
    printf '%s\n%s\n' 'app 12 1.000000: cycles:' "$STACK" 'Segmentation fault' '' >text
    run -1 oprep text
    contains "$output" "line 5: expected a sample"
}

@test "folded text is not taken for it" {
    echo 'node;LazyCompile: work 1.5: x 12' >text
    [[ $(folded text) == 'node;LazyCompile: work 1.5: x 12' ]]
    printf 'add 3\nface 4\n' >text
    [[ $(folded text) == 'add;add 3|face;face 4' ]]
}

@test "perf's own text gives the shares that its perf.data does" {
    need_perf
    workload split -fno-omit-frame-pointer
    perf_record -g -e cpu-clock:u --user-callchains ./split 0.1
    rows='[.rows[] | select(.symbol | IN("hot", "cold")) | .symbol, .samples[0]] | join(" ")'
    expected=$(json "$rows" -l perf.data)
    contains "$expected" hot
    for options in '' --header '-F+pid --ns' -G -F+srcline -Fcomm,tid,ip,sym; do
        # shellcheck disable=SC2086 # several words
        perf script $options >text
        [[ $(json "$rows" -l text) == "$expected" ]]
    done
}

@test "functions without names stay apart in our own text" {
    workload split
    local hot cold
    hot=$(address split hot) cold=$(address split cold)
    strip split
    printf '%s\n' 'program split' "samples 3 0x$hot" "samples 1 0x$cold" | forge
    oprep --format=perf-script -o text
    equal "$(json '[.rows[] | .symbol, .samples[0]] | join(" ")' -l text)" "split+0x$hot 3 split+0x$cold 1"
}

@test "the Firefox Profiler is told how far apart samples of cycles are" {
    for time in 000000 000250 000500 000750 900000; do printf '%s\n%s\n' "app 12 1.$time: 750000 cycles:" "$STACK"; done >text
    [[ $(oprep --format=firefox text | jq .meta.interval) == 0.25 ]]
}
