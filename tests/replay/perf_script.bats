#!/usr/bin/env bats
# The text of `perf script` as input, in the shapes that its versions and options give.
# shellcheck disable=SC2016 # Java's and Rust's names have dollars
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
app  1234 cycles: |app;main;churn 2
app 1234 cycles:|app;main;churn 2
app 4194304 cycles:|app;main;churn 2
app       1234 cycles: |app;main;churn 2468
      1234 cycles: |[unknown];main;churn 2468
12345678901 cycles: |[unknown];main;churn 24691357802
 1234 cycles: |1234;main;churn 2
app  1234       1000 |app;main;churn 2000
GC worker 2  1234 cycles: |GC worker 2;main;churn 2
tmux: a: b  1234 cycles: |tmux: a: b;main;churn 2
dd  1234 cycles: |dd;main;churn 2
app  1234 [001] |app;main;churn 2
dd  1234|dd;main;churn 2
#1 1234 56.789012: cycles:|#1;main;churn 2
app 1234 [-01] 56.789012:         9 raw 0x1a8: |app;main;churn 18
app 1234 [001] U     56.789012: 2 cycles:|app;main;churn 4
app 1234 [001] 2024-05-06 10:11:12.000013 56.789012: 2 cycles:|app;main;churn 4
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
app 12 1.000000: PERF_RECORD_NAMESPACES 12/12 - nr_namespaces: 7
$(printf '\t\t%s\n' '[0/net: 7/0xeffffff9, 1/uts: 7/0xeffffffe, ' ' 4/user: 7/0xeffffffd, 5/mnt: 7/0xeffffff8]')
app 12 1.000001: PERF_RECORD_LOST lost 9
app 12 1.000002: 4 cycles:
$(printf '\t%s\n' '1139 step (inlined)')
  app.c:3
$(printf '\t%s\n' '1139 work (/bin/app)' '2000 LazyCompile: main a.js:1 (/tmp/perf-12.map)')
END
    [[ $(folded text) == 'app;LazyCompile: main a.js:1;work;step 4' && $(json .lost text) == 9 ]]
}

