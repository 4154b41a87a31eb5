#!/usr/bin/env bats
# Finding binaries and their debug files at report time.
load ../common
load ../live/names

# Forges samples in a stripped ./split, whose debug file is put away as away/split.debug.
forge_stripped() {
    workload split "$@"
    place_split split
    mkdir away
    objcopy --only-keep-debug split away/split.debug
    objcopy --strip-all --add-gnu-debuglink=away/split.debug split
    forge_split split
    is_unnamed
}

is_unnamed() { equal "$(share_like '^split\+0x')" 100; }

# into_tree FILE FOLDER: installs it under its build ID.
into_tree() {
    local id
    id=$(build_id "$1")
    install -D "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

@test "a debug file installed after the run is found beside the binary, in .debug and in trees" {
    forge_stripped
    cp away/split.debug .
    assert_quarters
    mkdir .debug
    mv split.debug .debug
    assert_quarters
    rm -r .debug

    into_tree away/split.debug tree
    assert_quarters --image-path=tree
    assert_quarters --image-path="nowhere, tree/"
    into_tree away/split.debug root/usr/lib/debug
    assert_quarters --root=root
    install -D away/split.debug "other/usr/lib/debug$PWD/split.debug"
    assert_quarters --root=other
    install -D away/split.debug deep/down/below/split.debug
    assert_quarters --image-path=deep
    contains "$(warnings --image-path=nowhere)" "nowhere is not a folder"
}

@test "a debug file gives names though the binary is gone" {
    forge_stripped
    rm split
    assert_quarters --image-path=away
}

@test "a debug file that is there during the run has its names stored" {
    forge_stripped
    cp away/split.debug .
    forge_split split
    rm -r split split.debug away
    assert_quarters
}

refuses_stranger() {
    forge_stripped "$@"
    compile split -O1 -Dhot=stranger "$@"
    cp "$PROGRAM" split.debug
    is_unnamed
    contains "$(warnings)" "split.debug was not used for split: it is from another build"
    oprep -V --symbols 2>said
    contains "$(<said)" "tried $PWD/split.debug: refused: it is from another build"
    contains "$(<said)" "tried $PWD/.debug/split.debug: No such file"
    contains "$(<said)" "tried /usr/lib/debug$PWD/split.debug: No such file"
    assert_quarters --image-path=away
}

@test "a debug file from another build is refused, and -V lists the paths tried" {
    refuses_stranger
    id=$(build_id split)
    contains "$(<said)" "tried /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
}

@test "with no build ID, the debuglink's checksum decides" { refuses_stranger -Wl,--build-id=none; }

@test "an unstripped copy in --image-path or under --root names a stripped binary" {
    workload split
    place_split split
    install -D split "root$PWD/split"
    strip split
    forge_split split
    assert_quarters --image-path="root$PWD"
    assert_quarters --root=root
    rm split
    assert_quarters --image-path=root
}

lines_are_found() {
    equal "$(json '[.rows[] | select(.file // "" | test("burn.h$")) | .percent[0]] | add' --lines "$@")" 100
}

@test "compressed sections are read" {
    forge_stripped
    for method in zlib zlib-gnu zstd; do
        [[ $method != zstd ]] || built_with HAVE_ZSTD || continue
        objcopy "--compress-debug-sections=$method" away/split.debug split.debug || continue
        echo "$method"
        assert_quarters
        lines_are_found
    done
}

@test "a dwz file gives the names of inlined functions" {
    need dwz
    forge_stripped
    (cd away && workload split -Dhot=twin && mv split twin)
    (cd away && dwz -m common.dwz -M /usr/lib/debug/.dwz/oprec-test.dwz split.debug twin)
    into_tree away/split.debug root/usr/lib/debug
    [[ $(share burn --inline --root=root) == 0 ]]
    install -D away/common.dwz root/usr/lib/debug/.dwz/oprec-test.dwz
    equal "$(share burn --inline --root=root)" 100
    lines_are_found --root=root
}

need_feature() { built_with "$1" || skip "built without $2"; }

@test "MiniDebugInfo names what .dynsym lacks" {
    need xz
    need_feature HAVE_LZMA liblzma
    workload split -Wl,--export-dynamic-symbol=cold
    place_split split
    objcopy --only-keep-debug split mini
    objcopy --strip-all --keep-symbol=hot mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz split
    forge_split split
    assert_quarters
}

use_server() {
    need_feature HAVE_ELFUTILS_DEBUGINFOD_H libdebuginfod
    need script
    workload loopback
    export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set, and shows progress" {
    need debuginfod curl
    use_server
    forge_stripped
    cp split away
    gcc -O2 -D_GNU_SOURCE -DLIBRARY -shared -fPIC -o loopback.so "$WORKLOADS/loopback.c"
    port=$(./loopback)
    start env "LD_PRELOAD=$PWD/loopback.so" debuginfod -c 1 -p "$port" -d :memory: -F away 2>server.log
    eventually curl -sfo /dev/null "http://127.0.0.1:$port/buildid/$(build_id split)/debuginfo"
    is_unnamed
    [[ ! -e cache ]]

    export DEBUGINFOD_URLS=http://127.0.0.1:$port
    TERM=xterm script -qec 'oprep --symbols' /dev/null | grep -E '(servers about|downloading for) split'
    assert_quarters
    rm split
    lines_are_found
}

@test "a debug server that never answers costs one time limit, with a warning" {
    use_server
    forge_stripped
    start ./loopback wait >port
    eventually test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(<port) DEBUGINFOD_TIMEOUT=1 run -0 timeout 60 oprep --symbols
    contains "$output" "The debug servers failed on split (out of time), and were asked no more"
    contains "$output" "split+0x"
}

SPOILERS=(cut_short make_empty make_fifo make_device spoil_headers spoil_names)

@test "a spoilt debug file costs only its names, with a warning" {
    forge_stripped
    for spoil in "${SPOILERS[@]}"; do
        echo "$spoil"
        cp --remove-destination away/split.debug split.debug
        "$spoil" split.debug
        forge_split split
        is_unnamed
        [[ $(warnings) =~ split.debug\ was\ not\ used|debug\ file\ is\ damaged ]]
        timeout 60 oprep --lines --inline >/dev/null
    done
}

@test "a spoilt binary at report time costs only its names, with a warning" {
    workload split
    sweep split .text
    mv split sound
    for spoil in "${SPOILERS[@]}"; do
        echo "$spoil"
        cp --remove-destination sound split
        "$spoil" split
        run -0 timeout 60 oprep --symbols sweep.data
        [[ $output =~ split\ was\ not\ used|split\ may\ be\ missing ]]
        contains "$output" "split+"
        lacks_name "$output" hot
        timeout 60 oprep --lines sweep.data >/dev/null
        timeout 60 oprep --source --assembly sweep.data >/dev/null
    done
}

@test "random damage to a binary never crashes the report" {
    workload split
    sweep split .text 16
    mv split sound
    size=$(stat -c %s sound)
    RANDOM=5
    for _ in {1..40}; do
        cp sound split
        overwrite split $((RANDOM % 1024)) 1
        overwrite split $((size - 1 - RANDOM % 4096)) 2
        overwrite split $((RANDOM % size)) 8
        [[ $(json '[.rows[].percent[0]] | add | round' --symbols sweep.data) == 100 ]]
    done
}

@test "a folder that cannot be entered is not said to hold a debug file" {
    forge_stripped
    mkdir -m 0 home
    local as=()
    if ((EUID == 0)); then
        need setpriv
        as=(setpriv "--bounding-set=-dac_override,-dac_read_search")
    fi
    run -0 "${as[@]}" env HOME="$PWD/home" oprep --symbols
    contains "$output" "have no names"
    lacks "$output" "was not used"
    install -m 0 away/split.debug .
    run -0 "${as[@]}" oprep --symbols
    contains "$output" "split.debug was not used"
}
