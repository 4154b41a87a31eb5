#!/usr/bin/env bats
# Source lines and inline chains.
load ../common
load ../live/names
load hot_lines

# assert_agreement IMAGE FILE-WITH-DWARF
assert_agreement() {
    local compare=(awk -v "image=$1" -f "$TOP/tests/replay/agreement.awk" dump) count percent
    oprep --archive=archive.data
    oprep --dump archive.data >dump
    nm "$2" >names
    "${compare[@]}" | llvm-addr2line -a -f -i -e "$2" >answers
    read -r count percent < <("${compare[@]}" names answers)
    between 500 "$count" 1000000
    between 99.9 "$percent" 100
}

assert_cxx_agreement() {
    need "$1" llvm-addr2line
    # Each build takes seconds, so ccache serves it where there is one.
    cp "$WORKLOADS"/{containers.cpp,burn.h} .
    $(command -v ccache || true) "$@" -O2 "-fdebug-prefix-map=$PWD=/build" -c containers.cpp
    "$1" -o containers containers.o
    nm containers | forge_functions containers
    assert_agreement "$WORK/containers" containers
}

@test "chains agree with llvm-addr2line: g++, DWARF 4" { assert_cxx_agreement g++ -gdwarf-4; }
@test "chains agree with llvm-addr2line: g++, DWARF 5" { assert_cxx_agreement g++ -gdwarf-5; }
@test "chains agree with llvm-addr2line: clang++, DWARF 4" { assert_cxx_agreement clang++ -gdwarf-4; }
@test "chains agree with llvm-addr2line: clang++, DWARF 5" { assert_cxx_agreement clang++ -gdwarf-5; }

@test "chains agree with llvm-addr2line: libc" {
    need llvm-addr2line
    local libc id debug
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
    debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
    [[ -f $debug ]] || skip "needs libc's debug file (libc6-dbg)"
    nm -n "$debug" | awk 'NR % 30 == 0' | forge_functions "$libc"
    assert_agreement "$libc" "$debug"
}

@test "--lines charges the innermost line, and --roll-up the line that called it" {
    hot_lines
    assert_hot_lines
    equal "$(line_share CALLS_MIDDLE --roll-up)" 40
    [[ $(line_share INNER_LINE --roll-up) == 0 ]]
}

@test "--debug-info gives a symbol's first line, and with --details each address's" {
    hot_lines
    contains "$(oprep --symbols --debug-info)" "hot_lines.c:$(line_of WORK_OPENS) "
    run -0 oprep --details --debug-info -i work
    contains "$output" "hot_lines.c:$(line_of OWN_LINE)"
    contains "$output" "hot_lines.c:$(line_of INNER_LINE)"
}

@test "--inline follows nested inlines in clang output, which has no .debug_aranges" {
    hot_lines clang
    never_prints .debug_aranges readelf -S hot_lines
    equal "$(share inner --inline)" 40
    equal "$(share work --inline)" 60
    contains "$(oprep --inline --format=folded)" "work;middle;inner "
}

@test "lines come from compressed sections" {
    hot_lines gcc -gz
    assert_hot_lines
}

@test "lines and inlines come from a debug file and its dwz file" {
    need dwz
    hot_lines
    objcopy --only-keep-debug hot_lines hot_lines.debug
    cp hot_lines.debug twin.debug
    dwz -m "$WORK/common.debug" hot_lines.debug twin.debug
    objcopy --strip-all --add-gnu-debuglink=hot_lines.debug hot_lines
    assert_hot_lines
    equal "$(share inner --inline)" 40

    rm common.debug
    mkfifo common.debug
    run -0 timeout 60 oprep --inline --symbols
    contains "$output" "dwz file was not found"
    lacks_name "$output" inner
}

@test "inlines come from a .dwo file, and its absence is reported" {
    hot_lines gcc -gsplit-dwarf
    equal "$(share inner --inline)" 40
    rm ./*.dwo
    contains "$(json '.warnings[]' --inline --symbols)" ".dwo file is missing"
    assert_hot_lines
}

@test "the lines of a function that the linker dropped are never given to other code" {
    {
        echo 'volatile int sink; void dropped(void) {'
        seq -f 'sink += %g;' 1000
        echo '}'
    } >dropped.h
    hot_lines gcc -include dropped.h -ffunction-sections -Wl,--gc-sections
    never_prints dropped nm hot_lines
    never_prints dropped.h json '.rows[].file' --lines
    equal "$(share inner --inline)" 40
}

@test "corrupt debug information costs lines, with a warning, and no names" {
    hot_lines
    cp hot_lines sound
    local section
    for section in info abbrev line; do
        objcopy --dump-section ".debug_$section=bytes" sound
        tr '\0-\377' '\377' <bytes >junk
        objcopy --update-section ".debug_$section=junk" sound hot_lines
        contains "$(json '.warnings[]' --lines)" "debug information cannot be read"
        [[ $(line_share OWN_LINE) == 0 ]]
        equal "$(share work)" 100
    done
}

@test "a rebuilt binary gives no lines" {
    hot_lines
    gcc -O0 -g -o hot_lines src/hot_lines.c
    [[ $(json '[.rows[] | select(.symbol == "work" and .line > 0)] | length' --lines) == 0 ]]
}