@test "a data address or further fields do not hide the sampled function" {
    cat >text <<'END'
             app    77 1.000001:     10 page-faults:     7f00c0de2000 [unknown] (//anon)           401139 add+0x7 (/bin/app)
             app    77 1.000002:     20 page-faults:            401139 add+0x7 (/bin/app+0x1139) ilen: 2 insn: 0f 05
END
    [[ $(json '.rows[] | [.symbol, .image, .samples[0]] | join(" ")' -l text) == 'add /bin/app 2' ]]
    printf '%16s %5d %10d  %16x %s\n' app 77 5 0x401139 add dd 78 7 0x401200 face >text
    [[ $(folded text) == 'app;add 5|dd;face 7' ]]
}

@test "a tracepoint's fields do not hide its function, and a pointer among them is none" {
    cat >text <<'END'
              sh  77 [001] 1.000001: a:b: fd: 0x00000003, count: 0x00000340     7ff3960ffba4 read
              sh  77 [001] 1.000002: a:b: prev_comm=sh ==> next_prio=120 ffffffff823e9b3e __schedule
              sh  77 [001] 1.000003: a:b: skb ffff888012345678 len 52
              sh  77 [001] 1.000004: a:b: skb ffff888012345678 len=52
END
    [[ $(folded text) == 'sh;[unknown] 2|sh;__schedule 1|sh;read 1' ]]
}

@test "frames are read however they are indented, also those that look like samples" {
    for heading in 'node  7 cpu-clock: ' 'node 7 1.000000: cpu-clock: '; do
        for indent in '' '    ' $'\t'; do
            for _ in 1 2; do
                echo "$heading"
                printf "$indent%s (/tmp/perf-7.map)\n" 'c0de RegExp:a->b (c' 'dd LazyCompile: /a.js:1' '0xadd Stub: Entry'
            done >text
            [[ $(folded text) == 'node;Stub: Entry;LazyCompile: /a.js:1;RegExp:a->b (c 2' ]]
        done
    done
}

# frames FRAME...: the folded stack of one sample with these frames, innermost first.
frames() {
    { echo 'app 12 1.000000: cycles:' && printf '\t%s\n' "$@"; } >text
    folded text | sed 's/^app;//; s/ 1$//'
}

@test "a symbol map's inlined calls become frames, and Java's names are those of a recording" {
    [[ $(frames '10 La/B$C;::run->Ld/E;::<init>(La/B;)V->LF;.operator->LG;::h+0x4 (/tmp/perf-1.map)' '20 Interpreter (/tmp/perf-1.map)') == \
        'Interpreter;a.B$C.run;d.E.<init>;F.operator;G.h' ]]
    [[ $(frames '10 La/B;::get(I)V in La/C;::run (/tmp/perf-1.map)') == 'a.B.get in a.C.run' ]]
    [[ $(frames '10 La/B::get (/tmp/perf-1.map)') == 'a.B.get' ]]
    [[ $(frames '10 Box::operator->() const->get+0x1 (/bin/app)') == 'Box::operator->() const;get' ]]
    for name in 'Box::operator->' 'Box::operator->*(int)' 'call<fn() -> u8>' 'decltype (a->b) f(A)' 'net/http.(*Client).Do' \
        '(anonymous namespace)::f' 'List::size'; do
        [[ $(frames "10 $name+0x8 (/bin/app)") == "$name" ]]
    done
}

@test "names that perf left mangled, wholly or in part, are demangled" {
    [[ $(frames '10 _RNvNtCs1234_4shop4cart5total+0x1 (/a)' '20 shop::Stack$LT$T$GT$::push::h0123456789abcdef (/a)' '30 _Z3runv (/a)') == \
        'run();shop::Stack<T>::push;shop::cart::total' ]]
    contains "$(folded --demangle=none text)" 'app;_Z3runv;'
}

@test "each frame has its true image, or none" {
    frames '10 read ([kernel.kallsyms].init.text)' '20 entry (/boot/vmlinux-5.4.0)' '30 __read (inlined)' '40 step (inlined)' \
        '40 work (/bin/app)' '50  (/lib/old.so)' '60 [unknown] ([unknown])' '70  ()' >stack
    [[ $(<stack) == '[unknown];[unknown];old.so+[unknown];work;step;__read;entry;read' ]]
    image_of() { json ".rows[] | select(.symbol == \"$1\").image" --callgraph text; }
    [[ "$(image_of read) $(image_of entry) $(image_of __read) $(image_of step)" == '[kernel] [kernel] [unknown] /bin/app' ]]
    printf '%s\n' 'app 12 1.000000: cycles:' $'\t40 step' '  a b.c:1 (inlined)' $'\t40 work (/bin/app)' '  app[40]' ' ABI:2 AX:0x1' '' '|1  int x;' >text
    [[ $(folded text) == 'app;work;step 1' && $(image_of step) == /bin/app ]]
}

@test "colour codes and no-break spaces change nothing, here or in folded text" {
    printf '%s\n%s\n' 'app 12 1.000000: 3 cycles:' "$STACK" >script
    echo 'app;main;churn 3' >stacks
    for file in script stacks; do
        grep --color=always -E 'app|churn|3|$' $file >coloured
        sed 's/ /\xc2\xa0/g' $file >pasted
        sed G $file >spaced
        for saved in coloured pasted spaced; do [[ $(folded $saved) == 'app;main;churn 3' ]]; done
    done
}

@test "a cut last line and perf's own complaints are left out with a warning" {
    printf '%s\n%s\n' 'Failed to open /tmp/perf-1.map, continuing without symbols' '' 'app 12 1.000000: cycles:' "$STACK" \
        'app 12 1.000001: cycles:' "$STACK" | head -c -24 >text
    [[ $(folded text) == 'app;[truncated];churn 1|app;main;churn 1' ]]
    contains "$(json '.warnings[]' text)" "cut in the middle of its last line"
    contains "$(json '.warnings[]' text)" "Failed to open /tmp/perf-1.map"
}

@test "what is ambiguous, or is something else, is refused with its line" {
    printf '%s\n%s\n' 'app 12 1.000000: cycles:' $'\t1100\xa0parse+0x8 ([kernel.kallsyms])' >text
    run -1 oprep text
    contains "$output" "line 2: expected a sample or a frame"
    printf '%s\n' 'app 12 1.000000: cycles:' "$STACK" "$STACK" >text
    run -1 oprep text
    contains "$output" "line 5: this frame has no sample's line above it"
    printf '%s\n%s\n' 'app 1.000000: cycles:' "$STACK" 'worker 2 1.000001: cycles:' "$STACK" >text
    run -1 oprep text
    contains "$output" "line 5: only some samples end their name in a number"
    printf '%s\n%s\n' 'app 12 1.000000: cycles:' "$STACK" 'Segmentation fault' '' >text
    run -1 oprep text
    contains "$output" "line 5: expected a sample"
}

@test "the header claims no weight and no whole stacks that the text does not show" {
    printf '%s\n%s\n' 'app 12 cycles:' "$STACK" >text
    [[ $(oprep text | grep -E '^(Counted|Stacks)') == 'Counted: cycles: 1 sample' ]]
    printf '%s\n' 'app 12 cycles:' $'\t0 [truncated] ([truncated])' >>text
    contains "$(oprep text)" "Stacks: 50.0% whole"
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
    for options in '' --header '-F+pid --ns' -G -F+srcline -F+misc -F+srccode -Fcomm,tid,ip,sym -Fcomm,tid,event,ip,sym \
        -Fcomm,period,event,ip,sym -Fcomm,tid,period,ip,sym '-G -Fcomm,tid,ip,sym' -Fevent,ip,sym -Fperiod,event,ip,sym; do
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

@test "our own text spells anonymous code so that the flame graph scripts keep it" {
    echo 'app;(anonymous) a.js:1;(anonymous) a.js:7;(anonymous namespace)::f 1' >stacks
    oprep --format=perf-script -o text stacks
    run -1 grep -E '^\s+[0-9a-f]+ \(' text
    equal "$(folded text)" "$(<stacks)"
}

@test "the Firefox Profiler is told how far apart samples of cycles are" {
    for time in 000000 000250 000500 000750 900000; do printf '%s\n%s\n' "app 12 1.$time: 750000 cycles:" "$STACK"; done >text
    [[ $(oprep --format=firefox text | jq .meta.interval) == 0.25 ]]
    # A recorded frequency is believed, though these samples are a millisecond apart.
    printf '%s\n' cycles 'samples 5 main' | forge
    [[ $(oprep --format=firefox | jq .meta.interval) == 0.5 ]]
}
