#!/usr/bin/env bats
# oprep --data names what a real program touched.
load ../common
load names

# faults SYMBOL [OPREP-ARGUMENT...]
faults() { SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL) | .samples[0]] | add // 0' --data "${@:2}"; }

@test "faults go to the variable, or to its section once it is stripped, and to the code" {
    need_sampling
    workload touches -fno-stack-clash-protection -fno-inline
    oprec -q --data -e page-faults:1:0:0:1 ./touches
    [[ $(faults variable) == 40 ]]
    [[ $(faults '[heap]') == 20 ]]
    [[ $(json '.rows[] | select(.symbol == "variable") | .function' --data -l) == touch* ]]
    strip touches
    between 40 "$(faults 'touches+[.bss]')" 42
    rm touches
    run -0 oprep --data
    contains "$output" 'touches+[unknown]'
    contains "$output" "have no names: that build was not found"
}
