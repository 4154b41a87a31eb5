#!/usr/bin/env bats
# The kernel's own frames in the stack of a real wait.
load ../common

@test "a sleep ends in its kind, and the scheduler's frames are there only on request" {
    need_sampling
    ((EUID == 0)) || skip "needs root, for the kernel's stacks and names"
    oprec -q --wall sleep 0.1
    # Only the sleep's own rows: a sample of CPU time can fall in the scheduler, and keeps its frames.
    oprep --format=folded --weight --focus=nanosleep >stacks
    run -0 grep -F ';[sleep] ' stacks
    lacks "$output" ";schedule;"
    oprep --format=folded --weight --focus=nanosleep --scheduler >stacks
    run -0 grep -F ';[sleep] ' stacks
    contains "$output" ";schedule;"
}
