#!/usr/bin/env bats
# Root records another user's process: the files that it points at are read with its rights only.
# shellcheck disable=SC2016
load ../common
load names

setup() {
    common_setup
    need_root
    need_sampling
    workload jit
    mkdir -m 700 private
    AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

teardown() {
    [[ ! -s pid ]] || rm -f "/tmp/perf-$(<pid).map"
    common_teardown
}

# Starts the runtime as the user, and moves the map that it writes to the given path, as root's.
start_and_take_map() {
    start "${AS_USER[@]}" ./jit map 0:60000:confidential >pid
    MAP=/tmp/perf-$!.map
    eventually test -s "$MAP"
    install -m "$2" "$MAP" "$1"
    rm "$MAP"
}

stored_names() { oprep --dump >dump && sed -n '/^symbol /p' dump; }

# attach_is_refused REASON
attach_is_refused() {
    record --pid="$(<pid)" --duration=0.2
    never_prints confidential stored_names
    contains "$(warnings)" "$1"
}

@test "the user's own binary, map and jitdump are read, though private" {
    install -m 700 -o 65534 jit own
    for kind in map dump; do
        record "${AS_USER[@]}" sh -c "umask 077; exec ./own $kind 0:400:mine" >pid
        rm -f "/tmp/perf-$(<pid).map"
        between 85 "$(share mine)" 100
    done
}

@test "a map that is a symbolic link is not followed" {
    start_and_take_map private/map 644
    "${AS_USER[@]}" ln -s "$PWD/private/map" "$MAP"
    attach_is_refused "not a regular file"
}

@test "a map that is a hard link is not read" {
    start_and_take_map private/map 644
    ln private/map "$MAP"
    attach_is_refused "hard link"
}

@test "a map that the user may not read is not read" {
    start_and_take_map private/map 640
    mv private/map "$MAP"
    attach_is_refused "its user may not read it"
}

@test "a third user's map is not read" {
    start_and_take_map private/map 644
    chown 12345 private/map
    mv private/map "$MAP"
    attach_is_refused "another user"
}

@test "a FIFO for a map does not block" {
    start_and_take_map private/map 644
    "${AS_USER[@]}" mkfifo "$MAP"
    attach_is_refused "not a regular file"
}

@test "a debug file that the user may not read is not copied in" {
    workload quarters -Dhot=confidential
    objcopy --only-keep-debug quarters private/split.debug
    objcopy --strip-all --add-gnu-debuglink=private/split.debug quarters split
    for plant in 'ln -s private/split.debug split.debug' 'ln -s private .debug' \
        'install -m 640 private/split.debug .' 'mkfifo split.debug'; do
        echo "$plant"
        $plant
        record_quarters "${AS_USER[@]}" ./split 0.2
        contains "$(oprep --dump)" "$PWD/split"
        never_prints confidential stored_names
        rm -f split.debug .debug
    done
    install -m 644 private/split.debug .
    record_quarters "${AS_USER[@]}" ./split 0.2
    contains "$(stored_names)" confidential
}

@test "--span on an attach looks in no file that the user may not read" {
    workload quarters -Dhot=confidential
    objcopy --only-keep-debug quarters private/split.debug
    objcopy --strip-all --add-gnu-debuglink=private/split.debug quarters split
    start "${AS_USER[@]}" ./split 60
    local target=$!
    eventually runs $target split
    "${AS_USER[@]}" ln -s private/split.debug split.debug
    run -125 oprec --span=confidential --pid=$target --duration=0.1
    contains "$output" "no function confidential"
    rm split.debug
    install -m 644 private/split.debug .
    run oprec --span=confidential --pid=$target --duration=0.1
    [[ $output != *"no function"* ]]
}

@test "a library that the user may no longer read is not copied in" {
    workload split -Dhot=confidential -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    start "${AS_USER[@]}" ./shared 60
    eventually runs $! shared
    chmod 600 libsplit.so
    record --pid=$! --duration=0.2
    never_prints confidential stored_names
    contains "$(warnings)" "libsplit.so could not all be stored: Permission denied"
}

@test "recording leaves nothing but the recording" {
    before=$(ls -A)
    record -o private/out "${AS_USER[@]}" ./jit none 0:50:unnamed
    [[ $(ls -A) == "$before" && $(ls -A private) == out ]]
    [[ $(stat -c '%u %a' private/out) == '0 600' ]]
}
