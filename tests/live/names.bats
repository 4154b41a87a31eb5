#!/usr/bin/env bats
# The names of functions in programs and libraries.
load ../common
load names

every_layout() {
    need "ld.$1"
    workload split "-fuse-ld=$1" -fPIE -pie
    mv split pie
    workload split "-fuse-ld=$1" -fno-PIE -no-pie
    mv split fixed
    workload split "-fuse-ld=$1" -static
    mv split static
    workload split "-fuse-ld=$1" -fPIC -shared
    mv split libsplit.so
    gcc "-fuse-ld=$1" -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    for program in pie fixed static shared; do
        echo "$program"
        record "./$program" 0.2
        assert_split
    done
    [[ $(json '.rows[0].image' --symbols) == "$PWD/libsplit.so" ]]
}

@test "75:25 when linked by ld: PIE, non-PIE, static and shared" { every_layout bfd; }
@test "75:25 when linked by gold: PIE, non-PIE, static and shared" { every_layout gold; }
@test "75:25 when linked by lld: PIE, non-PIE, static and shared" { every_layout lld; }
@test "75:25 when linked by mold: PIE, non-PIE, static and shared" { every_layout mold; }

@test "a stripped library's static function is one row, and its neighbour gets nothing" {
    workload hidden_library -fPIC -shared -fno-toplevel-reorder
    start=$(address hidden_library hidden)
    strip -o libhidden.so hidden_library
    gcc -o program -L. -lhidden "-Wl,-rpath,$PWD"
    record ./program
    between 95 "$(share "libhidden.so+0x$start")" 100
    [[ $(share tiny) == 0 ]]
    contains "$(warnings)" "libhidden.so that have no names. Install its debug symbols"
    rm libhidden.so
    between 95 "$(share "libhidden.so+0x$start")" 100
}

@test "stripped code with no unwind table is an honest unknown" {
    workload split -s -fno-asynchronous-unwind-tables -fno-unwind-tables
    record ./split 0.1
    between 95 "$(share 'split+[unknown]')" 100
}

@test "a binary with no section headers is grouped by its unwind table" {
    workload split
    start=$(address split hot)
    dd if=/dev/zero of=split bs=1 seek=40 count=8 conv=notrunc status=none
    dd if=/dev/zero of=split bs=1 seek=60 count=4 conv=notrunc status=none
    record ./split 0.2
    timed 72 "$(share "split+0x$start")" 78
}

# link_stub_calls COMPILER [FLAG...]
link_stub_calls() {
    "$1" -O2 -DLIBRARY -fPIC -shared -o libnothing.so "$WORKLOADS/stub_calls.c"
    "$1" -O2 -Wl,--build-id -o stub_calls "$WORKLOADS/stub_calls.c" -L. -lnothing "-Wl,-rpath,$PWD" "${@:2}"
}

stub_has_caller() {
    link_stub_calls gcc "$@"
    record -g -F 3989 ./stub_calls
    has_line "$(symbols)" nothing@plt
    stacks=$(oprep --format=folded | grep 'nothing@plt [0-9]*$')
    [[ $(grep -cv ';main;caller;nothing@plt ' <<<"$stacks") == 0 ]] || { echo "$stacks"; false; }
}

