#!/usr/bin/env bats
# Debug information in its rarer forms, many binaries at once, and the advice when some is missing.
# shellcheck disable=SC2119,SC2120,SC2030,SC2031
load ../common
load ../live/names

# swept [FLAG...]: builds ./split, and makes sweep.data of its code.
swept() {
    workload split -Wl,--build-id "$@"
    sweep split .text 1
}

# advice [OPREP-ARGUMENT...]: sets $output to the warnings of a report by lines.
advice() { run -0 json '.warnings[]' --lines "${@:-sweep.data}"; }

@test "sections compressed with zstd give the same lines as plain ones" {
    built_with HAVE_ZSTD || skip "needs libzstd"
    [[ $(objcopy --help) == *zstd* ]] || skip "needs binutils 2.40"
    swept
    oprep --lines --inline --format=csv sweep.data >plain.csv
    objcopy --compress-debug-sections=zstd split
    contains "$(readelf -t split)" ZSTD
    oprep --lines --inline --format=csv sweep.data >zstd.csv
    contains "$(<zstd.csv)" split.c
    same plain.csv zstd.csv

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

@test "advice: the kernel's lines need its vmlinux" {
    workload perf_sweep
    ./perf_sweep '[kernel.kallsyms]_text' 00112233445566778899aabbccddeeff00112233 0 4096 64 >sweep.data
    advice
    contains "$output" --vmlinux
    lacks "$output" "with -g"
}

@test "advice: debug servers are not suggested for a binary with no build ID" {
    workload split -Wl,--build-id=none
    place_split split
    strip split
    forge_split split
    run -0 warnings
    contains "$output" "have no names"
    lacks "$output" DEBUGINFOD_URLS
}
