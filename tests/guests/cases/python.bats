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

# callers_of FILE EVENT FUNCTION: each distinct list of callers, without the C library's.
callers_of() {
    oprep --format=folded "$1" "event:$2" |
        sed -nE "s/;(__)?libc[^;]*//g; s/^python3;(.*);$3[; ].*/\\1/p" | LC_ALL=C sort -u
}

@test "each thread has its own functions, in whole stacks" {
    for way in "${WAYS[@]}"; do
        succeeded "$way"
        same <(callers_of "$way.data" cpu-clock spin) - <<'EOF'
Thread._bootstrap;Thread._bootstrap_inner;Thread.run;worker
_start;<module>;Parser.parse
EOF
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
        equal '_start;<module>' "$(callers_of "$way.data" off-cpu nap)"
    done
}

@test "root reads them by BPF, and traces nothing" {
    succeeded status
    contains "$(cat status.out)" $'TracerPid:\t0'
}
