#!/usr/bin/env bats
# Recording spans: through <oprec.h>, from scripts, and with --span.
# shellcheck disable=SC2016,SC2154 # inner shells have their own dollars, and bats sets $stderr
load ../common
load recorder

setup_file() {
    cd "$BATS_FILE_TMPDIR" && workload spans
}

setup() {
    common_setup
    need_sampling
    cp "$BATS_FILE_TMPDIR/spans" .
}

counts() { json '[.rows[] | "\(.name)=\(.count)"] | sort | join(" ")' --spans; }
span() { NAME=$1 json ".rows[] | select(.name == env.NAME) | $2" --spans; }
hottest() { json '.rows[0].symbol' --symbols "$@"; }
FAMILY='across the fork=1 an inner span, whose name takes several words=2000 outer=2000'

need_uprobes() {
    need_root
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    with_tracefs test -w /sys/kernel/tracing/uprobe_events || skip "needs uprobes"
}

@test "the header builds alone as C and C++, and a program runs the same without oprec" {
    printf '%s\n' '#include <oprec.h>' 'void other(void);' \
        'int main(void) { oprec_span_begin("a"); oprec_pause(); other(); return errno; }' >main.c
    printf '%s\n' '#include <oprec.h>' 'void other(void);' 'void other(void) { oprec_span_end(); oprec_span_end(); }' >other.c
    for compiler in 'gcc -std=c99' 'gcc -O2 -static' 'g++ -x c++ -std=c++11' musl-gcc; do
        command -v "${compiler%% *}" >/dev/null || continue
        $compiler -Wall -Wextra -pedantic -Werror -I"$TOP/record/source/spans" main.c other.c
        ./a.out
        prlimit --fsize=1000 ./a.out
    done
    oprec ./spans family 1
    [[ $(span outer .count) == 4 ]]
}

@test "of 100 requests, the slowest 5 are slow in rare; without root" {
    unprivileged oprec ./spans requests 100
    [[ $(counts) == request=100 && $(hottest span:request --slowest=5) == rare ]]
    timed 90 "$(share rare span:request --slowest=5)" 99.9
    (($(span request .p99_ns) >= 60000000 && $(span request .p50_ns) >= 1000000))
}

@test "spans of threads and forks are all there, though the program ends at once" {
    oprec sh -c './spans family 500; :'
    [[ $(counts) == "$FAMILY" ]]
    never_prints span warnings --spans
}

@test "an attach without root finds the spans, and so does the next one" {
    unprivileged sh -c './spans attached 500 & until [ -e ready ]; do sleep 0.01; done
        oprec --pid=$! --duration=10ms -o first.data
        oprec --pid=$! 2>said & until grep -q started said; do sleep 0.01; done
        touch go; wait $!'
    [[ $(counts) == "$FAMILY" ]]
}

@test "a program that has changed its user still reports to root's oprec" {
    need_root
    oprec setpriv --reuid=65534 --regid=65534 --clear-groups ./spans requests 40
    [[ $(counts) == request=40 ]]
}

@test "a full ring drops spans without blocking, and they are counted" {
    oprec sh -c 'OPREC=$PPID exec ./spans flood 900000'
    kept=$(span flood .count)
    dropped=$(warnings --spans | grep -i drop | grep -oE '[0-9][0-9,]+' | tr -d ,)
    ((dropped > 0 && kept + dropped == 900000))
}

@test "a program pauses and resumes its recording, and its counting" {
    run -0 oprec ./spans pauses
    paused=$(oprep | sed -n 's/^Paused: for \(.*\), .*/\1/p')
    contains "$output" "paused for $paused,"
    (($(json .paused_ns) > 0))
    for format in csv folded pprof; do
        contains "$(oprep --format=$format 2>&1 >out)" "paused for $paused,"
    done
    [[ $(share unwanted) == 0 ]]
    timed 55 "$(milliseconds rare)" 66
    oprec --count --format=json -o counts -e task-clock ./spans pauses
    timed 55 "$(jq '.events[0].count / 1e6' counts)" 80
    contains "$(<counts)" "counting was paused for"
}

@test "a span that begins just after a request to resume is kept" {
    oprec ./spans rounds 20
    equal "$(counts)" round=20
}

# example LANGUAGE PATTERN: the guide's example in that language that has the pattern.
example() {
    awk -v fence='```'"$1" -v wanted="$2" '$0 == fence { text = ""; inside = 1; next }
        $0 == "```" { if (inside && text ~ wanted) printf "%s", text; inside = 0 } { text = text $0 "\n" }' "$TOP/docs/spans.md"
}

@test "the guide's shell script marks a span, which holds its children" {
    example sh 'mark @' >script
    oprec sh script
    [[ $(counts) == sorting=1 ]]
    contains "$(json '.rows[].process' --by=process span:sorting)" sort
    never_prints @ json '.rows[].thread' --by=thread
}

