#!/usr/bin/env bats
# Python's frames have their true names and their true order among the native ones, however the
# interpreter runs them.
load ../common
load python

# never PATTERN BUT: no stack matches the first and not the second.
never() {
    local folded
    folded=$(oprep --format=folded) || return
    ! grep -E "$1" <<<"$folded" | grep -vE "$2"
}

NATIVE='[^<>]*' # frames, but not those of a module or of an inner function
TASK='^[^;]*;greenlets.<locals>.task;'

check_greenlets() {
    "$PYTHON" -c 'import greenlet' || skip "needs greenlet"
    for way; do
        record_by "$way" "$PYTHON" chains.py greenlets
        spent 306 "${TASK}spin[; ]" 414
        spent 144 "${TASK}under_qsort;$NATIVE;qsort$NATIVE;compare;spin[; ]" 216
        spent 160 ';_start;.*;<module>;greenlets;spin[; ]' 240
        never 'task;.*spin' "$TASK(under_qsort;.*;compare;)?spin[; ]"
        never ';spin;.*greenlet' '^$'
    done
}

@test "a greenlet's stack is whole, and starts with its first function" { check_greenlets bpf tracer timer; }
@test "greenlets in Python 3.9" { use_python greenlet-3.9 && check_greenlets bpf; }
@test "greenlets in Python 3.14" { use_python greenlet-3.14 && check_greenlets tracer; }

@test "a program that does nothing but switch greenlets gets no advice about assembly" {
    "$PYTHON" -c 'import greenlet' || skip "needs python3-greenlet"
    record_by bpf "$PYTHON" chains.py switches
    spent 50 '^[^;]*;switches.<locals>.task[; ]' 250
    never 'truncated.*greenlet.*(g_switch|slp_)' '^$'
    run -0 oprep
    lacks "$output" "show the interpreter"
}

@test "a greenlet's waits start with its first function too" {
    "$PYTHON" -c 'import greenlet' || skip "needs python3-greenlet"
    for way in env only_perfmon without_bpf; do
        $way oprec -q --off-cpu -e cpu-clock "$PYTHON" chains.py napping_greenlet
        between 480e6 "$(stacks '^[^;]*;nap;' event:off-cpu --weight)" 1e12
    done
}

@test "gevent's tasks are whole" {
    "$PYTHON" -c 'import gevent' || skip "needs python3-gevent"
    record_by bpf "$PYTHON" chains.py requests
    spent 170 '^[^;]*(;[^;]*(gevent|Greenlet)[^;]*)*;requests.<locals>.request;spin[; ]' 230
}

check_states() {
    gcc -shared -fPIC -o states.so "$WORKLOADS/python_states.c"
    local new=";<module>;new_state;$NATIVE;call_in_new_state;in_new_state" in='thrown.<locals>'
    for way; do
        record_by "$way" "$PYTHON" chains.py new_state subinterpreter thrown
        spent 160 "$new;spin[; ]" 240
        spent 160 "$new;$NATIVE;call_in_old_state;innermost;spin[; ]" 240
        spent 160 ";<module>;subinterpreter;$NATIVE;run_in_subinterpreter;<module> [[]<string>[]];in_subinterpreter[; ]" 240
        spent 160 ";<module>;thrown;$NATIVE;ffi_call$NATIVE;$in.outer;$in.middle;$in.inner;spin[; ]" 240
    done
}

@test "a thread's several states, and the generators that pass on a throw, are in order" {
    check_states bpf tracer timer
}
@test "several states in Python 3.10" { use_python python-3.10 && check_states bpf; }
@test "several states in Python 3.12" { use_python python-3.12 && check_states tracer; }
@test "several states in Python 3.15" { use_python python-3.15 && check_states bpf; }

# Nor does it link the frames that pass on a throw to their callers.
@test "Python 3.9 does not show the order of several states, and oprec says so" {
    use_python python-3.9
    gcc -shared -fPIC -o states.so "$WORKLOADS/python_states.c"
    record_by bpf "$PYTHON" chains.py new_state thrown
    never ';in_new_state|thrown.<locals>.inner;spin' '^$'
    contains "$(oprep -V 2>&1)" "could not be put in order with the native ones"
}

@test "a flat recording names the innermost function of a thread's several states" {
    gcc -shared -fPIC -o states.so "$WORKLOADS/python_states.c"
    oprec -q -e cpu-clock:u -F 499 "$PYTHON" chains.py new_state
    spent_in 340 spin 420
}

check_jit() {
    use_python "python-$1"
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    "$PYTHON" -m sysconfig | grep -q 'experimental-jit=yes' || skip "needs a Python with the JIT"
    export PYTHON_JIT=1
    for way in "${@:2}"; do
        record_by "$way" "$PYTHON" chains.py compiled
        spent 250 ';_start;.*;<module>;compiled;hot ' 340
    done
    oprec -q -e cpu-clock:u -F 499 "$PYTHON" chains.py compiled
    spent_in 250 hot 340
}

@test "the JIT's stacks are whole, and its time is the function's: Python 3.13" { check_jit 3.13 bpf; }
@test "the JIT of Python 3.14" { check_jit 3.14 bpf tracer timer; }
@test "the JIT of Python 3.15" { check_jit 3.15 tracer; }

@test "a mock of the tail-calling interpreter, stripped, has its frames or says that it has none" {
    use_python python-3.14
    local cc
    cc=$(command -v clang-19 || echo gcc)
    "$cc" -w -O2 -rdynamic -s -I"$RUNTIMES/python-3.14/include/python3.14" -o python3 \
        "$WORKLOADS/python_tail_calls.c"
    for way in bpf tracer timer; do
        record_by $way ./python3
        spent 160 ';_start;.*;<module>;work ' 240
        spent 160 ";<module>;work;qsort$NATIVE;compare " 240
        record_by $way ./python3 unknown
        contains "$(oprep -V 2>&1)" "its record of the thread was not found"
    done
}

# check_churn WAY [bare]: function K is in class MadeK, in madeK.py or at line 3+K. Line 2 is its start.
check_churn() {
    local aspect k expected
    for aspect in class file line; do
        record_by "$1" -F 997 "$PYTHON" churn.py $aspect
        for k in 0 1 2; do
            case $aspect in
            class) expected="Made$k.run made0.py 3" ;;
            file) expected="Made0.run made$k.py 3" ;;
            line) expected="Made0.run made0.py $((3 + k))" ;;
            esac
            # Without a source file, Python 3.9 and 3.10 have no names of classes.
            [[ ! ${2-} ]] || expected=${expected#*.}
            equal "$expected" "$(json '.rows[] | select((.file // "" | test("made")) and .line > 2) |
                "\(.symbol) \(.file) \(.line)"' --lines --focus="caller_$k")"
        done
    done
}

@test "code that takes the addresses of freed code has its own name, file and line" {
    for way in bpf tracer; do check_churn $way; done
}
@test "freed code in Python 3.9" { use_python python-3.9 && check_churn timer bare; }
@test "freed code in Python 3.14" { use_python python-3.14 && check_churn bpf; }
