#!/usr/bin/env bats
# The findings of --why, on recordings whose answers are exact.
load ../common

# findings [ARGUMENT...]: "cause symbol milliseconds", one to a line.
findings() { json '.rows[] | "\(.cause) \(.symbol) \(.at_most_ns / 1e6 | round)"' --why "$@"; }
first() { json ".rows[0].$1" --why "${@:2}"; }
finds() { same <(findings "${@:2}") - <<<"$1"; }

mixed() {
    forge "$@" <<'END'
wall
run 0 200000 main;parse
call fdatasync /srv/a.db
wait 200000 700000 main;commit io
wait 700000 970000 main;back_off sleep
run 970000 1000000 main;print
END
}

@test "findings are largest first, with their calls, and a small cost is none" {
    mixed
    finds $'io commit 500\nsleep back_off 270\nhot-code parse 200'
    [[ $(json '[.elapsed_ns, .cpu_ns, .rows[].kind, .rows[].percent] | join(" ")' --why) == \
        '1000000000 230000000 io sleep cpu 50 27 20' ]]
    contains "$(first text)" 'fdatasync on /srv/a.db'
    contains "$(json .verdict --why)" 'Bound by I/O: 50% io, 27% sleep, 23% running'
    contains "$(oprep --why)" '1. at most 500 ms (50%): waiting for I/O, in commit'
}

@test "I/O takes the slight work of its function with it, but no more than that" {
    printf '%s\n' wall 'run 0 100000 main;commit' 'wait 100000 1000000 main;commit io' | forge
    finds 'io commit 1000'
    printf '%s\n' wall 'run 0 200000 main;commit' 'wait 200000 1000000 main;commit io' | forge
    finds $'io commit 800\nhot-code commit 200'
}

@test "a wait for another thread that always times out is called a timeout" {
    printf '%s\n' wall 'wait 0 1000000 main;poll_flag idle !' | forge
    contains "$(first text)" 'waiting for a timer or a timeout, in poll_flag'
}

@test "every format has the findings" {
    mixed
    contains "$(oprep --why --format=markdown)" '| 500 ms | 50% | waiting for'
    oprep --why --format=csv | grep '^io,io,commit,,0,500000000,'
    [[ $(json '.unseen | type' --why) == array ]]
    finds 'io commit 500' --top=1
    finds $'io commit 500\nsleep back_off 270' -t 25
}

@test "what a diagnosis cannot do is refused" {
    mixed
    run -2 command oprep --why --by=thread
    contains "$output" 'does not go with --by'
    run -2 command oprep --why --diff=oprec.data
    run -2 command oprep --why --format=folded
}

@test "each next command runs, on the same recording and filters" {
    mixed "it's here.data"
    local next names=(commit back_off) i=0
    while read -r next; do
        contains "$next" --time=200ms-1000ms
        contains "$(eval "$next" 2>/dev/null)" "${names[i++]}"
    done < <(json '.rows[].next' --why --time=0.2-1 "it's here.data")
    ((i == 2))
}

@test "filters pick what is explained" {
    mixed
    finds $'sleep back_off 270\nhot-code print 30' --time=0.7-1
    [[ $(json .elapsed_ns --why --ignore=commit) == 500000000 ]]
}

@test "the screen has at most 23 lines, however narrow it is and however long the names are" {
    local long i
    long=$(printf 'name%.0s' {1..12})
    {
        echo wall
        for i in 0 1 2 3 4 5 6; do
            printf '%s\n' "call read /$long/$i" "wait ${i}00000 $((i + 1))00000 main;a$long;b$long;f$i$long io"
        done
    } | forge
    for i in 40 80 200; do
        COLUMNS=$i oprep --why >screen 2>&1
        (($(wc -l <screen) <= 23))
        [[ $(grep -c '^[0-9]\. at most' screen) == 5 && $(grep -v '^   oprep' screen | wc -L) -le $i ]]
        grep '^Not seen' screen
    done
}

@test "names cannot write to the terminal, or run in the next command" {
    # shellcheck disable=SC2016 # The name is meant to look like a command.
    printf '%s\n' wall $'run 0 500000 main;\e[2J$(touch${IFS}hit)' | forge
    never_prints $'\e' oprep --why
    eval "$(first next)" >/dev/null
    [[ ! -e hit ]]
}

