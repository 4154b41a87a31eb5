# What the tests of Python share.
# shellcheck shell=bash
PYTHON=/usr/bin/python3
# With half the default copy of each stack, an ordinary user's ring holds 250 ms of samples.
# The tracer has a lower rate of its own, unless one is given.
STACKS=(-g --stack-size=16K -e cpu-clock -F 499)

setup() {
    common_setup
    need "$PYTHON"
    need_sampling user
    [[ $(uname -m) =~ ^(x86_64|aarch64)$ ]] || skip "needs x86-64 or arm64"
    printf '6.1\n%s\n' "$(uname -r)" | sort -VC || skip "needs Linux 6.1"
    cp "$WORKLOADS"/{shares,calls,harmless,chains,churn}.py .
    export PYTHONDONTWRITEBYTECODE=1
}

has_bpf() {
    ((EUID == 0)) && [[ -e /sys/kernel/btf/vmlinux ]] && built_with HAVE_BPF
}

need_bpf() { has_bpf || skip "needs root, BTF and a build with libbpf"; }

# without_bpf COMMAND...: root stays root, and can read its own files, but loses its capabilities.
without_bpf() {
    if ((EUID == 0)); then setpriv --bounding-set=-all --inh-caps=-all "$@"; else "$@"; fi
}

# only_perfmon COMMAND...: as root in a container that may sample the kernel, but not use BPF.
only_perfmon() {
    if ((EUID == 0)); then setpriv --bounding-set=-all,+perfmon,+syslog --inh-caps=-all "$@"; else "$@"; fi
}

# record_by bpf|tracer|timer OPREC-ARGUMENT...: without root, the first is the second.
record_by() {
    case $1 in
    bpf) oprec -q "${STACKS[@]}" "${@:2}" ;;
    tracer) without_bpf oprec -q "${STACKS[@]}" "${@:2}" ;;
    timer) without_bpf oprec -q "${STACKS[@]}" --sampler=timer "${@:2}" ;;
    esac
}

# stacks PATTERN [OPREP-ARGUMENT...]: how many samples have a folded stack that matches.
stacks() {
    local folded
    folded=$(oprep --format=folded "${@:2}") || return
    PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }' <<<"$folded"
}

# spent LOW PATTERN HIGH [OPREP-ARGUMENT...]: the milliseconds of the stacks that match.
spent() { timed "$1"e6 "$(stacks "$2" --weight "${@:4}")" "$3"e6; }

# spent_in LOW FUNCTION HIGH: the same for one function of a flat recording.
spent_in() { timed "$1"e6 "$(SYMBOL=$2 json '.rows[] | select(.symbol == env.SYMBOL) | .weight[0]' --symbols)" "$3"e6; }

# use_python NAME: the tests' Python is now that of tests/fetch-runtimes.
use_python() {
    PYTHON=$RUNTIMES/$1/bin/python3
    [[ -x $PYTHON ]] || skip "needs $1, from tests/fetch-runtimes"
}
