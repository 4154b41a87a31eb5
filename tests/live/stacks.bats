#!/usr/bin/env bats
# Whole call stacks from programs as they are built, and marked ones where that cannot be.
# shellcheck disable=SC2154
load ../common
load folded

setup() {
    common_setup
    need_sampling
    [[ $(uname -m) =~ ^(x86_64|aarch64|ppc64le)$ ]] || skip "no unwinder for $(uname -m)"
}

need_x86() { [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"; }

# record CASE [OPREC-OPTION...]: leaves the stacks in ./folded.
record() {
    oprec -g -e cpu-clock:u -F 1999 "${@:2}" ./stacks "$1" 0.15 2>notes
    oprep --format=folded >folded
}

# From the program's entry to main, through whatever the C library calls its own frames.
TO_MAIN='^stacks;_start;([^;]+;)?[^;]+;main'
[[ $(uname -m) != ppc64le ]] || TO_MAIN='^stacks;([^[;][^;]*;)+main'

@test "optimised code without frame pointers reaches main" {
    workload stacks -fomit-frame-pointer
    record chain
    expect 95 "$TO_MAIN;outer;inner;leaf"
    contains "$(cat notes)" "stacks are whole"
}

@test "so does a static program, which has no .eh_frame_hdr" {
    workload stacks -static -Wl,--no-eh-frame-hdr
    never_prints GNU_EH_FRAME readelf -lW stacks
    record chain
    expect 95 "$TO_MAIN;outer;inner;leaf"
}

@test "so do programs from clang and each linker" {
    need clang ld.gold ld.lld mold
    for linker in gold lld mold; do
        clang -O2 -D_GNU_SOURCE -fuse-ld=$linker -o stacks "$WORKLOADS/stacks.c"
        record chain
        expect 95 "$TO_MAIN;outer;inner;leaf"
    done
}

@test "rules come from .debug_frame, compressed or in a debug file" {
    workload stacks -fno-asynchronous-unwind-tables -fno-unwind-tables -gz
    contains "$(readelf -SW stacks)" .debug_frame
    record chain
    expect 95 "$TO_MAIN;outer;inner;leaf"

    objcopy --only-keep-debug stacks stacks.debug
    objcopy --strip-debug --add-gnu-debuglink=stacks.debug stacks
    record chain
    expect 95 "$TO_MAIN;outer;inner;leaf"
}

@test "a program without section headers is unwound" {
    workload stacks
    printf '\0\0\0\0\0\0\0\0' | dd of=stacks bs=1 seek=40 conv=notrunc status=none
    printf '\0\0\0\0' | dd of=stacks bs=1 seek=60 conv=notrunc status=none
    record chain
    local own=';stacks\+0x[0-9a-f]+'
    expect 95 "^stacks$own;.*libc.*$own$own$own$own"
}

@test "a 16 KB frame and a realigned one are crossed" {
    workload stacks
    record 16k
    expect 95 "$TO_MAIN;frame_16k;leaf"
    record realigned
    expect 95 "$TO_MAIN;realigned;leaf"
}

@test "recursion 300 and 1,030 deep is whole" {
    workload stacks
    for depth in 300 1030; do
        record $depth --stack-size=60K
        sed -Ei "s/(;recurse){$depth}/;RECURSION/" folded
        expect 95 "$TO_MAIN;RECURSION;leaf"
    done
    record 300
    expect 95 "$TO_MAIN;recurse;"
}

@test "a frame larger than the copy is marked, and the remedy works" {
    workload stacks
    record 48k
    expect 95 '^stacks;\[truncated\];frame_48k;leaf'
    contains "$(cat notes)" --stack-size
    contains "$(oprep -V --callgraph 2>&1)" --stack-size
    record 48k --stack-size=60K
    expect 95 "$TO_MAIN;frame_48k;leaf"
    record 200k --stack-size=60K
    expect 95 '^stacks;\[truncated\];frame_200k;leaf'
}

@test "assembly without rules has its true callers" {
    need_x86
    for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
        workload stacks $flag
        record assembly
        expect 40 'bare_leaf$'
        whenever bare_ "$TO_MAIN;assembly;bare_(leaf|caller)"
    done
}

@test "frame pointers carry a stack through a program without rules" {
    workload stacks -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer
    record chain
    expect 95 "$TO_MAIN;outer;inner;leaf"
}

@test "a function without a frame keeps its caller there" {
    need_x86
    workload stacks -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer \
        -momit-leaf-frame-pointer
    record frameless
    expect 90 "$TO_MAIN;calls_frameless;frameless$"
}

@test "frame pointers carry a stack through generated code" {
    workload stacks
    record jit
    expect 95 "$TO_MAIN;run_generated;[^;]+;leaf"
}

@test "the vDSO is named and has its callers" {
    workload stacks
    record clock
    expect 90 "$TO_MAIN;clock_loop"
    expect 30 "$TO_MAIN;clock_loop;_*clock_gettime[^;]*;[^;]*clock_gettime"
    between 30 "$(json '[.rows[] | select(.image | test("vdso")) | .percent[0]] | add')" 100
}

@test "PLT stubs have their callers, with rules or without" {
    need ld.lld
    for flags in -fuse-ld=bfd -fuse-ld=lld; do
        workload stacks $flags
        record plt
        expect 95 "$TO_MAIN;library_calls"
        whenever '@plt$' "$TO_MAIN;library_calls;[a-z_]+@plt$"
    done
}

@test "the loader's lazy binding has its callers" {
    workload stacks -Wl,-z,lazy
    LD_BIND_NOT=1 record plt
    expect 80 "$TO_MAIN;library_calls;(_dl_runtime_resolve|ld)"
    never '\[truncated\]'
}

@test "a signal handler's stack goes on in the code that it interrupted" {
    workload stacks
    record signal
    expect 85 "$TO_MAIN;interrupted;[^;]+;handler;leaf"
    record altstack
    expect 85 '^stacks;\[truncated\];interrupted;[^;]+;handler;leaf'
}

@test "a thread's stack is whole at its root" {
    workload stacks
    record thread
    expect 95 '^stacks;[^[;][^;]*;[^;]+;thread_main;outer;inner;leaf'
}

@test "kernel frames sit on top of the user's" {
    need_sampling kernel
    workload stacks
    oprec -g -e cpu-clock -F 1999 ./stacks syscall 0.2
    oprep --format=folded >folded
    whenever sys_clock_gettime "$TO_MAIN;system_calls;.*clock_gettime.*;[^;]*sys_clock_gettime"
}

@test "a thread that starts another is unwound from inside clone" {
    need_sampling kernel
    need_x86
    need_tracepoint sched:sched_process_fork
    workload stacks
    with_tracefs oprec -g -e sched:sched_process_fork --no-fallback ./stacks spawn 0
    [[ $(json '.events[0].samples') == 100 ]]
    oprep --format=folded >folded
    expect 100 "$TO_MAIN;spawn;pthread_create.*clone"
}

@test "a 32-bit program without a C library is whole" {
    need_x86
    workload stacks32 -m32 -nostdlib -static -fno-pie -fno-omit-frame-pointer
    ./stacks32 probe || skip "the kernel runs no 32-bit programs"
    oprec -g -e cpu-clock:u -F 4999 ./stacks32 2>notes
    oprep --format=folded >folded
    expect 95 '^stacks32;_start;run;outer;leaf$'
    contains "$(cat notes)" "stacks are whole"
}

@test "stack bytes do not reach the file" {
    workload stacks
    record 16k
    between 1 "$(($(stat -c %s oprec.data) / $(json '.events[0].samples')))" 40
}

@test "--unwind=fp follows frame pointers, and marks stacks that have none" {
    need_x86
    workload stacks -fno-omit-frame-pointer
    record chain --unwind=fp
    expect 95 ';main;outer;inner;leaf'
    workload stacks -fomit-frame-pointer
    record 16k --unwind=fp
    expect 95 '^stacks;\[truncated\];frame_16k;leaf'
}

@test "--unwind=fp keeps the caller of a function that sets up no frame" {
    need_x86
    workload stacks -fno-omit-frame-pointer -momit-leaf-frame-pointer
    record frameless --unwind=fp
    whenever ';frameless$' '^stacks;([^[;][^;]*;)+main;calls_frameless;frameless$'
    record clock --unwind=fp
    whenever clock_gettime '^stacks;([^[;][^;]*;)+main;clock_loop;'
}

@test "--unwind=fp keeps the function that a signal interrupted, or marks the stack" {
    need_x86
    workload stacks -O0
    for scene in signal altstack; do
        record $scene --unwind=fp
        whenever ';handler;leaf$' ';main;interrupted;[^;]+;handler;leaf$'
    done
    record large-handler --unwind=fp
    whenever ';large_handler;.*leaf$' '^stacks;\[truncated\];[^;]+;large_handler;'
    workload stacks -fno-omit-frame-pointer -momit-leaf-frame-pointer
    record altstack --unwind=fp
    whenever ';handler;leaf$' '^stacks;\[truncated\];interrupted;[^;]+;handler;leaf$'
}

@test "a garbage stack is marked" {
    workload stacks
    record smash
    expect 95 '^stacks;\[truncated\];smash;leaf'
}

@test "corrupt tables give marked stacks, and the leaf is still right" {
    workload stacks
    mv stacks sound
    read -r offset size < <(objdump -h sound | awk '$2 == ".eh_frame" { print $6, $3 }')
    for byte in 377 012 017 005; do
        cp sound stacks
        # The first entries stay, so that the rest are taken for programs of a sound CIE.
        head -c $((0x$size - 96)) /dev/zero | tr '\0' "\\$byte" |
            dd of=stacks bs=1 seek=$((0x$offset + 96)) conv=notrunc status=none
        record chain
        expect 95 '^stacks;\[truncated\];leaf'
    done
}

# mostly_whole COMMAND...
mostly_whole() {
    oprec -g -e cpu-clock:u -F 9973 "$@" >/dev/null
    oprep --format=folded >folded
    matching 0 1 '\[truncated\]'
}

@test "99% of python's stacks are whole" {
    need /usr/bin/python3
    mostly_whole --runtimes=none /usr/bin/python3 "$WORKLOADS/documents.py" 4
    expect 90 ';Py_BytesMain;'
}

@test "99% of sqlite's stacks are whole" {
    need sqlite3
    mostly_whole sqlite3 :memory: "$(sed '/^--/d; s/600000/180000/' "$WORKLOADS/tables.sql")"
    # Some builds link the library in, and strip its names.
    if [[ $(ldd "$(command -v sqlite3)") == *libsqlite3* ]]; then expect 90 ';sqlite3_step;'; fi
    expect 90 ';__libc_start_main;'
}

# About 0.7% of each are cut. It takes some 15,000 samples to tell that safely from 1%.
@test "99% of the stacks of cc1plus, and of the C++ that it optimises, are whole" {
    need g++
    g++ -O2 -E -o stacks.ii "$WORKLOADS/stacks.cpp"
    mostly_whole "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -fPIE -fpreprocessed stacks.ii -o stacks.s
    expect 90 ';main;'
    g++ -pthread -o stacks stacks.s
    mostly_whole --repeat=3 ./stacks
    expect 5 ';__cxa_throw;'
}

@test "99% of an optimised Rust program's stacks are whole" {
    need rustc
    rustc -O -o stacks "$WORKLOADS/stacks.rs"
    mostly_whole ./stacks
    expect 90 ';stacks::work'
}
