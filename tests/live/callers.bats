#!/usr/bin/env bats
# Callers in code without unwind tables, and the roots of threads and coroutines.
# shellcheck disable=SC2154
load ../common
load folded

setup() {
    common_setup
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
}

need_32bit() {
    gcc -m32 -x c -o probe - <<<'int main(void) { return 0; }' 2>/dev/null || skip "needs a 32-bit C library"
    ./probe || skip "the kernel runs no 32-bit programs"
}

# step_through PERCENT COMPILER FLAG...: at no instruction of the tour is a caller false or skipped,
# and at so many the stack is whole.
step_through() {
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) < 2 || EUID == 0)) || skip "needs ptrace"
    [[ -x $BUILD/tests/unit/unwind_oracle_test ]] || skip "needs cmocka (libcmocka-dev)"
    "${@:2}" -O2 -o tour "$WORKLOADS/${TOUR:-stacks_tour.c}"
    [[ -z ${WITHOUT_TABLES-} ]] || objcopy -R .eh_frame -R .eh_frame_hdr tour
    run -0 "$BUILD/tests/unit/unwind_oracle_test" "${START:-trap}" ./tour stop
    local steps whole wrong
    read -r _ steps _ whole _ wrong _ <<<"${lines[-1]}"
    ((wrong == 0 && steps > 5000 && 100 * whole >= $1 * steps))
}

# root_of CASE FUNCTION [OPREC-OPTION...]: all stacks in the leaf are whole and pass FUNCTION.
root_of() {
    oprec -q -g -e cpu-clock:u -F 4999 "${@:3}" ./roots "$1" 0.04
    oprep --format=folded >folded
    whenever ";leaf" "^roots;([^[;][^;]*;(.*;)?)?$2;leaf"
}

build_roots() { "$@" -O2 -D_GNU_SOURCE -pthread -o roots "$WORKLOADS/stacks_roots.c" "${LIBRARIES[@]}"; }

@test "every instruction in musl has its true callers" {
    need musl-gcc
    step_through 99 musl-gcc
    step_through 99 musl-gcc -static -s -fno-omit-frame-pointer
}

@test "no caller is false in a stripped glibc without any unwind table" {
    WITHOUT_TABLES=1 step_through 95 gcc -static -s
}

@test "every instruction of lazy binding has its true callers, with lld and mold" {
    need ld.lld mold
    step_through 100 gcc -fuse-ld=lld -Wl,-z,lazy
    step_through 100 gcc -fuse-ld=mold -Wl,-z,lazy
}

# glibc's 32-bit memcpy pushes a register that its rules do not count.
@test "no caller is false in a 32-bit program" {
    need_32bit
    need ld.lld
    step_through 98 gcc -m32 -fuse-ld=lld -Wl,-z,lazy
}

@test "no caller is false on the way to an exception's handler, a setjmp or a coroutine" {
    need g++
    TOUR=stacks_jumps.cpp step_through 99 g++
    TOUR=stacks_jumps.cpp step_through 97 g++ -static -s -fno-omit-frame-pointer
}

@test "nor is one when LLVM's libunwind delivers the exception" {
    need g++
    local libraries=(/usr/lib/llvm-*/lib/libunwind.so.1)
    [[ -e ${libraries[0]} ]] || skip "needs LLVM's libunwind"
    TOUR=stacks_jumps.cpp step_through 99 g++ -Wl,--no-as-needed "${libraries[0]}" -Wl,-rpath,"${libraries[0]%/*}"
}

@test "a stack that loses its frame pointer to an exception is cut, and the exception is blamed" {
    need g++
    need_sampling
    g++ -O2 -fno-omit-frame-pointer -o cleanup "$WORKLOADS/stacks_cleanup.cpp"
    run -0 oprec -g -e cpu-clock:u -F 9999 ./cleanup
    contains "$output" "during a jump to an exception's handler"
    oprep --format=folded >folded
    whenever 'inner' '(;main;outer[^;]*|truncated\]);inner'
}

# The oracle drops callers by the stack pointer, so setjmp must be called at the same depth as others.
@test "no caller is false in a 32-bit longjmp" {
    need_32bit
    TOUR=stacks_longjmp.c step_through 90 gcc -m32 -maccumulate-outgoing-args
    TOUR=stacks_longjmp.c step_through 90 gcc -m32 -maccumulate-outgoing-args -D_FORTIFY_SOURCE=2 -static -fno-omit-frame-pointer
}

@test "no caller is false in a retpoline PLT" {
    need ld.lld
    step_through 99 gcc -fuse-ld=lld -Wl,-z,retpolineplt,-z,lazy
    step_through 100 gcc -fuse-ld=lld -Wl,-z,retpolineplt,-z,now
}

@test "retpolines and return thunks have their true callers, with rules or without" {
    need clang
    local thunks=(-fno-plt -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk -s)
    step_through 100 gcc "${thunks[@]}"
    step_through 99 gcc "${thunks[@]}" -fno-asynchronous-unwind-tables
    step_through 100 clang -fno-plt -mretpoline
}

@test "no caller is false when only the stack pointer and program counter are known" {
    START=asleep step_through 90 gcc -fno-omit-frame-pointer -Wl,-z,now
}

@test "the stacks of threads, clone and coroutines are whole with glibc" {
    need_sampling
    for link in -pie -static; do
        build_roots gcc $link
        root_of thread in_thread
        root_of clone in_clone
        root_of makecontext in_coroutine
        root_of zero in_coroutine
    done
}

@test "so are they with --unwind=fp, in a stripped program too" {
    need_sampling
    need musl-gcc
    for compiler in gcc musl-gcc; do
        build_roots $compiler -fno-omit-frame-pointer
        root_of thread in_thread --unwind=fp
        root_of clone in_clone --unwind=fp
        [[ $compiler != gcc ]] || root_of makecontext in_coroutine --unwind=fp
        build_roots $compiler -fno-omit-frame-pointer -static -s
        for case in main thread; do
            oprec -q --unwind=fp -e cpu-clock:u -F 4999 ./roots $case 0.04
            oprep --format=folded >folded
            expect 95 '^roots;[^[]'
        done
    done
}

@test "so are those of musl" {
    need_sampling
    need musl-gcc
    for link in -pie -static; do
        build_roots musl-gcc $link
        root_of main main
        root_of thread in_thread
        root_of clone in_clone
    done
}

@test "so are those of Boost.Context" {
    need_sampling
    [[ $(gcc -print-file-name=libboost_context.so) == /* ]] || skip "needs Boost.Context"
    LIBRARIES=(-lboost_context)
    build_roots gcc -DWITH_BOOST
    root_of boost in_coroutine
}

@test "so are those of a 32-bit program without frame pointers" {
    need_sampling
    need_32bit
    build_roots gcc -m32 -fomit-frame-pointer
    root_of main main
    root_of thread in_thread
    root_of makecontext in_coroutine
}
