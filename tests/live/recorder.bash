# For tests of the recorder.
# shellcheck shell=bash

setup() {
    common_setup
    need_sampling
    workload split
    workload quarters
}

# A recording knows a binary by its build ID, so ./split needs its own where other tests' are sampled too.
need_system_wide() {
    need_sampling system
    workload split "-Wl,--build-id=0x$(printf %040x $$)"
}

# launch COMMAND...: starts a recorder that has no command of its own, and waits until it samples.
# Its pid is $RECORDER and its messages are in ./said.
launch() {
    : >said
    start "$@" 2>said
    RECORDER=$!
    eventually grep -q 'oprec: started' said || { cat said && false; }
}

# stop [SIGNAL]: stops that recorder, which must then succeed.
stop() {
    kill "-${1:-INT}" "$RECORDER"
    wait "$RECORDER" || { cat said && false; }
}

# sleep_through FILES OPREC-ARGUMENT...: records one sleep into part.*, and kills it once so many new
# files have been seen. A recorder that is held up rotates less often, so no length of sleep would do.
sleep_through() {
    local before
    before=$(compgen -G 'part.*Z' | tee seen | wc -l)
    # shellcheck disable=SC2016 # for the inner shell
    start oprec -q -o part "${@:2}" sh -c 'echo $$ >sleeper; exec sleep 60'
    local recorder=$! status=0
    eventually test -s sleeper
    eventually has_seen_parts $((before + $1))
    kill "$(<sleeper)"
    wait $recorder || status=$?
    equal $status 143
}
has_seen_parts() { compgen -G 'part.*Z' >>seen && (($(sort -u seen | wc -l) >= $1)); }

# milliseconds SYMBOL [OPREP-ARGUMENT...]: the CPU time of a function that calls `burn`, in a recording
# whose first event is cpu-clock. That is its own weight and that of its interruptions.
milliseconds() {
    local own samples
    own=$(SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL) | .weight[0]] | add // 0' --symbols "${@:2}") &&
        samples=$(oprep --format=perf-script "${@:2}" 2>/dev/null) || return
    jq -n "($own + $(awk -v symbol="$1" -f "$TOP/tests/live/interruptions.awk" <<<"$samples")) / 1e6"
}

samples() { json '[.events[].samples] | add // 0' "$@"; }
has_samples() { [[ -s ${1:-oprec.data} ]] && (($(samples "$@" 2>/dev/null) > 0)); }
has_many_samples() { (($(samples "$@") > 3000)); }
warnings() { json '.warnings[], .more_warnings[]?' "$@"; }

# refused PART COMMAND...: it fails as oprec's own fault, in one line that holds PART.
refused() {
    run -125 "${@:2}"
    # shellcheck disable=SC2154 # run sets them
    contains "$output" "$1" && [[ ${#lines[@]} == 1 ]]
}
