#!/usr/bin/env bats
# --archive.
load ../common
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
    record_hot_lines
    views oprec.data >before
    oprep --archive=copy.data
    [[ $(stat -c %a copy.data) == 600 ]]
    rm hot_lines
    views copy.data | diff before -
    assert_hot_lines copy.data
    [[ $(json .complete copy.data) == true ]]
    oprep --archive=again.data copy.data
    views again.data | diff before -
    contains "$(oprep --assembly 2>&1)" "no assembly for work"
}

@test "an archive keeps the names from a debug file that came after the recording" {
    need_sampling
    workload hot_lines
    objcopy --only-keep-debug hot_lines later
    cp later hot_lines.debug
    objcopy --strip-all --add-gnu-debuglink=hot_lines.debug hot_lines
    rm hot_lines.debug
    oprec -q -e cpu-clock:u ./hot_lines
    mv later hot_lines.debug
    oprep --archive=copy.data
    rm hot_lines hot_lines.debug
    [[ $(share work) == 0 ]]
    between 95 "$(share work copy.data)" 100
}

@test "several inputs become one archive with their runs and totals" {
    record_hot_lines
    oprec -q -g -e cpu-clock:u -o second.data ./hot_lines
    echo 'app;main;leaf 5' >folded.txt
    oprep --archive=copy.data oprec.data second.data folded.txt
    diff <(json '.events, .rows' --symbols oprec.data second.data folded.txt) <(json '.events, .rows' --symbols copy.data)
    rm hot_lines
    assert_hot_lines copy.data run:2
}

@test "perf.data is converted" {
    need_perf
    record_hot_lines
    perf record -q -N -e cpu-clock:u -o perf.data ./hot_lines
    oprep --archive=copy.data perf.data
    rm hot_lines
    assert_hot_lines copy.data
    between 95 "$(share work copy.data)" 100
    [[ $(json '.events[0].samples' copy.data) == "$(perf script -i perf.data -F ip | wc -l)" ]]
}

@test "the archive of a cut recording is not complete" {
    record_hot_lines
    truncate -s -1 oprec.data
    run -0 oprep --archive=copy.data
    contains "$output" "unfinished or damaged"
    [[ $(json .complete copy.data) == false ]]
}

@test "a failure leaves the input and an existing archive as they were" {
    record_hot_lines
    cp oprec.data original
    echo precious >copy.data
    printf '\0\1junk' >junk.data
    run -1 oprep --archive=copy.data oprec.data --input=junk.data
    run ! oprep --archive=copy.data oprec.data --focus=work
    contains "$output" "whole recordings"
    run -1 bash -c 'trap "" XFSZ; ulimit -f 1; exec oprep --archive=copy.data'
    [[ $(<copy.data) == precious ]]
    run oprep --archive=oprec.data
    diff <(json .rows --symbols) <(json .rows --symbols original)
    [[ $(echo copy.data* oprec.data*) == "copy.data oprec.data" ]]
}
