# Shared by the program tests. BUILD is the build folder; each test starts in an empty folder.
# shellcheck shell=bash
bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
WORKLOADS=$TOP/tests/live/workloads
export RUNTIMES=${OPREC_RUNTIMES:-$HOME/.cache/oprec-runtimes} # filled by tests/fetch-runtimes
: "${BUILD:=$TOP/build}"
PATH=$BUILD:$PATH
unset DEBUGINFOD_URLS
export LC_ALL=C.UTF-8
# Tests run jq thousands of times, and jq 1.6 takes ten times as long to start as gojq does.
JQ=$(type -P gojq || type -P jq)

# Time that a hypervisor takes makes a workload's known costs untrue. It is counted in units of 10 ms.
stolen() { awk '{ print $9; exit }' /proc/stat; }

# disturbed_since STOLEN: whether 20 ms more have been taken; if so, says that we try again.
disturbed_since() {
    local taken=$(($(stolen) - $1))
    ((taken >= 2)) && echo "# again, as the hypervisor took ${taken}0 ms: ${BATS_TEST_DESCRIPTION:-set-up}" >&3
}

# undisturbed COMMAND...: records for setup_file, again if time was stolen meanwhile, up to three
# times. A command that fails is never run again.
undisturbed() {
    local before
    for _ in 1 2; do
        before=$(stolen)
        "$@" || return
        disturbed_since "$before" || return 0
    done
    "$@"
}

# watched COMMAND...: the shell drops the status of a pipeline's parts and of substitutions, so a
# failure there is noted for the teardown. Under `run` and `eventually` only a crash is.
watched() {
    local status=0
    command "$@" || status=$?
    if ((status > 128)) ||
        [[ $status != 0 && $BASHPID != "$$" && ! " ${FUNCNAME[*]} " =~ \ (run|eventually)\  ]]; then
        echo "$* ended with status $status" >>"${FAULTS:-$BATS_FILE_TMPDIR/}.crash"
    fi
    return $status
}
oprep() { watched oprep "$@"; }
jq() { watched "$JQ" "$@"; }

# A file with its own setup or teardown calls these from it.
common_setup() {
    WORK=$(mktemp -d /tmp/oprec-test.XXXXXX)
    FAULTS=$WORK/.fault
    chmod 1777 "$WORK"
    cd "$WORK" || return
    STARTED=()
    STOLEN=$(stolen)
    export ASAN_OPTIONS=log_path=$FAULTS UBSAN_OPTIONS=log_path=$FAULTS TSAN_OPTIONS=log_path=$FAULTS
}

common_teardown() {
    local pid faults
    for pid in "${STARTED[@]}"; do
        # Only while it is still our child: the number may have been given to another since.
        if [[ $(ps -o ppid= -p "$pid") -eq $$ ]]; then
            kill -KILL "$pid" && wait "$pid"
        fi 2>/dev/null || true
    done
    faults=$(cat "$FAULTS".* 2>/dev/null) || true
    cd / && rm -rf "$WORK"
    [[ ! $faults ]] || { echo "$faults" && return 1; }
    if ((${BATS_ERROR_STATUS:-0} == MISSED_TIME && BATS_TEST_TRY_NUMBER < 3)) && disturbed_since "$STOLEN"; then
        export BATS_TEST_RETRIES=2
    fi
}

setup() { common_setup; }
teardown() { common_teardown; }