need_x86() { [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"; }

@test "PLT stubs have names and callers: ld" { stub_has_caller; }
@test "PLT stubs have names and callers: -z now" { stub_has_caller -Wl,-z,now; }
@test "PLT stubs have names and callers: -z ibtplt" { need_x86 && stub_has_caller -fcf-protection -Wl,-z,ibtplt; }
@test "PLT stubs have names and callers: gold" { need ld.gold && stub_has_caller -fuse-ld=gold; }
@test "PLT stubs have names and callers: lld" { need ld.lld && stub_has_caller -fuse-ld=lld; }
@test "PLT stubs have names and callers: mold" { need ld.mold && stub_has_caller -fuse-ld=mold; }

@test "every byte of an x86 stub goes to the callee that objdump names" {
    need_x86
    link_stub_calls gcc -fcf-protection -Wl,-z,ibtplt
    sweep stub_calls .plt.sec 1
    diff <(json '.rows[] | "\(.symbol) \(.samples[0])"' --symbols sweep.data | sort) \
        <(objdump -dj .plt.sec stub_calls | sed -n 's/^[0-9a-f]* <\(.*\)>:$/\1 16/p' | sort)
}

@test "a static program's stubs are named after their indirect functions" {
    need_x86
    workload split -static
    sweep split .plt
    has_line "$(symbols sweep.data)" strlen@plt
}

@test "arm64: stubs are named, and mapping symbols are not functions" {
    need aarch64-linux-gnu-gcc
    link_stub_calls aarch64-linux-gnu-gcc
    sweep stub_calls .plt
    [[ $(json '.rows[] | select(.symbol == "nothing@plt") | .samples[0]' --symbols sweep.data) == 4 ]]

    printf '%s\n' .text '.globl _start' '_start: nop; nop' '.word 1, 2' 'nop; ret' 'second: nop; ret' >pool.s
    aarch64-linux-gnu-gcc -nostdlib -static -Wl,--build-id -o pool pool.s
    contains "$(readelf -s pool)" "\$d"
    sweep pool .text
    [[ $(json '[.rows[] | .symbol, .samples[0]] | join(" ")' --symbols sweep.data) == "_start 6 second 2" ]]
}

@test "32-bit Arm: a Thumb function starts at its even address" {
    need clang ld.lld
    printf '%s\n' .thumb '.globl _start' .thumb_func '_start: nop; nop' '.word 1' '.size _start, 8' \
        .thumb_func 'second: nop; bx lr' '.size second, 4' >thumb.s
    clang --target=armv7-linux-gnueabihf -fuse-ld=lld -nostdlib -static -Wl,--build-id -o thumb thumb.s
    sweep thumb .text 2
    [[ $(json '[.rows[] | .symbol, .samples[0]] | join(" ")' --symbols sweep.data) == "_start 4 second 2" ]]
}

# On ppc64 every instruction of `caller`, from its first entry point on, must have its name.
caller_is_whole() {
    size=$(readelf -sW "$1" | awk '$NF == "caller" { print $3; exit }')
    sweep "$1" .text
    [[ $(json '.rows[] | select(.symbol == "caller") | .samples[0]' --symbols sweep.data) == $((size / 4)) ]]
}

@test "ppc64 ELFv2: both entry points belong to the function, and stubs are named" {
    need powerpc64le-linux-gnu-gcc
    link_stub_calls powerpc64le-linux-gnu-gcc
    contains "$(readelf -sW stub_calls | grep -w caller)" localentry
    caller_is_whole stub_calls
    has_line "$(symbols sweep.data)" nothing@plt
    powerpc64le-linux-gnu-strip stub_calls
    has_line "$(symbols sweep.data)" nothing@plt
}

@test "ppc64 ELFv1: a descriptor leads to the function's code" {
    need powerpc64le-linux-gnu-gcc
    echo 'int total; void caller(int n) { while (n--) total += n * total; }' >old.c
    powerpc64le-linux-gnu-gcc -O1 -mbig-endian -mabi=elfv1 -nostdlib -shared -fPIC -Wl,--build-id -o old.so old.c
    contains "$(readelf -S old.so)" .opd
    caller_is_whole old.so
}

@test "of aliases the same one is chosen, in any order and when stripped" {
    aliases=('void __work(void) __attribute__((alias("body")));'
        'void work(void) __attribute__((alias("body")));'
        'void worm(void) __attribute__((alias("body")));'
        'void w(void) __attribute__((weak, alias("body")));')
    for order in cat tac; do
        { echo 'static void body(void) {}'; printf '%s\n' "${aliases[@]}" | "$order"; } >alias.c
        for strip in -g -s; do
            gcc "$strip" -shared -nostdlib -Wl,--build-id -o alias.so alias.c
            sweep alias.so .text
            [[ $(symbols sweep.data) == work ]]
        done
    done
}

rebuild() { workload split -O1 -Dhot=other_hot -Dcold=other_cold "$@"; }

outlives_binary() {
    workload split "$@"
    record ./split 0.2
    rebuild "$@"
    assert_split
    rm split
    assert_split
    mkdir elsewhere
    mv oprec.data elsewhere/copy
    cd elsewhere || return
    assert_split copy
    never_prints split warnings copy
}

@test "names outlive a binary that is rebuilt, then deleted" { outlives_binary; }
@test "names outlive a binary with no build ID" { outlives_binary -Wl,--build-id=none; }

@test "another build with no build ID does not name a stripped one" {
    workload split -s -Wl,--build-id=none
    record ./split 0.1
    rebuild -Wl,--build-id=none
    between 95 "$(share_like '^split\+0x')" 100
    contains "$(warnings)" "another build"
}

two_builds_in_one_run() {
    workload split "$@"
    mv split first
    rebuild "$@"
    mv split second
    record sh -c 'cp first program; ./program 0.2; sleep 0.3; rm program; cp second program; ./program 0.2; sleep 0.3'
    rm program first second
    timed 30 "$(share hot)" 45
    timed 30 "$(share other_hot)" 45
}

@test "two builds at one path in one run keep their own names" { two_builds_in_one_run; }
@test "two builds with no build ID keep their own names" { two_builds_in_one_run -Wl,--build-id=none; }

@test "a binary that deletes itself at once is named" {
    workload split
    record bash -c 'exec 4<split; rm split; exec /proc/self/fd/4 0.4'
    assert_split
}

@test "a binary and a library replaced before the attach have the names of what runs" {
    workload split
    start ./split 60
    eventually runs $! split
    rebuild
    record --pid=$! --duration=1
    timed 60 "$(share hot)" 90

    need_root
    workload split -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    kill $!
    start ./shared 60
    eventually runs $! shared
    rebuild -fPIC -shared
    mv split libsplit.so
    record --pid=$! --duration=1
    timed 60 "$(share hot)" 90
}

@test "without root, a replaced library is unknown and never misnamed" {
    need_sampling
    workload split -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    rebuild -fPIC -shared
    unprivileged cp libsplit.so split shared -t "$(unprivileged mktemp -dp .)"
    cd tmp.*
    # shellcheck disable=SC2016
    unprivileged bash -c 'LD_PRELOAD=$PWD/libsplit.so ./shared 20 &
        until grep -q libc.so /proc/$!/maps && grep -q libsplit /proc/$!/maps; do sleep 0.02; done
        mv split libsplit.so; oprec -q -e cpu-clock:u --pid=$! --duration=0.5; kill $!'
    never_prints other_hot symbols
    contains "$(warnings)" "libsplit.so could not all be stored: it was deleted or replaced"
}

in_namespaces() {
    need_namespaces
    mkdir inside outside
    workload split "$@"
    mv split inside
    rebuild "$@"
    mv split outside
    record unshare --mount --pid --fork sh -c 'mount --bind inside outside && outside/split 0.4'
    rm -r inside
    assert_split
}

@test "a binary in another mount and PID namespace has its own names" { in_namespaces; }
@test "a binary with no build ID in another namespace has its own names" { in_namespaces -Wl,--build-id=none; }

@test "names are stored when descriptors are too few to hold every binary" {
    workload split
    for i in {1..40}; do cp split "copy$i"; done
    # shellcheck disable=SC2016
    (ulimit -n $((40 + 4 * $(nproc --all))) && record sh -c 'for copy in copy*; do ./$copy 0.02; done')
    rm split copy*
    [[ $(json '[.rows[] | select(.symbol == "hot") | .samples[0]] | add > 1500' --symbols) == true ]]
    between 0 "$(share_like '^copy')" 1
}

@test "C++ names are whole and distinct, mangled on request, and shortened to fit" {
    need g++
    g++ -O2 -o mangled "$WORKLOADS/mangled.cpp"
    record ./mangled
    for mode in normal smart; do
        names=$(symbols "--demangle=$mode")
        for name in 'void paint<(Colour)0>()' 'void paint<(Colour)1>()' \
            'void through<&(left(int))>()' 'void through<&(right(int))>()' \
            'Functor::operator()(int) const' 'Functor::operator()(double) const' \
            '(anonymous namespace)::unseen()'; do
            has_line "$names" "$name"
        done
    done
    has_line "$names" 'void tabulate<map<string, vector<string>>>(map<string, vector<string>> const&)'
    between 500 "$(symbols | grep tabulate | wc -c)" 5000
    has_line "$(symbols --demangle=none)" _ZNK7FunctorclEi
    run -2 oprep --demangle=clever
    contains "$output" smart
}

@test "Rust names are demangled, in both schemes" {
    rustc --version || skip "needs rustc"
    rustc -O -o usual "$WORKLOADS/mangled.rs"
    rustc -O -o v0 -C symbol-mangling-version=v0 "$WORKLOADS/mangled.rs"
    for program in usual v0; do
        record "./$program"
        has_line "$(symbols)" '<mangled::Engine as mangled::Work>::work'
        between 10 "$(share_like '^mangled::inner::generic(::<u8>)?$')" 90
    done
    has_line "$(symbols)" 'mangled::inner::generic::<u8>'
}
