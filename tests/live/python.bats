#!/usr/bin/env bats
# Python by its own names: by BPF as root, and by the tracer without privilege. Debian's
# Python always runs; tests/fetch-runtimes installs the other versions.
load ../common
load python

# The scene spends 400, 200, 200 and 200 ms, a few of them in the kernel.
assert_mixed() {
    spent 350 ';<module>;mixed;Parser.parse;spin[; ]' 430
    spent 170 ';<module>;mixed;numbers;spin[; ]' 220
    spent 170 ';Thread._bootstrap_inner;Thread.run;worker;spin[; ]' 220
    spent 170 ';mixed;größe;.*;qsort.*;größe.<locals>.compare;spin[; ]' 220
    run -0 oprep --lines --format=csv --include-symbols=spin
    contains "$(grep -m1 shares.py <<<"$output")" ",$(grep -n 'the hot line' shares.py | cut -d: -f1)"
}

check_layout() {
    local headers
    headers=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [[ -e $headers/Python.h ]] || skip "needs python3-dev"
    gcc -w -shared -fPIC -I"$headers" -I"$TOP" -o layout.so "$WORKLOADS/python_layout.c" \
        "$TOP/libsample/runtime/python/layout.c"
    "$PYTHON" -c 'import ctypes; exit(ctypes.PyDLL("./layout.so").check())'
}

# Both ways share the walk, so each version takes the one that is at hand.
check_version() {
    use_python "python-$1"
    check_layout
    record_by "$2" "$PYTHON" shares.py mixed
    assert_mixed
}

@test "the offsets are those of the headers of Debian's Python" { check_layout; }
@test "Python 3.9" { check_version 3.9 tracer; }
@test "Python 3.10" { check_version 3.10 bpf; }
@test "Python 3.12" { check_version 3.12 bpf; }
@test "Python 3.13" { check_version 3.13 tracer; }
@test "Python 3.14" { check_version 3.14 bpf; }
@test "Python 3.14, free-threaded" { check_version 3.14t tracer; }
@test "Python 3.15" { check_version 3.15 bpf; }

@test "by BPF: threads, generators and callbacks, in order with native frames" {
    need_bpf
    oprec -q -g -e cpu-clock "$PYTHON" shares.py mixed
    assert_mixed
    [[ $(stacks '<module>;mixed.*PyEval') == 0 ]]
    [[ $(stacks ';(mixed|spin)[; ]' --native) == 0 ]]
    # In some builds the evaluation loop runs in functions that have no symbols.
    spent 900 'PyEval_EvalFrameDefault|;python3[.0-9]*[+]0x' 1400 --native
    run -0 oprep --source --include-symbols=spin
    contains "$output" "# the hot line"
    oprep --archive copy.data
    spent 350 ';mixed;Parser.parse;spin[; ]' 430 copy.data
}

@test "without privilege: the same, for a script that is run by its #! line" {
    { echo '#!/usr/bin/env -S python3 -u' && cat shares.py; } >script
    mv script shares.py
    chmod +x shares.py
    unprivileged oprec -q "${STACKS[@]}" ./shares.py mixed
    assert_mixed
}

@test "at the tracer's own rate the times are the same, beside perf events and by timers alone" {
    for sampler in perf timer; do
        without_bpf oprec -q -g --sampler=$sampler -e cpu-clock "$PYTHON" shares.py longer
        spent 700 ';<module>;longer;Parser.parse;spin[; ]' 900
        spent 400 ';Thread.run;worker;spin[; ]' 600
    done
}

@test "a busy thread is named among a thousand idle ones, with few descriptors to spare" {
    for way in env without_bpf; do
        $way prlimit --nofile=256 oprec -q -g -e cpu-clock "$PYTHON" shares.py crowded
        spent 200 ';<module>;crowded;spin[; ]' 440
    done
}