# start COMMAND...: runs it in the background until the test ends. Its pid is $!.
start() {
    [[ $1 != oprep ]] || set -- "$(type -P oprep)" "${@:2}"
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

# cpu_ticks PID: the CPU time of a process whose name has no blank, in units of 10 ms.
cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$1/stat"; }
has_run_until() { (($(cpu_ticks "$1") >= $2)); }

# attach_for MS PID COMMAND...: runs an oprec command with --pid, until that process has had so much
# CPU time. On a busy machine, a --duration would say little of how many samples there are.
attach_for() {
    rm -f oprec.data
    "${@:3}" --pid="$2" 3>&- &
    local recorder=$!
    STARTED+=("$recorder")
    eventually test -s oprec.data # it is empty until sampling begins
    eventually has_run_until "$2" $(($(cpu_ticks "$2") + $1 / 10))
    # A shell function runs oprec as its child.
    kill -INT "$(pgrep -x -P $recorder oprec || echo $recorder)"
    wait $recorder
}

# is_blocked_in PROGRAM PID
is_blocked_in() { [[ $(<"/proc/$2/stat") == *"($1) S "* ]]; }

# compile NAME [FLAG...]: sets $PROGRAM to a build of tests/live/workloads/NAME.c. All the tests of a
# run share it, so it must not be changed.
compile() {
    local key="$*"
    PROGRAM=${COMPILED:-$BATS_RUN_TMPDIR}/${key//[\/ ]/%}
    [[ ! -x $PROGRAM ]] || return 0
    gcc -O2 -g -pthread -D_GNU_SOURCE -o "$PROGRAM.$$" "$WORKLOADS/$1.c" "${@:2}" && mv "$PROGRAM.$$" "$PROGRAM"
}

# workload NAME [FLAG...]: makes ./NAME a new copy of that build.
workload() {
    local PROGRAM
    compile "$@" && cp --remove-destination "$PROGRAM" "$1"
}

# forge [FILE] <SCRIPT: writes the recording, by default oprec.data. See tests/replay/scripted.c.
forge() { "$BUILD/tests/replay/scripted" >"${1:-oprec.data}"; }

# address FILE SYMBOL: in hex, without leading zeros.
address() { nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'; }

# address_of_line FILE FUNCTION SOURCE:LINE: the function's first instruction of that line, by readelf.
# Of several rows for one address, the last holds.
address_of_line() {
    readelf --debug-dump=decodedline "$1" 2>/dev/null | awk -v start="0x$(address "$1" "$2")" -v line="$3" '
        $3 !~ /^0x/ { next }
        found && $3 != found { print found; exit }
        { inside = inside || $3 == start; sub(/.*\//, "", $1); found = inside && $1 ":" $2 == line ? $3 : "" }'
}

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "needs $program"
    done
}

need_root() { ((EUID == 0)) || skip "needs root"; }

# Asks the kernel, not oprec, so that a broken oprec fails and does not skip.
can_sample() {
    local PROGRAM
    compile can_sample || exit
    "$PROGRAM" "$@"
}

need_sampling() { can_sample "$@" || skip "the kernel does not allow this kind of sampling here (${1:-user})"; }

# built_with MACRO: whether configure defined it.
built_with() { grep -q "define $1 1" "$BUILD/config.h"; }

# with_tracefs COMMAND...: runs it where tracefs is mounted, in a private namespace if need be.
with_tracefs() {
    if [[ -r /sys/kernel/tracing/events ]]; then
        "$@"
    else
        # shellcheck disable=SC2016 # for the inner shell
        unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' - "$@"
    fi
}

need_tracepoint() {
    with_tracefs cat "/sys/kernel/tracing/events/${1/://}/id" &>/dev/null || skip "needs the tracepoint $1"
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
# USER_ID picks the user.
unprivileged() {
    if ((EUID != 0)); then
        "$@"
        return
    fi
    [[ -d $WORK/bin ]] || install -D -m 755 -t "$WORK/bin" "$BUILD/oprec" "$BUILD/oprep"
    PATH=$WORK/bin:/usr/bin:/bin setpriv --reuid="${USER_ID:-65534}" --regid=65534 --clear-groups "$@"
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

# user_share SYMBOL [OPREP-ARGUMENT...]: its percentage of user mode, where a workload's shares hold.
# What the kernel adds to them depends on how often other programs preempt it.
user_share() { share "$@" lib-image-exclude:kernel; }

# between LOW VALUE HIGH
between() {
    awk -v low="$1" -v value="$2" -v high="$3" \
        'BEGIN { exit !(value ~ /^-?[0-9]/ && low <= value + 0 && value + 0 <= high) }' ||
        { echo "'$2' is not between $1 and $3"; return 1; }
}

# timed LOW VALUE HIGH: `between`, for an amount or share of time that a workload spends. A near miss
# is the only failure that is ever tried again, and only if the hypervisor took time meanwhile.
# A value that is missing or far off, as with a wrong name, is final.
MISSED_TIME=99
timed() {
    between "$@" && return
    awk -v low="$1" -v value="$2" -v high="$3" 'BEGIN { exit !(value + 0 > low * 0.7 && value + 0 < high * 1.5) }' &&
        return $MISSED_TIME
    return 1
}

# equal ONE OTHER: for two results that are both computed. They must not be empty or null.
equal() { [[ $1 == "$2" && $1 && $1 != null ]] || { printf '"%s" is empty, null or not "%s"\n' "$1" "$2"; return 1; }; }

# same FILE FILE: `equal`, for longer results. Either may be a process substitution, or -.
same() {
    local one other
    one=$(cat "$1") && other=$(cat "$2") || return
    [[ $one && $one != null ]] || { echo "there is nothing to compare"; return 1; }
    [[ $one == "$other" ]] || { diff <(echo "$one") - <<<"$other"; return 1; }
}

# contains TEXT PART, lacks TEXT PART
contains() { [[ $2 && $1 == *"$2"* ]] || { printf 'no "%s" in:\n%s\n' "$2" "$1"; return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'unwanted "%s" in:\n%s\n' "$2" "$1"; return 1; }; }

# lacks_name TEXT NAME: `lacks`, for a name that may be part of another in the kernel or a library.
lacks_name() {
    local word="(^|[^[:alnum:]_])$2(\$|[^[:alnum:]_])"
    [[ ! $1 =~ $word ]] || { printf 'unwanted "%s" in:\n%s\n' "$2" "$1"; return 1; }
}

# never_prints PART COMMAND...: it succeeds, and its standard output lacks PART.
never_prints() {
    local printed
    printed=$("${@:2}") && lacks "$printed" "$1"
}

# never_names NAME COMMAND...: the same, with `lacks_name`.
never_names() {
    local printed
    printed=$("${@:2}") && lacks_name "$printed" "$1"
}

# assert_split [OPREP-ARGUMENT...]: the report shows the split workload's 75:25, within 3 points.
assert_split() {
    timed 72 "$(user_share hot "$@")" 78 && timed 22 "$(user_share cold "$@")" 28
}

# samples_in SYMBOL [OPREP-ARGUMENT...]
samples_in() { SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL) | .samples[0]] | add // 0' --symbols "${@:2}"; }

# count_faults OPREC-ARGUMENT...: records every page fault, as the quarters workload wants.
count_faults() { oprec -e page-faults:1:u "$@"; }

# Options for the stacks of those faults. They come in a burst, which must fit in an ordinary user's ring.
# shellcheck disable=SC2034 # for the tests
FAULT_STACKS=(-g --stack-size=1K --buffer-size=1M)

# assert_quarters [OPREP-ARGUMENT...]: hot has exactly 75 samples, and cold 25.
assert_quarters() {
    # shellcheck disable=SC2016 # jq has its own dollars
    equal "$(json '[("hot", "cold") as $name | [.rows[] | select(.symbol == $name).samples[0]] | add] | tojson' --symbols "$@")" '[75,25]'
}
