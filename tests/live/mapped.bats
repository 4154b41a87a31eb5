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

@test "a copy with the same build ID and addresses, but other offsets, gives the right names" {
    local link=(-no-pie "-Wl,--build-id=0x0123456789abcdef,--section-start=.text=0x414000")
    workload split "${link[@]}" -s
    oprec -q -e cpu-clock ./split 0.4
    workload split "${link[@]}" -Wl,-z,max-page-size=0x8000
    assert_split
}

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
    local first=$!
    attach_for 200 $first record
    timed 60 "$(share hot)" 90

    ((EUID == 0)) || need_memory
    workload split -fPIC -shared
    mv split libsplit.so
    gcc -o shared -L. -lsplit "-Wl,-rpath,$PWD"
    kill $first
    start ./shared 60
    eventually runs $! shared
    rebuild split -fPIC -shared
    mv split libsplit.so
    attach_for 200 $! record
    timed 60 "$(share hot)" 90
}

# as_user SCRIPT [ARGUMENT...]: runs it without root, in a new folder that the test then enters.
# In it, `record` takes the stack of every fault. `attach COMMAND...` records a command that prints a
# line and waits for one, and runs $MEANWHILE before oprec starts.
as_user() {
    cd "$WORK" && workload can_sample
    unprivileged ./can_sample || skip "the kernel does not allow an ordinary user to sample here"
    cd "$(unprivileged mktemp -dp "$WORK")" || return
    # shellcheck disable=SC2016 # for the inner shell
    unprivileged timeout 60 bash -ec 'record() { oprec -q -e page-faults:1:u '"${FAULT_STACKS[*]}"' "$@"; }
        attach() {
            mkdir below && cd below
            coproc { exec "$@"; }
            cd ..
            read -r <&"${COPROC[0]}"
            eval "${MEANWHILE:-}"
            record --pid=$! &
            until oprep --format=folded 2>/dev/null | grep -q .; do sleep 0.05; done
            echo >&"${COPROC[1]}"
            wait $!
        }
        '"$1" - "${@:2}" 3>&- </dev/null
}

# Yama lets an ordinary user read the memory of descendants only.
need_memory() {
    ! grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope || skip "needs kernel.yama.ptrace_scope at 0"
}

# pathless_library [FLAG...]: makes the loader, and the library for it to load.
pathless_library() {
    workload pathless
    workload quarters -fPIC -shared "$@"
}

# The library does not export cold, so only its file has that name.
private_cold() {
    echo '{ global: main; hot; local: *; };' >exports
    pathless_library "-Wl,--version-script=$WORK/exports"
}

# assert_called CALLERS: hot and cold have all their samples, under these callers and in whole stacks.
assert_called() {
    assert_quarters
    equal "$(oprep --format=folded | grep -v truncated | grep -oE ";$1;(hot|cold) .*" | sort | xargs)" ";$1;cold 25 ;$1;hot 75"
}

# each_way record|attach WAY...
each_way() {
    for way in "${@:2}"; do
        echo "$1 $way"
        as_user '"$@"' "$1" "$WORK/pathless" "$way" "$WORK/quarters"
        rm -rf below folder.* # or oprep would find the file
        assert_called "main;main"
    done
}

@test "without root, a library is found through a descriptor that its process holds" {
    private_cold
    each_way record memfd-open tmpfile-open
    each_way attach memfd-open unlinked-open
}

@test "without root, a library is found in a folder that was renamed or may not be searched" {
    private_cold
    each_way record renamed
    each_way attach renamed locked-inside locked-open
}

@test "a library whose path is too long or odd has its names" {
    private_cold
    each_way record long newline suffix
    each_way attach long newline suffix
}

@test "without root, a library that only memory holds has its exported names and its callers" {
    need_memory
    pathless_library
    each_way record memfd tmpfile unlinked
    each_way attach memfd unlinked locked
}

from_memory() {
    pathless_library "$@"
    each_way record memfd
}

@test "a library is read from memory: gold" { need ld.gold && from_memory -fuse-ld=gold; }
@test "a library is read from memory: lld" { need ld.lld && from_memory -fuse-ld=lld; }
@test "a library is read from memory: mold" { need ld.mold && from_memory -fuse-ld=mold; }
@test "a library is read from memory: the old hash table, no build ID and gaps" {
    from_memory -Wl,--hash-style=sysv,--build-id=none,-z,max-page-size=0x200000
}

@test "without root, a library that a mount or chroot hides has its names" {
    unprivileged unshare --map-root-user --mount true || skip "needs user namespaces"
    private_cold
    for way in private private-hidden-inside private-hidden-open private-chroot; do
        as_user 'attach "$@"' unshare --map-root-user --mount "$WORK/pathless" $way "$WORK/quarters"
        assert_called "main;main"
    done
    need_memory
    cd "$WORK" && pathless_library
    as_user 'attach "$@"' unshare --map-root-user --mount "$WORK/pathless" private-hidden "$WORK/quarters"
    assert_called "main;main"
}

@test "without root, a program in a memfd has its names" {
    workload pathless
    workload quarters
    as_user 'record ../pathless exec-memfd ../quarters'
    assert_called main
}

@test "without root, a replaced library is never misnamed, and the warning says what it lacks" {
    need_memory
    rebuild quarters -fPIC -shared
    mv quarters other
    private_cold
    # shellcheck disable=SC2016 # for the inner shell
    as_user 'MEANWHILE="cp ../other new; mv new below/*/lib.so" attach "$@"' "$WORK/pathless" plain "$WORK/quarters"
    never_prints other_ symbols
    equal "$(samples_in hot)" 75
    equal "$(samples_in "lib.so+0x$(address ../quarters cold)")" 25
    contains "$(warnings)" "lib.so could not all be stored: it was deleted or replaced, and the process's memory has only the exported names"
    cp ../quarters lib.so
    assert_quarters --image-path=.
}

@test "without root, stacks pass through a C library that was replaced before the attach" {
    need_memory
    pathless_library
    cp "$(ldd pathless | awk '$1 ~ /^libc\.so/ { print $3 }')" . || skip "needs glibc"
    # shellcheck disable=SC2016 # for the inner shell
    as_user 'cp ../libc.so.6 .; MEANWHILE="rm libc.so.6" attach env LD_LIBRARY_PATH="$PWD" "$@"' "$WORK/pathless" plain "$WORK/quarters"
    assert_called "main;main"
    contains "$(oprep --format=folded | grep ';hot ')" ";__libc_start_main"
}

@test "without root, a PLT stub that only memory holds has its name and callers" {
    for linker in bfd lld; do
        need "ld.$linker"
        cd "$WORK" && workload pathless
        link_stub_calls gcc -fPIC -shared "-fuse-ld=$linker"
        as_user 'oprec -q -g -e cpu-clock:u -F 3989 ../pathless memfd ../stub_calls'
        equal "$(oprep --format=folded | grep -E 'nothing@plt [0-9]*$' | sed 's/.*;main;caller;//; s/ .*//' | sort -u)" nothing@plt
    done
}

@test "without root, two builds with one path and inode number keep their own names" {
    pathless_library -Wl,--build-id=none
    mv quarters first
    rebuild quarters -fPIC -shared -Wl,--build-id=none
    as_user 'record sh -c "../pathless early ../first; ../pathless early ../quarters"'
    assert_quarters
    equal "$(samples_in other_hot)" 75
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
