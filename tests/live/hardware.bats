#!/usr/bin/env bats
# oprec -b and --data.
load ../common
load recorder

@test "-b is refused where there are no branch records, and no clock stands in" {
    refused "only hardware events have branch records" oprec -b -e cpu-clock touch ran
    refused "do not go together" oprec -b --count touch ran
    contains "$(oprec --dry-run -b true)" BRANCH_STACK
    if ! can_sample hardware; then
        refused "this machine has no branch records" oprec -b touch ran
    fi
    [[ ! -e ran ]]
}

@test "--data is refused for events that have no addresses" {
    refused "add -e page-faults:1" oprec --data -e cpu-clock touch ran
    refused "add -e page-faults:1" oprec --data --wall touch ran
    [[ ! -e ran ]]
}

# faults PATTERN: the number of samples in the region whose record matches.
faults() { grep -c " region=$(sed -n "s/^region id=\([0-9]*\) .*$1.*/\1/p" dump)\b" dump; }

@test "--data places page faults by default, with stacks or without" {
    workload touches -fno-stack-clash-protection
    for stacks in --quiet --stack-size=1K; do
        oprec --data $stacks ./touches
        oprep --dump >dump
        [[ $(faults '\[heap\]') == 20 ]]
        between 60 "$(faults '\[stack\]')" 66
    done
}

@test "--data knows the mappings that a process had before the attach" {
    workload faults
    mkfifo go
    FAULTS_GO=go start ./faults 1
    local target=$!
    eventually grep -q wait_for_partner "/proc/$target/wchan"
    launch oprec --data -p $target
    : >go
    wait "$RECORDER"
    oprep --dump >dump
    grep -E '^sample .* region=[1-9]' dump
    run -1 grep -E '^sample .* region=0\b' dump
}