@test "work beside the critical path is no finding" {
    forge <<'END'
wall
thread main
wait 0 900000 main;collect idle fetcher run;fetch
run 900000 1000000 main;merge
thread fetcher
wait 0 900000 run;fetch sleep
thread cruncher
run 0 800000 run;crunch
END
    finds $'sleep fetch 900\nhot-code merge 100'
}

@test "what a lock's holder does while others queue is put down to the lock" {
    forge <<'END'
wall
thread main
wait 0 600000 main;post lock holder run;audit
run 600000 1000000 main;print
thread holder
run 0 600000 run;audit
END
    finds $'lock post 600\nhot-code print 400'
    contains "$(first text)" 'the holder was running in audit'
}

@test "a wait that ran out says so" {
    printf '%s\n' wall 'wait 0 500000 main;await_ack poll !' 'run 500000 501000 main' | forge
    contains "$(first text)" '100% of it ran to a timeout'
}

@test "small functions add up in their caller, but not in one that has everything" {
    local i
    {
        echo wall
        for i in {10..49}; do echo "samples 10 main;run;parse;rule$i"; done
        for i in {10..69}; do echo "samples 10 main;run;other$i"; done
    } | forge
    finds 'hot-code parse 400'
}

@test "a flat spread, a few samples and a brief run have no findings" {
    { echo wall && printf 'samples 20 main;pass%s\n' {1..50}; } | forge spread.data
    printf '%s\n' wall 'samples 4 main;f' 'wait 4000 9000 main;g sleep' | forge brief.data
    { echo wall && printf 'samples 2 main;pass%s\n' {1..40} && echo 'samples 6 main;lucky'; } | forge few.data
    for name in spread brief few; do
        [[ $(json '.rows | length' --why $name.data) == 0 ]]
        contains "$(oprep --why $name.data)" 'No one cause stands out'
    done
}

phases() {
    printf '%s\n' wall "meta cpus-allowed $1" 'thread main' 'run 0 700000 main;load' \
        'wait 700000 1000000 main;join child worker~1 run;work' \
        'thread worker~1' 'run 700000 1000000 run;work' 'thread worker~2' 'run 700000 1000000 run;work' | forge
}

@test "a phase is serial only beside a parallel one, and with CPUs to spare" {
    phases 4
    finds $'serial load 700\nhot-code work 300'
    phases 1
    finds $'hot-code load 700\nhot-code work 300'
}

# held KIND MILLISECONDS: each tenth of a second has a wait of this length, and then work.
held() {
    local i
    echo wall
    for ((i = 0; i < 1000; i += 100)); do
        printf '%s\n' "wait ${i}000 $((i + $2))000 main;crunch $1" "run $((i + $2))000 $((i + 100))000 main;crunch"
    done
}

@test "a quota is a finding of its own" {
    { held throttled 80 && printf '%s\n' 'meta cpu-quota 0.2' 'tally quota_periods 10'; } | forge
    finds $'throttled crunch 800\nhot-code crunch 200'
    contains "$(first text)" 'quota of 0.2 CPUs in 10 periods'
}

@test "code's wait for a CPU is within its bound, until that is most of the time" {
    held runnable 20 | forge
    finds 'hot-code crunch 1000'
    held runnable 50 | forge
    finds $'hot-code crunch 1000\nrunnable crunch 500'
    held runnable 80 | forge
    finds $'runnable crunch 800\nhot-code crunch 200'
    contains "$(json '.rows[1].text' --why)" 'would shrink with it'
}

@test "the run's counts tell what kernel time without callers was for" {
    local run=(wall 'samples 100 main;copy' 'samples 900 [kernel]' 'tally kernel_ns 900000000')
    printf '%s\n' "${run[@]}" 'tally reads 2000000' 'tally read_bytes 2000000' | forge
    finds 'tiny-io copy 1000'
    printf '%s\n' "${run[@]}" 'tally minor_faults 500000' | forge
    finds 'page-faults copy 1000'
    contains "$(json '.unseen[]' --why)" '90% of the time came without callers'
}

# naps COUNT KIND: so many waits that take 100 ms in all, and then 800 ms in the kernel, without callers.
naps() {
    awk -v count="$1" -v kind="$2" 'BEGIN { print "wall"
        for (t = 0; t < 100000; t += 100000 / count) print "wait", t, t + 100000 / count, "main;nap", kind
        print "run 100000 900000 [kernel]\ntally kernel_ns 800000000" }'
}

