#!/usr/bin/env bats
# --archive.
load ../common
load ../live/names
load hot_lines

# The reports that need the binary, for the program's own samples.
views() {
    local view
    for view in --symbols --lines "--lines --roll-up" "--symbols --inline" "--details --debug-info" \
        --source --assembly "--source --assembly"; do
        # shellcheck disable=SC2086
        oprep $view --no-header "$1" image:hot_lines 2>/dev/null || return
    done
}

@test "an archive gives the same reports without the binary, and so does its own archive" {
    hot_lines
    views oprec.data >before
    oprep --archive=copy.data
    [[ $(stat -c %a copy.data) == 600 ]]
    rm hot_lines
    views copy.data | same before -
    assert_hot_lines copy.data
    [[ $(json .complete copy.data) == true ]]
    oprep --archive=again.data copy.data
    views again.data | same before -
    contains "$(oprep --assembly 2>&1)" "no assembly for work"
}

@test "an archive keeps the names from a debug file that came after the recording" {
    build_hot_lines
    objcopy --only-keep-debug hot_lines later
    cp later hot_lines.debug
    objcopy --strip-all --add-gnu-debuglink=hot_lines.debug hot_lines
    rm hot_lines.debug
    forge_hot_lines
    mv later hot_lines.debug
    oprep --archive=copy.data
    rm hot_lines hot_lines.debug
    [[ $(share work) == 0 ]]
    equal "$(share work copy.data)" 100
}

@test "several inputs become one archive with their runs and totals" {
    hot_lines
    forge_hot_lines second.data
    echo 'app;main;leaf 5' >folded.txt
    oprep --archive=copy.data oprec.data second.data folded.txt
    same <(json '.events, .rows' --symbols oprec.data second.data folded.txt) <(json '.events, .rows' --symbols copy.data)
    rm hot_lines
    assert_hot_lines copy.data run:2
}

@test "perf.data is converted" {
    workload hot_lines
    sweep hot_lines .text 1
    json '.events[0].samples, .rows' --lines --inline sweep.data >before
    grep hot_lines.c before
    oprep --archive=copy.data sweep.data
    rm hot_lines
    json '.events[0].samples, .rows' --lines --inline copy.data | same before -
}

@test "the archive of a cut recording is not complete" {
    hot_lines
    truncate -s -1 oprec.data
    run -0 oprep --archive=copy.data
    contains "$output" "unfinished or damaged"
    [[ $(json .complete copy.data) == false ]]
}

@test "a failure leaves the input and an existing archive as they were" {
    hot_lines
    cp oprec.data original
    echo precious >copy.data
    printf '\0\1junk' >junk.data
    run -1 oprep --archive=copy.data oprec.data --input=junk.data
    run -2 oprep --archive=copy.data oprec.data --focus=work
    contains "$output" "whole recordings"
    run -1 bash -c 'trap "" XFSZ; ulimit -f 0; exec oprep --archive=copy.data'
    [[ $(<copy.data) == precious ]]
    run oprep --archive=oprec.data
    same <(json .rows --symbols) <(json .rows --symbols original)
    [[ $(echo copy.data* oprec.data*) == "copy.data oprec.data" ]]
}
