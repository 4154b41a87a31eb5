# For the tests of the timer source, which need no perf events.
# shellcheck shell=bash

setup() {
    common_setup
    [[ $(uname -m) =~ ^(x86_64|aarch64)$ ]] || skip "needs x86-64 or arm64"
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) < 2)) || skip "needs ptrace"
}

by_timers() { oprec --sampler=timer "$@"; }

# An attach is to a process that is not oprec's own child.
need_attach() {
    ((EUID == 0 || $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0)) ||
        skip "needs kernel.yama.ptrace_scope 0, or root"
}

is_traced() { ! grep -qx $'TracerPid:\t0' "/proc/$1/status"; }

# spent PATTERN [OPREP-ARGUMENT...]: the milliseconds whose folded stack matches.
spent() {
    local folded
    folded=$(oprep --format=folded --weight "${@:2}") &&
        PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { ns += $NF } END { print int(ns / 1e6) }' <<<"$folded"
}