@test "the guide's Python program marks a span with a long name" {
    need /usr/bin/python3
    example python contextlib >script.py
    oprec /usr/bin/python3 script.py
    [[ $(counts) == 'adding up the squares=1' ]]
}

@test "--span finds the slow calls of a program that has no marks" {
    need_uprobes
    oprec --span=handle ./spans unmarked 100
    [[ $(counts) == handle=100 && $(hottest span:handle --slowest=5) == rare ]]
    never_prints distorts warnings --spans
}

assert_probed() {
    [[ $(counts) == 'jumps_to_libc=3 jumps_to_ours=3 recurse=30' ]]
    (($(span jumps_to_ours .p50_ns) >= 60000000 && $(span jumps_to_libc .p50_ns) >= 20000000))
}

@test "--span follows recursion and tail calls, in new threads and forks, and leaves no probes" {
    need_uprobes
    [[ $(objdump -d --disassemble=jumps_to_libc spans) == *jmp*usleep* ]]
    oprec --span=recurse --span=spans:jumps_to_ours --span=./spans:jumps_to_libc ./spans probed &
    wait $!
    assert_probed
    never_prints "spans_$!_" with_tracefs cat /sys/kernel/tracing/uprobe_events
}

@test "--span works on an attach" {
    need_uprobes
    start ./spans waits_for_probes
    target=$!
    eventually test -e ready
    launch oprec --span=recurse --span=jumps_to_ours --span=jumps_to_libc --pid=$target
    touch go
    wait $target
    wait "$RECORDER"
    assert_probed
}

@test "--span finds a function in a process whose main thread has exited" {
    need_uprobes
    workload tasks
    touch leave
    start ./tasks heir
    eventually test ! -e /proc/$!/root
    launch oprec --span=third --pid=$!
    touch go
    wait "$RECORDER"
    [[ $(counts) == third=1 ]]
}

@test "--span finds a library's function" {
    need_uprobes
    oprec --span=libc:usleep ./spans probed
    [[ $(counts) == usleep=3 ]]
}

@test "--span leaves exceptions working, and counts the calls that they end" {
    need_uprobes
    need g++
    g++ -O2 -o till "$WORKLOADS/spans.cpp"
    run -0 --separate-stderr oprec --span=Till::ring ./till
    [[ $output == '10 caught, total 90' && $(counts) == Till::ring=10 && $(span Till::ring .unfinished) == 10 ]]
}

@test "--span gives a call that longjmp left none of the later samples, and a loop at the entry one span" {
    need_uprobes
    oprec --span=leaps --span=spins ./spans leaping
    equal "$(counts)" 'leaps=0 spins=1'
    equal "$(span leaps .unfinished) $(span spins .unfinished)" '1 0'
    equal "$(hottest span:leaps)" rare
    equal "$(share unwanted span:leaps)" 0
}

@test "--span does not harm a Go program whose stack moves" {
    need_uprobes
    need go
    go build -o grow "$WORKLOADS/spans.go"
    run -0 --separate-stderr oprec --span=main.handle ./grow
    [[ $output == 5000 && $(counts) == main.handle=10 ]]
}

@test "--span takes a Go function's name as its author would write it" {
    need_uprobes
    need go
    go build -o grow "$WORKLOADS/spans.go"
    oprec --span=handle --span=json.Marshal --span='(*box[T]).put' ./grow
    equal "$(counts)" '(*box[T]).put=2 handle=10 json.Marshal=1'
    refused "no function andle" oprec --span=andle ./grow
}

@test "--span follows a goroutine from thread to thread, and counts the calls that panic" {
    need_uprobes
    need go
    go build -o wander "$WORKLOADS/spans.go"
    longest=$(GOMAXPROCS=4 oprec --span=main.doze --span=main.risky ./wander threads)
    equal "$(counts)" 'main.doze=400 main.risky=5'
    equal "$(span main.risky .unfinished)" 5
    between 2000000 "$(span main.doze .p50_ns)" "$longest"
    between 2000000 "$(span main.doze .max_ns)" "$longest"
}

@test "--span says when its probes distort the result" {
    need_uprobes
    oprec --span=recurse ./spans brief 2000
    [[ $(counts) == recurse=2000 ]]
    contains "$(warnings --spans)" distorts
    oprec --span=recurse ./spans brief 20
    never_prints distorts warnings --spans
}

@test "--span refuses what it cannot probe, before the command runs" {
    refused "no function inlined" oprec --span=inlined ./spans attached
    refused "no function hnadle" oprec --span=hnadle ./spans attached
    refused "no program or library nowhere" oprec --span=nowhere:handle ./spans attached
    run -125 unprivileged oprec --span=handle ./spans attached
    contains "$output" "needs root"
    [[ ! -e ready && ! -e oprec.data ]]
}
