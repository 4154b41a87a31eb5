# The benchmark's part for the tracer: the timer source beside perf, and Python read from outside.
# shellcheck shell=bash disable=SC2154 # `run` sets the variables

# shares FILE: lines of a percentage and a function. The kernel counts as one.
shares() {
    oprep --symbols --threshold=0 --format=json "$1" 2>/dev/null |
        jq -r '.rows[] | "\(.percent[0]) \(if .image | startswith("/") then .symbol else "kernel" end)"'
}

# The largest difference, in points, between the two recordings' shares of a function.
largest_gap() {
    awk '{ share = $1; $1 = ""; gap[$0] += NR == FNR ? share : -share }
        END { for (name in gap) if (gap[name] ^ 2 > most ^ 2) most = gap[name]; print most < 0 ? -most : most }' \
        <(shares "$1") <(shares "$2")
}

# Five runs give the timers enough samples for a share to be known to a point.
round_timer_shares() {
    local five="for _ in 1 2 3 4 5; do ${COMMAND[*]@Q}; done"
    timed oprec --sampler=timer -g sh -c "$five"
    timed perf record -F 997 sh -c "$five"
    note "$1" "$(largest_gap oprec.data perf.data)" "$(oprep --format=json 2>/dev/null | jq .whole_stacks_percent)"
}

round_timer_cost() {
    local timers=(oprec --sampler=timer --runtimes=none)
    note "$1" "$(own_time "${timers[@]}")" "$(own_time)"
    note "$1, stacks" "$(own_time "${timers[@]}" -g)" "$(own_time)"
}

# The program says what share of its time it lost in pauses. A VM's changes of speed do not show in that.
round_pauses() {
    local way ways=(env 'setpriv --bounding-set=-all --inh-caps=-all') figures=()
    local COMMAND=(/usr/bin/python3 "$workloads/pauses.py" "$1")
    figures=("$("${COMMAND[@]}")" "$(oprec -q -g --runtimes=none "${COMMAND[@]}")")
    for way in "${ways[@]}"; do figures+=("$($way oprec -q -g "${COMMAND[@]}")"); done
    note "$1 idle threads" "${figures[@]}" "$(oprec -q -g --sampler=timer "${COMMAND[@]}")"
}

round_python_cost() {
    local COMMAND=(/usr/bin/python3 "$workloads/unparse.py" 100)
    note 'ast.unparse, by the tracer' "$(own_time setpriv --bounding-set=-all --inh-caps=-all oprec -g)" "$(own_time)"
}

part_timers() {
    local name
    for name in sqlite3 cc1plus; do choose $name && rounds round_timer_shares $name; done
    RATIOS=false table 'By timers|Points from perf|Whole, %'
    for name in sqlite3 cc1plus build; do choose $name && rounds round_timer_cost $name; done
    rounds round_python_cost
    table "The workload's wall time, s|traced|alone"
    for name in 0 1000; do rounds round_pauses $name; done
    RATIOS=false table 'Python 30 calls deep, % of time lost|alone|native stacks|by BPF|by the tracer|by timers'
}
