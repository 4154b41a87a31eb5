#!/usr/bin/env bats
# The names of code that runtimes generate. Each workload prints its pid first, into ./pid.
# shellcheck disable=SC2016
load ../common
load names

teardown() {
    remove_map
    common_teardown
}

remove_map() { [[ ! -s pid ]] || rm -f "/tmp/perf-$(awk '{ print $1; exit }' pid).map"; }

# record_jit ARGUMENT...: records the miniature runtime, and deletes its files.
record_jit() {
    [[ -x jit ]] || workload jit
    record ./jit "$@" >pid
    remove_map
    rm -f jit-*.dump
}

@test "a perf map's names are stored, spaces and all" {
    record_jit map '0:150:LazyCompile:*hot one /a b.js:1' '1:50:cold <b>'
    timed 70 "$(share 'LazyCompile:*hot one /a b.js:1')" 80
    timed 20 "$(share 'cold <b>')" 30
}

# churn COUNT MS: steps that put ever new code in three slots, with one piece that stays among them.
churn() {
    STEPS=()
    for ((i = 0; i < $1; i++)); do STEPS+=("$((i % 3)):$2:@$i" 5:0.3:@stays); done
}

# Each sample in generated code has the name of its thread, or none. Sets $RIGHT to how many have one.
names_are_true() {
    oprep --symbols --format=json --by=thread "$@" >rows
    equal "$(jq -c '[.rows[] | select((.symbol | startswith("@")) and .symbol != .thread)]' rows)" '[]'
    equal "$(jq -c '[.rows[] | select(.thread == "@stays" and .symbol == "[replaced code]")]' rows)" '[]'
    RIGHT=$(jq '[.rows[] | select(.symbol == .thread and .thread != "@stays").percent[0]] | add // 0' rows)
}

@test "code that is replaced without end never has another's name" {
    churn 300 1
    for kind in map buffered dump; do
        echo "by $kind:"
        record_jit $kind "${STEPS[@]}"
        names_are_true
        between 1 "$(share @stays)" 100
    done
    between 50 "$RIGHT" 100
}

@test "a perf map's address that is used again has each name for as long as that is sure" {
    record_jit map 0:400:@first 'sleep 0.1' 0:400:@second
    names_are_true
    between 20 "$(share @first)" 60
    between 20 "$(share @second)" 60
}

@test "a perf map that is written late names no address that had two names" {
    record_jit map 'ln -s $PWD/held /tmp/perf-$PPID.map' 0:50:@first 0:50:@second 1:50:@stays \
        'rm /tmp/perf-$PPID.map; cat held >/tmp/perf-$PPID.map'
    never_prints '@first|@second' symbols
    between 15 "$(share @stays)" 50
    between 40 "$(share '[replaced code]')" 85
}

@test "perf's recording has a jitdump's times only if it has the same clock" {
    need perf
    need_sampling
    workload jit
    perf record -q -N -e cpu-clock:u -k mono -o same.data ./jit dump 0:50:@first 0:50:@second
    names_are_true same.data
    between 80 "$RIGHT" 100
    for kind in dump map; do
        perf record -q -N -e cpu-clock:u -o other.data ./jit $kind 0:50:@first 0:50:@second 1:50:@stays >pid
        names_are_true other.data
        between 40 "$(share '[replaced code]' other.data)" 85
        between 15 "$(share @stays other.data)" 50
    done
}

@test "a jitdump splits an address by time" {
    record_jit dump '0:100:first one' 0:60:second 1:20:third '0:20:first one'
    timed 56 "$(share 'first one')" 64
    timed 26 "$(share second)" 34
    timed 6 "$(share third)" 14
}

@test "a jitdump's times hold in a time namespace, whether or not oprec is in it" {
    unshare -Tf --monotonic 100 true || skip "needs time namespaces"
    workload jit
    for offset in 1000 -20; do
        record unshare -Tf --monotonic=$offset ./jit dump 0:100:@first 0:100:@second 'sleep 0.3'
        names_are_true
        between 60 "$RIGHT" 100
        unshare -Tf --monotonic=$offset oprec -q ./jit dump 0:100:@first 0:100:@second
        names_are_true
        between 60 "$RIGHT" 100
    done
}

