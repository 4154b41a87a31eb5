#!/usr/bin/env bats
# Code that a program copies out of its file into anonymous memory, as for huge pages.
load ../common
load names

@test "a program's code keeps its names and callers in anonymous memory" {
    workload moved_text
    record -g ./moved_text
    between 80 "$(share churn)" 100
    run -0 oprep --format=folded
    contains "$output" ';main;churn '
}

@test "code that was moved before the attach has its names" {
    workload moved_text
    start ./moved_text wait
    eventually test -e moved
    record --pid=$! --duration=0.3
    between 80 "$(share churn)" 100
}

@test "a library's moved code has its names, but other code in its place does not" {
    need_sampling
    workload moved_text -shared -fPIC
    mv moved_text libmoved.so
    gcc -o host -L. -lmoved -Wl,-rpath,"$PWD"
    run -124 record timeout 0.5 ./host wait
    between 80 "$(share churn)" 100
    run -124 record timeout 0.5 ./host replace
    [[ $(share churn) == 0 ]]
    between 80 "$(share_like '^.jit')" 100
}

@test "advice: JIT code has no lines to be had" {
    workload moved_text
    need_sampling
    run -124 record timeout 0.3 ./moved_text replace
    run -0 oprep -V --source
    contains "$output" "it is JIT code"
    lacks "$output" "with -g"
}
