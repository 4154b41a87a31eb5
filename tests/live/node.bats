#!/usr/bin/env bats
# Node's functions are read from its memory, and nothing is changed for that.
load ../common
load timers
load folded

TIERS=$WORKLOADS/tiers.js
AT='[^;]*tiers\.js'

setup() {
    common_setup
    [[ $(uname -m) =~ ^(x86_64|aarch64)$ ]] || skip "needs x86-64 or arm64"
    need node
    unset NODE_OPTIONS
}

# stacks OPREC-ARGUMENT...: records, and writes ./folded. Nothing is worth a warning about names.
stacks() {
    oprec -q -g -e cpu-clock "$@"
    fold
}

# A stack may lack a name, as in a call that the interpreter has half made. Few do, and the tests
# hold all others to the truth.
fold() {
    local unknown='truncated|replaced code|jit:node]\+|InterpreterEntryTrampoline'
    oprep --format=folded "$@" >folded 2>warnings
    lacks "$(<warnings)" JIT
    matching 0 3 "$unknown"
    sed -Ei "/$unknown/d" folded
}

# for_each_node COMMAND...: runs it with $NODE set to this machine's, and to each that was fetched.
for_each_node() {
    local NODE
    for NODE in "$(type -P node)" "$RUNTIMES"/node*/bin/node; do
        [[ -x $NODE ]] || continue
        echo "with $NODE"
        "$@"
    done
}

# The flags that keep all functions in one tier, or let them rise.
tier_flags() {
    local maglev=()
    [[ $("$NODE" --v8-options) != *--maglev* ]] || maglev=(--no-maglev)
    case $1 in
    interpreted) FLAGS=(--no-opt "${maglev[@]}" --no-sparkplug) ;;
    baseline) FLAGS=(--no-opt "${maglev[@]}" --always-sparkplug) ;;
    optimised) FLAGS=() ;;
    esac
}

# assert_plain [?]: with that mark, `caller` may be missing.
assert_plain() {
    whenever ";crunch " ";plain $AT:[0-9:]+;repeat $AT:10(:16)?(;caller $AT:20(:16)?)${1-};crunch $AT:14(:16)?(;|\$)"
    expect 40 ';crunch '
}

# on_line LINE: the samples of that line in the workload.
on_line() { LINE=$1 json '[.rows[] | select(.line == (env.LINE | tonumber) and (.file | tostring | endswith("/tiers.js"))) | .samples[0]] | add // 0' --lines; }

check_tier() {
    local FLAGS first second parts=(plain)
    tier_flags "$1"
    # Baseline code spends most of its time in built-ins, which leaves few samples to its lines.
    [[ $1 != baseline ]] || parts+=(plain)
    stacks "$NODE" "${FLAGS[@]}" "$TIERS" "${parts[@]}"
    fold --inline
    # Maglev does not note every call that it inlines, so V8's own profiler lacks some too.
    assert_plain "$([[ $1 != optimised ]] || echo '?')"
    expect 30 ';repeat [^;]*;caller [^;]*;crunch '
    first=$(on_line 15) second=$(on_line 16)
    between 15 "$((first + second))" 400
    timed 55 "$((100 * first / (first + second)))" 93
}

@test "interpreted functions have names, callers and lines" {
    need_sampling user
    for_each_node check_tier interpreted
}

@test "baseline code has names, callers and lines" {
    need_sampling user
    for_each_node check_tier baseline
}

@test "optimised code has names, callers, inlined calls and lines" {
    need_sampling user
    for_each_node check_tier optimised
}

check_kinds() {
    stacks "$NODE" --no-turbo-inlining "$TIERS" getter regexp wasm builtin worker
    whenever ';get 面' ";getter $AT.*;get 面積 $AT:25(:9)?(;|\$)"
    whenever ';RegExp:.*w\+.s' ";matching $AT.*;RegExp:\\^\\(.w\\+.s\\?\\)\\+!\\\$(;|\$)"
    whenever ';spin' ";counting $AT.*;spin-0-(liftoff|turbofan)(;|\$)"
    whenever ArrayPrototypeLastIndexOf ";searching $AT:[0-9:]+;Builtins_ArrayPrototypeLastIndexOf"
    whenever 'inWorker.*crunch' "^[^;]*;[^[].*;inWorker $AT:[0-9:]+;repeat .*;crunch $AT"
}

@test "getters, regular expressions, WebAssembly, built-ins and workers are named" {
    need_sampling user
    for_each_node check_kinds
}

check_flat() {
    local FLAGS
    tier_flags baseline
    oprec -q -e cpu-clock "$NODE" "${FLAGS[@]}" "$TIERS" plain regexp wasm
    fold
    matching 5 60 ";crunch $AT:14"
    matching 5 60 ';RegExp$'
    matching 5 60 ';spin-0-'
}

@test "compiled code is named without stacks too" {
    need_sampling user
    for_each_node check_flat
}

check_churn() {
    oprec -q -g -e cpu-clock "$NODE" --expose-gc "$WORKLOADS/churn.js"
    assert_churn
    need_attach
    start "$NODE" --expose-gc "$WORKLOADS/churn.js" forever >said
    eventually grep -q ready said
    local target=$!
    attach_for 400 $target oprec -q -g -e cpu-clock
    kill $target
    assert_churn
}

assert_churn() {
    oprep --format=folded >folded 2>warnings
    never 'runsA.*ofB|runsB.*ofA|;of[AB] .*;of[AB] '
    whenever ';of[AB] ' ';runsA [^;]*;(.*;)?ofA |;runsB [^;]*;(.*;)?ofB |;\[replaced code\];|Trampoline;'
}

@test "code that is made and freed without end never gets another's name" {
    need_sampling user
    for_each_node check_churn
}