@test "a map written late, with 0x, CRLF, blanks and no last newline, is read" {
    record_jit map 0:100:first 1:100:second 'map=/tmp/perf-$PPID.map
        awk "{ printf \"\r\n\r\n  0x%s\t0X%s  %s \", toupper(\$1), \$2, \$3 }" $map >typed; cat typed >$map'
    timed 45 "$(share first)" 55
    timed 45 "$(share second)" 55
    never_prints JIT warnings
}

@test "the map of a process in another PID and mount namespace is found" {
    need_namespaces
    workload jit
    record unshare --mount --pid --fork sh -c 'exec 4<jit; mount -t tmpfs none /tmp; exec /proc/self/fd/4 map 0:500:inside'
    between 90 "$(share inside)" 100
}

@test "a map is read on attach, and each rotated file has the names" {
    workload jit
    start ./jit map 0:60000:steady >pid
    eventually test -s "/tmp/perf-$!.map"
    record --pid=$! --rotate=1s --duration=2.5
    files=(oprec.data.2*)
    ((${#files[@]} > 1))
    for file in "${files[@]:0:2}"; do
        between 90 "$(share steady "$file")" 100
    done
}

@test "code that is still in the runtime's buffer at the end does not take an earlier name" {
    workload jit
    mapfile -t filling < <(yes 5:0:filler | head -n 25)
    start ./jit buffered 0:1:@first 0:1:@second "${filling[@]}" 0:60000:@held >pid
    eventually grep -qx @held "/proc/$!/comm"
    attach_for 100 $! oprec -q -e cpu-clock:u
    names_are_true
    between 80 "$(share '[replaced code]')" 100
}

@test "a map left by an earlier process with the same pid is refused" {
    workload jit
    start ./jit map 0:60000:stale >pid
    eventually test -s "/tmp/perf-$!.map"
    touch -d '1 hour ago' "/tmp/perf-$!.map"
    record --pid=$! --duration=0.5
    never_names stale symbols
    contains "$(warnings)" "older than the process"
}

@test "a spoilt map, or a FIFO or device in its place, costs only JIT names, with a warning" {
    for spoil in 'head -c 9000 jit >' 'truncate -s 100G' mkfifo 'ln -s /dev/zero'; do
        echo "$spoil"
        record_jit none "$spoil /tmp/perf-\$PPID.map" 0:50:lost
        between 50 "$(share '[jit]+[unknown]')" 100
        contains "$(warnings)" "JIT names from /tmp/perf-$(<pid).map are missing"
        never_prints "To name it" sh -c 'oprep -V --symbols 2>&1'
    done
}

@test "a jitdump is read as far as it is sound, with a warning" {
    for spoil in 'head -c 64 /dev/zero' 'printf abc'; do
        record_jit dump 0:100:sound "$spoil >>jit-\$PPID.dump"
        between 80 "$(share sound)" 100
        contains "$(warnings)" "JIT names from jit-$(<pid).dump are missing"
    done
}

@test "node: named with either flag, and without one the hint names it" {
    need node
    record --runtimes=none node "$WORKLOADS/jit.js" >pid
    contains "$(warnings)" "restart it with NODE_OPTIONS='--perf-basic-prof"
    for flag in --perf-basic-prof --perf-prof; do
        record node "$flag" "$WORKLOADS/jit.js" >pid
        remove_map
        rm -f jit-*.dump
        between 50 "$(share_like '^(JS|LazyCompile):.crunchNumbers /')" 100
        never_prints JIT warnings
    done
}

@test "Java: if its memory is not read, it is named with the flags that the hint names" {
    need java javac
    javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Crunch.java"
    record --runtimes=none java -cp . Crunch >pid
    mapfile -t flags < <(warnings | grep -o -- '-XX:+[A-Za-z]*')
    contains "${flags[*]}" DumpPerfMapAtExit
    record --runtimes=none java "${flags[@]}" -cp . Crunch >pid
    remove_map
    between 40 "$(share_like 'Crunch\.(crunchNumbers|main)')" 100
    never_prints JIT warnings
}
