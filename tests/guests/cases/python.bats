#!/usr/bin/env bats
# Debian's Python on arm64: by BPF as root, and by the tracer as a user, with and without perf events.
load ../guest

WAYS=(bpf tracer timer)

setup_file() {
    machine arm64-quick
    guest_runtime python
    cp "$WORKLOADS/halves.py" "$ROOT"
    boot <<'EOF'
rate='-e cpu-clock -F 199'
try bpf oprec -o bpf.data --wall $rate python3 -S /halves.py
try tracer as_user oprec -o tracer.data --wall $rate python3 -S /halves.py
try timer as_user oprec -o timer.data --wall --sampler=timer $rate python3 -S /halves.py
try status oprec -o /tmp/status.data -g python3 -S -c 'print(open("/proc/self/status").read())'
EOF
}

# milliseconds_of FILE EVENT PATTERN: the time of the folded stacks that match.
milliseconds_of() {
    oprep --format=folded --weight "$1" "event:$2" |
        PATTERN=$3 awk '$0 ~ ENVIRON["PATTERN"] { ns += $NF } END { print int(ns / 1e6) }'
}

@test "each thread's functions have their time, in whole stacks" {
    for way in "${WAYS[@]}"; do
        succeeded "$way"
        between 700 "$(milliseconds_of "$way.data" cpu-clock ';_start;.*;<module>;Parser.parse;spin[; ]')" 1300
        between 350 "$(milliseconds_of "$way.data" cpu-clock ';Thread._bootstrap;.*;Thread.run;worker;spin[; ]')" 650
    done
}

@test "the hot line is known" {
    for way in "${WAYS[@]}"; do
        equal "$(grep -n 'the hot line' "$WORKLOADS/halves.py" | cut -d: -f1)" \
            "$(json '.rows[0].line' --lines --include-symbols=spin "$way.data" event:cpu-clock)"
    done
}

@test "waits have Python's frames" {
    for way in "${WAYS[@]}"; do
        between 900 "$(milliseconds_of "$way.data" off-cpu ';<module>;nap;')" 1e6
    done
}

@test "root reads them by BPF, and traces nothing" {
    succeeded status
    contains "$(cat status.out)" $'TracerPid:\t0'
}
