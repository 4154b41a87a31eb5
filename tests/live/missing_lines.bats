#!/usr/bin/env bats
# Debug information in its rarer forms, many binaries at once, and the advice when some is missing.
# shellcheck disable=SC2119,SC2120,SC2030,SC2031
load ../common
load names

# swept [FLAG...]: builds ./split, and makes sweep.data of its code.
swept() {
    workload split -Wl,--build-id "$@"
    sweep split .text 1
}

# advice [OPREP-ARGUMENT...]: sets $output to the warnings of a report by lines.
advice() { run -0 json '.warnings[]' --lines "${@:-sweep.data}"; }

@test "sections compressed with zstd give the same lines as plain ones" {
    grep -q 'define HAVE_ZSTD 1' "$BUILD/config.h" || skip "needs libzstd"
    [[ $(objcopy --help) == *zstd* ]] || skip "needs binutils 2.40"
    swept
    oprep --lines --inline --format=csv sweep.data >plain.csv
    objcopy --compress-debug-sections=zstd split
    contains "$(readelf -t split)" ZSTD
    oprep --lines --inline --format=csv sweep.data >zstd.csv
    contains "$(<zstd.csv)" split.c
    diff plain.csv zstd.csv

    read -r offset _ < <(section split .debug_info)
    overwrite split $((offset + 24)) 16
    advice
    contains "$output" "zstd is damaged"
}

@test "a .dwp package gives inlines, or is named as the cause" {
    need dwp
    gcc -O2 -g -gdwarf-4 -gsplit-dwarf -c "$WORKLOADS/hot_lines.c"
    gcc -Wl,--build-id -o program hot_lines.o
    sweep program .text 1
    oprep --symbols --inline --format=csv sweep.data >dwo.csv
    dwp -o program.dwp hot_lines.dwo
    rm hot_lines.dwo
    run -0 --separate-stderr oprep --symbols --inline --format=csv sweep.data
    # shellcheck disable=SC2154
    if [[ $stderr == *"cannot read"* ]]; then
        contains "$stderr" "DWARF package $PWD/program.dwp"
        contains "$stderr" "elfutils 0.191"
    else
        diff dwo.csv - <<<"$output"
    fi
    rm program.dwp
    run -0 oprep --symbols --inline sweep.data
    contains "$output" "missing or from another build: "
    contains "$output" /hot_lines.dwo
}

@test "stacks, names and lines survive more binaries than there are descriptors" {
    local limit=$((48 + 4 * $(nproc --all))) id=00112233445566778899aabbccddeeff00112233
    ((limit < 200)) || skip "needs a machine with fewer CPUs"
    workload split -Wl,--build-id=0x$id
    read -r offset _ < <(section split .note.gnu.build-id)
    for ((i = 0; i < limit + 10; i++)); do
        cp split "copy$i"
        printf %04d "$i" | dd of="copy$i" bs=1 seek=$((offset + 16)) conv=notrunc status=none
    done
    # The second round needs the files that have been closed.
    # shellcheck disable=SC2016
    (ulimit -n "$limit" && record -g -F 5000 sh -c 'for copy in copy* copy*; do ./$copy 0.004; done')
    (ulimit -n "$limit" && oprep --format=folded >folded && oprep --lines --inline --format=json >lines.json)
    run -1 grep -E 'truncated.*;(hot|cold) ' folded
    between $((limit + 10)) "$(grep -cE ';main;.*hot ' folded)" 10000
    run -0 jq '[.rows[] | select(.file // "" | test("(^|/)(split.c|burn.h)$")) | .image] | unique | length' lines.json
    between $((limit + 10)) "$output" $((limit + 10))
    lacks "$(<lines.json)" "open files"
}

@test "advice: a program without debug information is to be built with -g" {
    swept -g0
    advice
    contains "$output" "build it with -g"
}

@test "advice: a rebuilt program is called rebuilt" {
    swept
    workload split -O1
    advice
    contains "$output" "has been rebuilt"
    lacks "$output" "with -g"
}

@test "advice: a deleted program is to be found" {
    swept
    rm split
    advice
    contains "$output" "that build was not found"
    lacks "$output" "with -g"
}

@test "advice: a debug file that is missing, or from another build, is named as the cause" {
    swept
    objcopy --only-keep-debug split split.debug
    objcopy --strip-debug --add-gnu-debuglink=split.debug split
    rm split.debug
    advice
    contains "$output" "separate debug file was not found"
    lacks "$output" "with -g"
    gcc -g -D_GNU_SOURCE -pthread -o split.debug "$WORKLOADS/split.c"
    advice
    contains "$output" "split.debug was not used: it is from another build"
    lacks "$output" "with -g"
}

@test "advice: JIT code has no lines to be had" {
    workload moved_text
    need_sampling
    run -124 record timeout 0.3 ./moved_text replace
    run -0 oprep --source
    contains "$output" "it is JIT code"
    lacks "$output" "with -g"
}

@test "advice: the kernel's lines need its vmlinux" {
    workload perf_sweep
    ./perf_sweep '[kernel.kallsyms]_text' 00112233445566778899aabbccddeeff00112233 0 4096 64 >sweep.data
    advice
    contains "$output" --vmlinux
    lacks "$output" "with -g"
}

@test "advice: debug servers are not suggested for a binary with no build ID" {
    workload split -s -Wl,--build-id=none
    record ./split 0.02
    run -0 warnings
    contains "$output" "have no names"
    lacks "$output" DEBUGINFOD_URLS
}
