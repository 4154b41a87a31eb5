#!/usr/bin/env bats
# The unwinder on arm64 and ppc64le. Each test holds for both guests.
load ../guest
load ../../live/folded

# run_cases MACHINE HARDENING-FLAG...
run_cases() {
    local RESULTS=$RESULTS/$1 ROOT=$ROOT-$1
    local no_tables=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
    machine "$1"
    guest_workload stacks -fomit-frame-pointer
    AS=static guest_workload stacks -fomit-frame-pointer -static
    AS=debug guest_workload stacks -fomit-frame-pointer "${no_tables[@]}"
    AS=framed guest_workload stacks -fno-omit-frame-pointer
    AS=bare guest_workload stacks -fno-omit-frame-pointer -g0 "${no_tables[@]}"
    AS=hardened guest_workload stacks "${@:2}"
    boot <<'EOF'
stacks_of() {
    name=$1
    shift
    try "$name" oprec -o "$name.data" -g "$@"
    oprep --format=folded "$name.data" >"$name.folded"
}
user='-e cpu-clock:u -F 4999'
for name in chain 16k realigned 300 48k clock plt signal thread smash; do
    stacks_of $name $user stacks $name 0.04
done
for name in static debug bare hardened; do stacks_of $name $user $name chain 0.04; done
stacks_of jit $user framed jit 0.04
stacks_of lazy $user env LD_BIND_NOT=1 stacks syscall 0.15
stacks_of 1030 $user --stack-size=60K stacks 1030 0.04
stacks_of fp $user --unwind=fp framed chain 0.04
stacks_of kernel -e cycles:200000 stacks syscall 0.04
stacks_of awk -e cpu-clock:u -F 19999 awk 'BEGIN { while (i++ < 5000) a[i % 99] = sprintf("%f", i / 7) }'
stacks_of oprep -e cpu-clock:u -F 49999 oprep --callgraph --inline awk.data
EOF
}

setup_file() {
    run_cases arm64 -mbranch-protection=standard
    run_cases power10 -mcpu=power10 -fstack-protector-all
}

# both CASE PERCENT REGEX
both() {
    local guest
    for guest in arm64 power10; do
        succeeded "$guest/$1"
        FOLDED=$guest/$1.folded expect "${@:2}"
    done
}

# From a root that is not [truncated], through the C library, to main.
TO_MAIN='^[a-z]+;([^[;][^;]*;)+main'

@test "stacks: code without frame pointers reaches main, static or hardened too" {
    for name in chain static hardened; do both $name 95 "$TO_MAIN;outer;inner;leaf"; done
}

@test "stacks: rules come from .debug_frame" {
    both debug 95 "$TO_MAIN;outer;inner;leaf"
}

@test "stacks: a 16 KB frame and a realigned one are crossed" {
    both 16k 95 "$TO_MAIN;frame_16k;leaf"
    both realigned 95 "$TO_MAIN;realigned;leaf"
}

@test "stacks: recursion 300 and 1,030 deep is whole" {
    for depth in 300 1030; do
        sed -Ei "s/(;recurse){$depth}/;RECURSION/" ./*/$depth.folded
        both $depth 95 "$TO_MAIN;RECURSION;leaf"
    done
}

@test "stacks: a frame larger than the copy, and a garbage stack, are marked" {
    both 48k 95 '^stacks;\[truncated\];(main;)?frame_48k;leaf'
    both smash 95 '^stacks;\[truncated\];(outer;)?smash;leaf'
}

@test "stacks: code without rules, built or generated, is crossed" {
    both bare 95 "$TO_MAIN;outer;inner;leaf"
    both jit 95 "$TO_MAIN;run_generated;[^;]+;leaf"
}

@test "stacks: the vDSO is named and has its callers" {
    both clock 90 "$TO_MAIN;clock_loop"
    both clock 30 "$TO_MAIN;clock_loop;[^;]*clock_gettime[^;]*;[^;]*clock_gettime"
}

@test "stacks: PLT stubs have their callers" {
    both plt 95 "$TO_MAIN;library_calls"
    both plt 1 "$TO_MAIN;library_calls;[^;]*pthread_getconcurrency[^;]*plt"
}

@test "stacks: the loader's lazy binding has its callers" {
    both lazy 30 "$TO_MAIN;system_calls;ld[^;]*;ld"
    both lazy 99 '^[a-z]+;[^[]'
}

@test "stacks: a signal handler leads to the code that it interrupted, whose return address is in a register" {
    both signal 70 "$TO_MAIN;interrupted;[^;]+;handler;leaf"
    both signal 95 "$TO_MAIN;interrupted"
}

@test "stacks: a thread's stack is whole at its root" {
    both thread 95 '^stacks;[^[;][^;]*;[^;]+;thread_main;outer;inner;leaf'
}

@test "stacks: kernel frames sit on top of the user's" {
    both kernel 30 "$TO_MAIN;system_calls;.*clock_gettime.*;[^;]*sys_clock_gettime"
}

@test "stacks: a stale link register does not make the sampled kernel function its own caller" {
    run -1 grep -E ';system_calls;(.*;)?([^;]+);\2 [0-9]+$' {arm64,power10}/kernel.folded
}

@test "stacks: --unwind=fp follows the kernel's chain" {
    both fp 95 "$TO_MAIN;outer;inner;leaf$"
}

@test "stacks: 99% of those of busybox's awk and of oprep are whole" {
    for name in awk oprep; do both $name 99 '^[a-z]+;[^[]'; done
}
