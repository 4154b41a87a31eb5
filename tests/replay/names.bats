#!/usr/bin/env bats
# The names of functions in programs and libraries, for samples at known addresses.
load ../common
load ../live/names

@test "a stripped library's static function is one row, and its neighbour gets nothing" {
    workload hidden_library -fPIC -shared -fno-toplevel-reorder
    start=$(address hidden_library hidden)
    strip -o libhidden.so hidden_library
    gcc -o program -L. -lhidden "-Wl,-rpath,$PWD"
    printf '%s\n' flat 'program program' 'library libhidden.so' "samples 60 0x$start" \
        "samples 40 $(printf %#x $((0x$start + 40)))" | forge
    equal "$(symbols)" "libhidden.so+0x$start"
    contains "$(warnings)" "libhidden.so that have no names. Install its debug symbols"
    rm libhidden.so
    equal "$(symbols)" "libhidden.so+0x$start"
}

@test "stripped code with no unwind table is an honest unknown" {
    workload split -fno-asynchronous-unwind-tables -fno-unwind-tables
    place_split split
    strip split
    forge_split split
    equal "$(symbols)" 'split+[unknown]'
}

@test "a binary with no section headers is grouped by its unwind table" {
    workload split
    place_split split
    start=$(address split hot)
    dd if=/dev/zero of=split bs=1 seek=40 count=8 conv=notrunc status=none
    dd if=/dev/zero of=split bs=1 seek=60 count=4 conv=notrunc status=none
    forge_split split
    equal "$(share "split+0x$start")" 75
}

@test "every byte of an x86 stub goes to the callee that objdump names" {
    need_x86
    link_stub_calls gcc -fcf-protection -Wl,-z,ibtplt
    sweep stub_calls .plt.sec 1
    same <(json '.rows[] | "\(.symbol) \(.samples[0])"' --symbols sweep.data | sort) \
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

outlives_binary() {
    workload split "$@"
    place_split split
    forge_split split
    rebuild split "$@"
    assert_quarters
    rm split
    assert_quarters
    mkdir elsewhere
    mv oprec.data elsewhere/copy
    cd elsewhere || return
    assert_quarters copy
    never_prints split warnings copy
}

@test "names outlive a binary that is rebuilt, then deleted" { outlives_binary; }
@test "names outlive a binary with no build ID" { outlives_binary -Wl,--build-id=none; }

@test "another build with no build ID does not name a stripped one" {
    workload split -Wl,--build-id=none
    place_split split
    strip split
    forge_split split
    rebuild split -Wl,--build-id=none
    equal "$(share_like '^split\+0x')" 100
    contains "$(warnings)" "another build"
}

@test "C++ names are whole and distinct, mangled on request, and shortened to fit" {
    need g++
    g++ -O1 -o mangled "$WORKLOADS/mangled.cpp"
    nm mangled | forge_functions mangled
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
        nm "$program" | grep mangled | forge_functions "$program"
        has_line "$(symbols)" '<mangled::Engine as mangled::Work>::work'
        equal "$(symbols | grep -cE '^mangled::inner::generic(::<u8>)?$')" 1
    done
    has_line "$(symbols)" 'mangled::inner::generic::<u8>'
}
