# Shared by the program tests. BUILD is the build folder; each test starts in an empty folder.
# shellcheck shell=bash
bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
WORKLOADS=$TOP/tests/workloads
: "${BUILD:=$TOP/build}"
PATH=$BUILD:$PATH
unset DEBUGINFOD_URLS

# Time that a hypervisor takes makes a workload's known costs untrue. It is counted in units of 10 ms.
stolen() { awk '{ print $9; exit }' /proc/stat; }

# disturbed_since STOLEN: whether 20 ms more have been taken; if so, says that we try again.
disturbed_since() {
    local taken=$(($(stolen) - $1))
    ((taken >= 2)) && echo "# again, as the hypervisor took ${taken}0 ms: ${BATS_TEST_DESCRIPTION:-set-up}" >&3
}

# undisturbed COMMAND...: for setup_file, which is not repeated with a test. Gives up at the third try.
undisturbed() {
    local before
    for _ in 1 2; do
        before=$(stolen)
        "$@" || return
        disturbed_since "$before" || return 0
    done
    "$@"
}

# A file with its own setup or teardown calls these from it.
common_setup() {
    WORK=$(mktemp -d /tmp/oprec-test.XXXXXX)
    chmod 1777 "$WORK"
    cd "$WORK" || return
    STARTED=()
    STOLEN=$(stolen)
}

common_teardown() {
    local pid
    for pid in "${STARTED[@]}"; do
        # Only while it is still our child: the number may have been given to another since.
        if [[ $(ps -o ppid= -p "$pid") -eq $$ ]]; then
            kill -KILL "$pid" && wait "$pid"
        fi 2>/dev/null || true
    done
    if [[ ! $BATS_TEST_COMPLETED ]] && ((${BATS_TEST_TRY_NUMBER:-3} < 3)) && disturbed_since "$STOLEN"; then
        export BATS_TEST_RETRIES=2
    fi
    cd / && rm -rf "$WORK"
}

setup() { common_setup; }
teardown() { common_teardown; }

# start COMMAND...: runs it in the background until the test ends. Its pid is $!.
start() {
    "$@" 3>&- &
    STARTED+=($!)
}

# eventually COMMAND...: waits up to 30 s for it to succeed.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never succeeded: $*"; return 1; }
        sleep 0.02
    done
}

# workload NAME [FLAG...]: compiles tests/workloads/NAME.c to ./NAME.
workload() {
    gcc -O2 -g -pthread -D_GNU_SOURCE -o "$1" "$WORKLOADS/$1.c" "${@:2}"
}

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "needs $program"
    done
}

need_root() { ((EUID == 0)) || skip "needs root"; }

# Asks the kernel, not oprec, so that a broken oprec fails and does not skip.
need_sampling() {
    local probe=$BATS_RUN_TMPDIR/can_sample
    [[ -x $probe ]] || gcc -o "$probe" "$WORKLOADS/can_sample.c"
    "$probe" "$@" || skip "the kernel does not allow this kind of sampling here (${1:-user})"
}

# perf_record ARGUMENT...: perf keeps its build-ID cache in $HOME.
perf_record() {
    export HOME=$WORK
    perf record -q --no-bpf-event "$@"
}

need_perf() {
    need perf
    need_sampling user
    perf version >/dev/null || skip "needs a perf that runs on this kernel"
}

sanitized() { grep -qE '__(a|t)san_init' "$BUILD/oprec"; }

# unprivileged COMMAND...: runs it without root, with copies of the programs that anyone can run.
unprivileged() {
    if ((EUID != 0)); then
        "$@"
        return
    fi
    [[ -d $WORK/bin ]] || install -D -m 755 -t "$WORK/bin" "$BUILD/oprec" "$BUILD/oprep"
    PATH=$WORK/bin:/usr/bin:/bin setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

# json FILTER [OPREP-ARGUMENT...]: the report as JSON, through jq.
json() {
    local report
    report=$(oprep --format=json "${@:2}") && jq -r "$1" <<<"$report"
}

# share SYMBOL [OPREP-ARGUMENT...]: its percentage of the first event.
share() {
    SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL) | .percent[0]] | add // 0' --symbols "${@:2}"
}

# between LOW VALUE HIGH
between() {
    awk -v low="$1" -v value="$2" -v high="$3" \
        'BEGIN { exit !(value ~ /^-?[0-9]/ && low <= value + 0 && value + 0 <= high) }' ||
        { echo "'$2' is not between $1 and $3"; return 1; }
}

# contains TEXT PART, lacks TEXT PART
contains() { [[ $1 == *"$2"* ]] || { printf 'no "%s" in:\n%s\n' "$2" "$1"; return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'unwanted "%s" in:\n%s\n' "$2" "$1"; return 1; }; }

# assert_split [OPREP-ARGUMENT...]: the report shows the split workload's 75:25, within 3 points.
assert_split() {
    between 72 "$(share hot "$@")" 78 && between 22 "$(share cold "$@")" 28
}