# The stacks in which a function's name is not its caller's and one more letter.
impossible_stacks() {
    oprep --format=folded | awk -F'[; ]' '{
        caller = ""
        for (i = 1; i < NF; i++)
            if ($i ~ /^m[a-d]*$/) { if (substr($i, 1, length($i) - 1) != caller) print; caller = $i }
    }'
}

@test "frames are those of the sample's instant, among calls of under a microsecond" {
    for way in env without_bpf; do
        $way oprec -q "${STACKS[@]}" -F 5000 "$PYTHON" calls.py 0.3
        between 500 "$(stacks ';m;m[a-d]')" 2000
        run -0 --separate-stderr impossible_stacks
        [[ ! $output ]]
    done
}

@test "functions that are freed at once keep their names, although their address is used again" {
    for way in env without_bpf; do
        $way oprec -q "${STACKS[@]}" -F 997 "$PYTHON" shares.py short_lived
        for number in 0 7 19; do between 3 "$(stacks ";made_$number;spin")" 20; done
    done
}

@test "multiprocessing's workers are named, forked or spawned" {
    for way in bpf tracer; do
        record_by $way "$PYTHON" shares.py processes
        spent 160 ';Popen._launch;.*;worker;spin' 220
        spent 160 ';spawn_main;.*;worker;spin' 220
    done
}

@test "a flat recording names the running function, and --native the interpreter's" {
    oprec -q -e cpu-clock:u -F 499 "$PYTHON" shares.py worker
    spent_in 176 spin 210
    never_names spin oprep --symbols --native
}

@test "the header does not claim the event's rate for the tracer's samples" {
    without_bpf oprec -q -e cpu-clock:u "$PYTHON" -S -c 'import time
while time.process_time() < 0.5: sum(range(9999))'
    contains "$(oprep 2>/dev/null)" ", up to 3989 Hz: "
}

@test "a stack that is deeper than the limit is marked" {
    oprec -q -g -e cpu-clock -F 499 "$PYTHON" shares.py deep
    # BPF's long walks come on top of the 200 ms that the scene counts.
    spent 170 ';\[truncated\];deep;deep;.*;spin' 1000
    equal "$(stacks ';\[truncated\];deep;deep;.*;spin')" "$(stacks ';spin')"
}

@test "waits have Python's frames, and the kernel's where those may be sampled" {
    for way in env only_perfmon without_bpf; do
        $way oprec -q --off-cpu -e cpu-clock "$PYTHON" shares.py waits
        between 980e6 "$(stacks ';<module>;waits;nap;' event:off-cpu --weight)" 1e12
        [[ $way == without_bpf ]] || ((EUID)) ||
            between 980e6 "$(stacks ';<module>;waits;nap;.*;hrtimer_nanosleep;' event:off-cpu --weight)" 1e12
    done
}

@test "so has a wait that began before oprec knew of the interpreter" {
    for way in env only_perfmon; do
        rm -f said
        # shellcheck disable=SC2016 # for the inner shell
        $way oprec -q --off-cpu -e cpu-clock sh -c 'kill -STOP $PPID
            (until [ -s said ]; do sleep 0.02; done; sleep 0.05; kill -CONT $PPID) &
            exec "$0" shares.py announced_nap >said' "$PYTHON"
        # The tracer's arrival ends the wait, and the rest of the 3 s is a new one.
        between 2e9 "$(stacks ';<module>;announced_nap;' event:off-cpu --weight)" 1e12
    done
}

@test "root without BPF is told which samples lack Python's frames, and what BPF takes" {
    need_root
    local needs=CAP_BPF
    built_with HAVE_BPF || needs='an oprec that was built with libbpf'
    run -0 only_perfmon oprec -g -e cpu-clock "$PYTHON" -c 'import os; os.urandom(100 << 20)'
    contains "$output" "most are in the kernel. Only BPF can read those, and it takes $needs"
    lacks "$output" root
}

@test "short waits have Python's frames without BPF too" {
    for way in only_perfmon without_bpf; do
        for sampler in perf timer; do
            $way oprec -q --off-cpu --sampler=$sampler -e cpu-clock "$PYTHON" shares.py short_waits
            timed 500e6 "$(stacks ';short_waits;query;' event:off-cpu --weight)" 1e12
        done
    done
}

