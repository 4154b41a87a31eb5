#!/usr/bin/env bats
# oprep takes its symbols from libbfd, and they agree with those that oprec's own reader stores.
load ../common
load ../live/names

need_shared_libbfd() {
    run -0 readelf -d "$BUILD/oprep"
    [[ $output == *libbfd* ]] || skip "needs a libbfd that is linked dynamically"
}

# spied OPREP-ARGUMENT...: runs oprep with bfd_spy.c between it and libbfd.
spied() {
    compile bfd_spy -shared -fPIC
    LD_PRELOAD=$PROGRAM ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 oprep "$@"
}

# names_alike FILE: the two readers agree all over the file. So do libbfd and the names that are stored
# for those addresses.
names_alike() {
    local size
    need_shared_libbfd
    read -r _ size < <(section "$1" .text)
    sweep "$1" .text $((size / 10000 + 1))
    oprep --symbols --details --demangle=none --format=csv sweep.data >libbfd.csv
    BFD_SPY=refuse spied --symbols --details --demangle=none --format=csv sweep.data >own.csv
    same libbfd.csv own.csv
    run -0 spied --symbols --demangle=none --format=csv sweep.data
    between 200 "$(grep -cE '(static|dynamic):' <<<"$output")" 100000

    # The padding between functions has no name to store.
    json '"flat", "program " + .rows[0].image, (.rows[] | select(.symbol | endswith("[unknown]") | not) | "samples 1 " + .address)' \
        --details sweep.data | forge
    oprep --symbols --details --format=csv >libbfd.csv
    rm "$1"
    BFD_SPY=refuse spied --symbols --details --format=csv >stored.csv
    same libbfd.csv stored.csv
    contains "$(<stored.csv)" "$1"
}

@test "static, dynamic and synthetic symbols come from libbfd, and stored names once the file is gone" {
    need_shared_libbfd
    workload split -rdynamic
    nm split | forge_functions split
    run -0 spied --symbols
    contains "$output" static:hot
    sweep split .plt
    strip split
    if [[ $(uname -m) == x86_64 ]]; then
        run -0 spied --symbols sweep.data
        contains "$output" synthetic:dynamic:
    fi
    sweep split .text
    run -0 spied --symbols sweep.data
    contains "$output" dynamic:main
    rm split
    run -0 spied --symbols --format=folded
    contains "$output" hot
    lacks "$output" :hot
}

@test "a debug file is read by libbfd, with or without its binary" {
    need_shared_libbfd
    workload split
    nm split | forge_functions split
    objcopy --only-keep-debug split split.debug
    strip split
    run -0 spied --symbols
    contains "$output" static:hot
    rm split
    run -0 spied --symbols
    contains "$output" static:hot
}

@test "stored names outlive the stripping of their binary, with no warning" {
    workload split
    nm split | forge_functions split
    oprep --symbols --format=json >before.json
    strip split
    oprep --symbols --format=json >after.json
    same before.json after.json
}

@test "libbfd and oprec name every address alike: libc" {
    cp "$(gcc -print-file-name=libc.so.6)" .
    names_alike libc.so.6
}

@test "libbfd and oprec name every address alike: cc1plus" {
    need g++
    cp "$(g++ -print-prog-name=cc1plus)" .
    names_alike cc1plus
}

@test "libbfd and oprec name every address alike: Rust" {
    rustc --version || skip "needs rustc"
    rustc -O -o program "$WORKLOADS/mangled.rs"
    names_alike program
}

@test "libbfd and oprec name every address alike: Go" {
    need go
    go build -ldflags=-B=0x0123456789abcdef0123456789abcdef01234567 -o program "$WORKLOADS/sorting.go"
    names_alike program
}