@test "kernel time without callers gets no place if it comes in long pieces" {
    printf '%s\n' wall 'samples 100 main;parse' 'samples 900 [kernel]' 'tally kernel_ns 900000000' \
        'tally reads 2000' 'tally read_bytes 2147483648' | forge
    finds $'system-calls  900\nhot-code parse 100'
    contains "$(first text)" 'the run read 2.00 GB and wrote 0 bytes; its callers were not recorded, but oprec --why --sampler=timer'
    naps 2000 sleep | forge
    finds $'system-calls  800\nsleep nap 100'
    naps 2000 io | forge
    finds $'system-calls  800\nio nap 100'
    naps 20000 io | forge
    equal "$(first symbol)" nap
}

@test "waits for a CPU that are only the delay of waking blame no other program" {
    awk 'BEGIN { print "wall"; for (t = 0; t < 80000; t += 20) print "wait", t, t + 20, "main;hand_over runnable"
        print "run 80000 100000 main;hand_over" }' | forge
    contains "$(json '.rows[] | select(.cause == "runnable").text' --why)" 'the delay of 4,000 wake-ups'
    never_prints 'lack of CPUs' oprep --why
    held runnable 80 | forge
    contains "$(first text)" 'other programs had the CPUs'
}

@test "waits of unknown cause come with the run's faults from disk, if those are as many" {
    { naps 2000 blocked && echo 'tally major_faults 1990'; } | forge
    contains "$(json '.rows[] | select(.cause == "blocked").text' --why)" 'the run had 1,990 page faults from disk'
    { naps 2000 blocked && echo 'tally major_faults 30'; } | forge
    never_prints 'from disk' oprep --why
}

@test "a server's stalls are findings, and its waiting for requests is not" {
    forge <<'END'
wall
meta mode attach
wait 0 2000000 main;loop poll
run 2000000 2030000 main;loop;serve;keys;match
run 2030000 2060000 main;loop;serve;keys;next
wait 2060000 3000000 main;loop poll
run 3000000 3002000 main;loop;serve;get
wait 3002000 4000000 main;loop poll
call fsync /srv/log
wait 4000000 4200000 main;loop;serve;save io
wait 4200000 5000000 main;loop poll
END
    finds $'stall save 200\nstall keys 60'
    contains "$(first text)" '200 ms at 4.00 s, waiting for I/O (fsync on /srv/log)'
    contains "$(json .verdict --why)" 'Mostly waiting for requests'
    contains "$(eval "$(json '.rows[1].next' --why)")" match
}

@test "a loop that is busy with many things has no stall" {
    {
        printf '%s\n' wall 'meta mode attach' 'wait 0 1000 main;loop poll' \
            'run 1000 100000 main;loop;read' 'run 100000 200000 main;loop;reply' 'wait 200000 201000 main;loop poll'
    } | forge
    [[ $(json '[.rows[].cause] | join(" ")' --why) == 'hot-code hot-code' ]]
}

@test "a hung program shows where each thread is stuck" {
    forge <<'END'
wall
meta mode attach
thread main
wait 0 1000000 main;join child
thread a
wait 0 1000000 run;debit lock
thread b
wait 0 1000000 run;credit lock
thread c
wait 0 1000000 run;credit lock
END
    finds $'stuck debit 1000\nstuck credit 1000\nstuck join 1000'
    contains "$(json '.rows[1].text' --why)" 'and 1 more'
    contains "$(json .verdict --why)" '4 threads did not wake'
}

@test "a flat recording is explained by what it holds" {
    printf '%s\n' flat 'run 0 200000 crunch' 'run 999000 1000000 print' 'tally cpu_ns 201000000' | forge
    finds 'hot-code crunch 200'
    contains "$(json .verdict --why)" 'did not run for at least 80%'
    contains "$(json '.unseen[0]' --why)" 'oprec --why'
}

@test "an import without times has shares and no bounds" {
    printf '%s\n' 'main;parse 700' 'main;print 300' >in.folded
    [[ $(json '[.elapsed_ns, (.rows[] | .symbol, .percent, .at_most_ns)] | tojson' --why in.folded) == \
        '[null,"parse",70,null,"print",30,null]' ]]
    contains "$(oprep --why in.folded)" '1. share 70%: hot code, in parse'
}