@test "an attach names running and sleeping threads, in another PID namespace too" {
    need_bpf
    unshare --pid --fork true || skip "needs PID namespaces"
    start unshare --pid --fork --kill-child "$PYTHON" shares.py forever >said
    eventually grep -q ready said
    attach_for 250 "$(pgrep -P $!)" oprec -q --off-cpu -e cpu-clock
    between 20 "$(stacks ';<module>;forever;Parser.parse;spin' event:cpu-clock)" 550
    between 1 "$(stacks ';Thread.run;Event.wait;Condition.wait;' event:off-cpu)" 1e12
}

@test "an attach by root that may not inspect another user's Python says so" {
    need_bpf
    start setpriv --reuid=65534 --regid=65534 --clear-groups "$PYTHON" shares.py forever >said
    eventually grep -q ready said
    run -0 setpriv --bounding-set=-sys_ptrace --inh-caps=-all oprec -g -e cpu-clock --duration=0.3 --pid=$!
    contains "$output" "Python's functions: oprec may not inspect that process. That takes CAP_SYS_PTRACE"
    run -125 setpriv --bounding-set=-sys_ptrace --inh-caps=-all oprec --span=Py_Main --pid=$!
    contains "$output" "needs CAP_SYS_PTRACE"
}

@test "each file of a rotated recording has the names" {
    record_by bpf --rotate=200ms "$PYTHON" shares.py mixed
    local files=(oprec.data.*)
    ((${#files[@]} >= 3))
    spent 350 ';mixed;Parser.parse;spin[; ]' 430 "${files[@]}"
}

@test "the program and its children see no difference" {
    ulimit -c 0
    run -7 without_bpf "$PYTHON" harmless.py
    local alone=$output
    for sampler in perf timer; do
        run -7 without_bpf oprec -q -g --sampler=$sampler -e cpu-clock "$PYTHON" harmless.py
        same <(echo "$alone") <(echo "$output")
        spent 120 ';spin[; ]' 280
    done
}

@test "a program runs on when the recording has ended" {
    without_bpf oprec -q -e cpu-clock --duration=50ms "$PYTHON" shares.py processes 2>said
    [[ ! -s said ]]
}

@test "--runtimes=none records the interpreter, and traces nothing" {
    run -0 without_bpf oprec --runtimes=none -e cpu-clock "$PYTHON" shares.py worker
    lacks "$output" "not named"
    never_names spin oprep --symbols
    without_bpf oprec -q --runtimes=none "$PYTHON" -c 'sum(range(9000000)); print(open("/proc/self/status").read())' |
        grep -x $'TracerPid:\t0'
}

@test "Python needs no flag however it is started" {
    for way in env without_bpf; do
        $way oprec -q -g -e cpu-clock timeout 60 sh -c "$PYTHON shares.py worker; true"
        spent 120 ';worker;spin[; ]' 240
    done
    oprec -q --runtimes=' Python, node' -e cpu-clock sh -c "$PYTHON shares.py worker; true"
    between 30 "$(share spin)" 100
}

@test "an attach without privilege has the names" {
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0)) || skip "needs kernel.yama.ptrace_scope 0"
    start without_bpf "$PYTHON" shares.py forever >said
    eventually grep -q ready said
    local pid
    pid=$(pgrep -P $! || echo $!)
    attach_for 400 "$pid" without_bpf oprec -g -e cpu-clock 2>summary
    kill "$pid"
    contains "$(<summary)" samples
    lacks "$(<summary)" "Python's functions"
    between 10 "$(stacks ';<module>;forever;Parser.parse;spin')" 110
}

@test "--runtimes refuses what it does not know" {
    for value in ruby none,python auto,node ''; do
        run -125 oprec --runtimes="$value" true
        contains "$output" "--runtimes"
    done
}