check_relay() {
    oprec -q -g -e cpu-clock "$NODE" --no-turbo-inlining "$WORKLOADS/relay.js"
    oprep --format=folded 2>warnings | grep -E ';caller[0-9]' >folded
    whenever ';job[0-9]' "$(printf ';caller%d [^;]*;job%d |' 1 1 2 2 3 3 4 4 5 5 | sed 's/|$//')"
}

@test "a worker does not get the names of the one whose place it has taken" {
    need_sampling user
    for_each_node check_relay
}

@test "evaluated code has the name that it gives itself" {
    need_sampling user
    stacks node --no-turbo-inlining -e 'eval(`function spin(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x }
        while (process.cpuUsage().user < 3e5) spin(1e6) //# sourceURL=lib.js`)'
    expect 30 ';spin lib\.js:1'
}

@test "built-ins are named where the binary is stripped, and where V8 runs a copy of them" {
    need_sampling user
    need strip
    [[ $(ldd "$(type -P node)") != *libnode* ]] || skip "needs a node that is one file"
    strip -o renamed "$(type -P node)"
    # V8 cannot map a deleted file again, just as it cannot on some containers' file systems.
    exec {BINARY}<renamed
    for program in ./renamed "/proc/self/fd/$BINARY"; do
        oprec -q -g -e cpu-clock "$program" --no-turbo-inlining "$TIERS" builtin
        oprep --format=folded >folded 2>warnings
        expect 30 ";searching $AT:[0-9:]+;Builtins_ArrayPrototypeLastIndexOf"
        rm -f renamed
    done
}

@test "a module's functions have their source, wherever it is" {
    need_sampling user
    mkdir "my app"
    printf '%s\r\n' '// é' 'function spin(n) {' '  let x = 1;' '  while (n--) x = (x * 31 + n) | 0; // hot' '  return x;' '}' \
        'while (process.cpuUsage().user < 3e5) spin(1e6);' >"my app/main.mjs"
    oprec -q -e cpu-clock node --no-turbo-inlining "my app/main.mjs"
    contains "$(oprep --symbols)" "spin file://$PWD/my%20app/main.mjs:2"
    oprep --source 2>warnings | grep -E '^ *[0-9]+ +[0-9.]+ : +4 .*// hot'
}

@test "a node that is running is attached to, as it is" {
    need_sampling user
    need_attach
    start node --no-turbo-inlining "$TIERS" forever >said
    eventually grep -q ready said
    attach_for 400 $! oprec -q -g -e cpu-clock
    fold
    whenever ';crunch ' ";forever $AT:[0-9:]+;repeat [^;]*;caller [^;]*;crunch "
    expect 80 ';crunch '
}

@test "an ordinary user's node is named behind wrappers, in a folder that it may not write to" {
    need_sampling user
    cp "$TIERS" .
    unprivileged sh -c 'command -v node' || skip "needs a node that any user may run"
    cd /proc/sys
    unprivileged oprec -q -g -e cpu-clock -o "$WORK/oprec.data" \
        timeout 60 sh -c "node --no-turbo-inlining $WORK/tiers.js plain; true"
    cd "$WORK"
    fold
    assert_plain
}

@test "node is named where perf events are forbidden" {
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) < 2)) || skip "needs ptrace"
    by_timers -q -g node --no-turbo-inlining "$TIERS" plain plain
    fold
    assert_plain
}

@test "a wait has the functions that made it" {
    need_sampling user
    oprec -q --wall node -e 'function pause() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400) }
        pause(); setTimeout(() => {}, 200)'
    timed 380 "$(spent ';pause \[eval\]:1.*Wait' event:wall)" 600
}

@test "npm's deep stacks are whole" {
    need_sampling user
    need npm
    echo '{}' >package.json
    HOME=$WORK oprec -q -g -e cpu-clock sh -c 'npm --offline --no-update-notifier ls >/dev/null'
    oprep --format=folded >folded
    matching 0 3 truncated
    expect 20 'Module\._compile node:internal'
}

@test "node's environment and folder are as they are without oprec" {
    local print='JSON.stringify([{ ...process.env, _: 0 }, process.execArgv, fs.readdirSync("."), fs.existsSync("/tmp/perf-" + process.pid + ".map")])'
    mkdir app
    cd app
    equal "$(oprec -q -g -o ../oprec.data node -p "$print")" "$(node -p "$print")"
}

@test "a map that the user asked for stays, and its spelling is kept" {
    need_sampling user
    oprec -q -e cpu-clock node --perf-basic-prof "$WORKLOADS/jit.js" >pid
    rm "/tmp/perf-$(cut -d' ' -f1 pid).map"
    oprep --symbols | grep -E ' (JS|LazyCompile):.crunchNumbers /'
}

@test "a map that an earlier process left costs no names, and gets no warning" {
    need_sampling user
    # shellcheck disable=SC2016 # for the inner shell
    oprec -q -e cpu-clock sh -c 'touch -d "1 hour ago" /tmp/perf-$$.map && exec node "$0"' "$WORKLOADS/jit.js" >pid
    rm "/tmp/perf-$(cut -d' ' -f1 pid).map"
    run -0 oprep -V --symbols
    contains "$output" crunchNumbers
    lacks "$output" "JIT names"
}

@test "a version that cannot be read has native stacks, and one line says so" {
    need_sampling user
    echo 'int version __asm__("_ZN2v88internal7Version6major_E") = 9;' >version.c
    gcc -O2 -pthread -D_GNU_SOURCE -o node "$WORKLOADS/jit.c" version.c
    oprec -q -e cpu-clock ./node none 0:300:hot >pid
    oprep -V --symbols >/dev/null 2>warnings
    contains "$(<warnings)" "does not know this version of V8"
    equal "$(grep -ci jit warnings)" 1
}
