#!/usr/bin/env bats
# The recorder finds the very file that a process runs, wherever it is and whatever becomes of it.
load ../common
load names

setup() {
    common_setup
    need_sampling
}

every_layout() {
    need "ld.$1"
    workload quarters "-fuse-ld=$1" -fPIE -pie
    mv quarters pie
    workload quarters "-fuse-ld=$1" -fno-PIE -no-pie
    mv quarters fixed
    workload quarters "-fuse-ld=$1" -static
    mv quarters static
    workload quarters "-fuse-ld=$1" -fPIC -shared
    mv quarters libquarters.so
    gcc "-fuse-ld=$1" -o shared -L. -lquarters "-Wl,-rpath,$PWD"
    for program in pie fixed static shared; do
        echo "$program"
        record_quarters "./$program"
        assert_quarters
    done
    equal "$(json '.rows[] | select(.symbol == "hot").image' --symbols)" "$PWD/libquarters.so"
}

@test "75:25 when linked by ld: PIE, non-PIE, static and shared" { every_layout bfd; }
@test "75:25 when linked by gold: PIE, non-PIE, static and shared" { every_layout gold; }
@test "75:25 when linked by lld: PIE, non-PIE, static and shared" { every_layout lld; }
@test "75:25 when linked by mold: PIE, non-PIE, static and shared" { every_layout mold; }

stub_has_caller() {
    link_stub_calls gcc "$@"
    record -g -F 3989 ./stub_calls
    has_line "$(symbols)" nothing@plt
    stacks=$(oprep --format=folded | grep 'nothing@plt [0-9]*$')
    [[ $(grep -cv ';main;caller;nothing@plt ' <<<"$stacks") == 0 ]] || { echo "$stacks"; false; }
}

@test "PLT stubs have names and callers: ld" { stub_has_caller; }
@test "PLT stubs have names and callers: -z now" { stub_has_caller -Wl,-z,now; }
@test "PLT stubs have names and callers: -z ibtplt" { need_x86 && stub_has_caller -fcf-protection -Wl,-z,ibtplt; }
@test "PLT stubs have names and callers: gold" { need ld.gold && stub_has_caller -fuse-ld=gold; }
@test "PLT stubs have names and callers: lld" { need ld.lld && stub_has_caller -fuse-ld=lld; }
@test "PLT stubs have names and callers: mold" { need ld.mold && stub_has_caller -fuse-ld=mold; }

two_builds_in_one_run() {
    workload quarters "$@"
    mv quarters first
    rebuild quarters "$@"
    mv quarters second
    record_quarters sh -c 'cp first program; ./program 0.5; rm program; cp second program; ./program 0.5'
    rm program first second
    assert_quarters
    equal "$(samples_in other_hot)" 75
}

@test "two builds at one path in one run keep their own names" { two_builds_in_one_run; }
@test "two builds with no build ID keep their own names" { two_builds_in_one_run -Wl,--build-id=none; }

@test "a binary that deletes itself at once is named" {
    workload quarters
    record_quarters bash -c 'exec 4<quarters; rm quarters; exec /proc/self/fd/4 0.4'
    assert_quarters
}

@test "a binary and a library replaced before the attach have the names of what runs" {
    workload split
    start ./split 60
    eventually runs $! split
    rebuild split
    record --pid=$! --duration=0.4
    timed 60 "$(share hot)" 90

    need_root
    workload split -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    kill $!
    start ./shared 60
    eventually runs $! shared
    rebuild split -fPIC -shared
    mv split libsplit.so
    record --pid=$! --duration=0.4
    timed 60 "$(share hot)" 90
}

@test "without root, a replaced library is unknown and never misnamed" {
    workload split -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    rebuild split -fPIC -shared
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
    workload quarters "$@"
    mv quarters inside
    rebuild quarters "$@"
    mv quarters outside
    record_quarters unshare --mount --pid --fork sh -c 'mount --bind inside outside && outside/quarters 0.4'
    rm -r inside
    assert_quarters
}

@test "a binary in another mount and PID namespace has its own names" { in_namespaces; }
@test "a binary with no build ID in another namespace has its own names" { in_namespaces -Wl,--build-id=none; }

@test "names are stored when descriptors are too few to hold every binary" {
    workload quarters
    for i in {1..40}; do cp quarters "copy$i"; done
    # shellcheck disable=SC2016
    (ulimit -n $((40 + 4 * $(nproc --all))) && record_quarters sh -c 'for copy in copy*; do ./$copy 0.02; done')
    rm quarters copy*
    equal "$(samples_in hot)" $((40 * 75))
}


@test "a binary that runs with spoilt tables costs the recorder only its names" {
    workload quarters
    for spoil in spoil_headers spoil_names; do
        cp quarters spoilt
        "$spoil" spoilt
        record_quarters "${FAULT_STACKS[@]}" sh -c './spoilt; ./quarters'
        assert_quarters
        equal "$(samples_in "spoilt+0x$(address quarters hot)")" 75
        contains "$(warnings)" "spoilt could not all be stored"
    done
}

@test "a FIFO or device at a running binary's path does not hold the recorder up" {
    for spoil in make_fifo make_device; do
        workload split
        start ./split 60
        eventually runs $! split
        "$spoil" split
        record --pid=$! --duration=0.6
        kill $!
        between 95 "$(share_like '^(hot|cold)$')" 100
    done
}

@test "stacks, names and lines survive more binaries than there are descriptors" {
    local limit=$((48 + 4 * $(nproc --all))) id=00112233445566778899aabbccddeeff00112233
    ((limit < 200)) || skip "needs a machine with fewer CPUs"
    local copies=$((limit + 10))
    workload plugins -DPLUGIN -fPIC -shared -nostdlib -Wl,--build-id=0x$id
    read -r offset _ < <(section plugins .note.gnu.build-id)
    for ((i = 0; i < copies; i++)); do
        cp plugins "copy$i"
        printf %04d "$i" | dd of="copy$i" bs=1 seek=$((offset + 16)) conv=notrunc status=none
    done
    workload plugins
    # The calls of cold need the files that have been closed.
    (ulimit -n "$limit" && record_quarters "${FAULT_STACKS[@]}" --stack-size=512 ./plugins ./copy*)
    (ulimit -n "$limit" && oprep --format=folded >folded && oprep --lines --inline --format=json >lines.json)
    equal "$(grep -oE ';main;(hot|cold) .*' folded | sort | xargs)" ";main;cold $copies ;main;hot $copies"
    run -1 grep -E 'truncated.*;(hot|cold) ' folded
    run -0 jq '[.rows[] | select(.symbol == "cold" and (.file // "" | test("(^|/)plugins.c$"))) | .image] | unique | length' lines.json
    equal "$output" "$copies"
    lacks "$(<lines.json)" "open files"
}
