#!/usr/bin/env bats
# Data addresses are placed by the mappings that a real kernel announces.
load ../common

# faults PATTERN: the number of samples in the region whose record matches.
faults() { grep -c " region=$(sed -n "s/^region id=\([0-9]*\) .*$1.*/\1/p" dump)\b" dump; }

@test "page faults are found in a variable, the heap, the stack and anonymous memory" {
    need_perf
    workload touches -fno-stack-clash-protection
    perf_record -d -e page-faults:u -c 1 ./touches
    oprep --dump perf.data >dump
    start=$((16#$(nm touches | awk '$3 == "variable" { print $1 }')))
    program=$(sed -n 's/^image \([0-9]*\) .*\/touches".*/\1/p' dump)
    region=$(sed -n "s/^region id=\([0-9]*\) image=$program .*/\1/p" dump)
    page=$(getconf PAGESIZE)
    for turn in 2 20 41; do
        grep -q " region=$region address=$(printf %#x $((start + turn * page - 1)))$" dump
    done
    [[ $(faults '\[heap\]') == 20 ]]
    between 60 "$(faults '\[stack\]')" 66
    between 80 "$(faults '\[anonymous\]')" 90
}