@test "every released recording is explained" {
    local file
    for file in "$TOP"/tests/data/version-*/*.data; do
        oprep --why "$file" | grep '^Not seen\|Not seen: '
    done
}

# queued MILLISECONDS: a thread holds a lock as it sleeps for a second, and another queues at the end.
queued() {
    printf '%s\n' wall 'thread main' "wait 0 $((1000 - $1))000 main;rest idle" \
        "wait $((1000 - $1))000 1000000 main;post lock holder run;nap" 'run 1000000 1001000 main' \
        'thread holder' 'wait 0 1000000 run;nap sleep' | forge
}

@test "what is done under a lock has a bound that includes the time in which others queued" {
    queued 200
    finds $'sleep nap 1000\nlock post 200'
    queued 600
    finds 'lock post 1000'
    contains "$(first text)" 'the holder was sleeping in nap; threads queued for 60% of this time'
}

# build STACK MILLISECONDS...: make compiles one file after another, each for so long.
build() {
    local length at=0 pid=200
    printf '%s\n' wall "wait 0 $(($(printf '%s+' "${@:2}")0))000 main;reap child"
    for length in "${@:2}"; do
        printf '%s\n' "exec ${at}000 $pid cc1 f$pid.c" "run ${at}000 $((at + length))000 $1" \
            "exit $((at + length))000"
        ((at += length, pid++))
    done
}
titles() { json '.rows[] | "\(.text | split(":")[0]) \(.at_most_ns / 1e6 | round)"' --why; }

@test "a step of a build is a finding by itself only if it stands out" {
    build '[unknown]' 100 110 90 100 100 | forge
    same <(titles) - <<<'running cc1 500'
    build '[unknown]' 100 110 90 100 600 | forge
    same <(titles) - <<<$'running cc1 f204.c 600\nrunning cc1 400'
}

@test "brief processes are a cost of starting only if they do little of their own" {
    local lengths
    mapfile -t lengths < <(yes 10 | head -n 30)
    build '[kernel]' "${lengths[@]}" | forge
    finds 'spawning reap 300'
    build 'main;deflate' "${lengths[@]}" | forge
    finds 'hot-code deflate 300'
}

@test "a wait's calls and files are shares of the waiting, without the work around it" {
    printf '%s\n' wall 'call fsync /srv/log' 'wait 0 600000 main;save io' \
        'wait 600000 1000000 main;save runnable' | forge
    contains "$(first text)" 'in fsync on /srv/log; from main'
}

@test "a wait for a CPU that has no callers goes with the kernel time that has none" {
    printf '%s\n' wall 'run 0 100000 main;probe' 'run 100000 600000 [kernel]' \
        'wait 600000 800000 [kernel] runnable' 'tally reads 100000' 'tally read_bytes 409600000' | forge
    finds 'system-calls probe 800'
}

@test "the next command keeps a focus, and folded text has Python's names and no pid" {
    mixed
    contains "$(first next --focus=commit)" ' --focus=commit'
    printf '%s\n' 'app;<module> 700' 'app;std::sort 300' >in.folded
    [[ $(first symbol in.folded) == '<module>' ]]
    [[ $(json '.rows[].next' --why in.folded) != *tgid:* ]]
}

@test "a recording that was cut before its first sample has no verdict" {
    mixed whole.data
    head -c 100 whole.data >oprec.data
    [[ $(json .verdict --why) == 'Nothing was recorded.' ]]
}

@test "the runs of one program are not counted as its processes" {
    mixed one.data
    mixed two.data
    [[ $(first text one.data two.data) != *processes* ]]
}

# handoffs MICROSECONDS: main starts and joins 200 threads, each of which runs for so long.
handoffs() {
    local i at
    echo wall
    for ((i = 0, at = 0; i < 200; i++, at += $1 + 200)); do
        printf '%s\n' 'thread main' 'call futex' "wait $at $((at + $1 + 200)) main;handle child worker~$i" \
            "thread worker~$i" "wait $at $((at + 200)) run runnable" "run $((at + 200)) $((at + $1 + 200)) run;work"
    done
}

@test "many threads that hardly run are a cost of starting them" {
    handoffs 100 | forge
    contains "$(first text)" 'starting many brief threads'
    handoffs 2000 | forge
    [[ $(first cause) == hot-code ]]
}

@test "without wakers, a file's lock leads to the process that let it go" {
    printf '%s\n' wall 'wait 0 400000 main;reap child ?' \
        'exec 0 200 job 1' 'wait 0 200000 job;nap sleep ?' 'exit 200000' \
        'exec 0 201 job 2' 'call flock /srv/lock' 'wait 0 200000 job;take lock ?' \
        'wait 200000 400000 job;nap sleep ?' 'exit 400000' | forge
    finds 'lock take 400'
}
