#!/usr/bin/env bats
# The programs of `make static`, in roots that have none of this machine's libraries.
# shellcheck disable=SC2016 # for the inner shell
load ../common

setup() {
    common_setup
    local library
    for library in "$BUILD"/lib*.a; do
        [[ ! $library -nt $BUILD/static/oprec && ! $library -nt $BUILD/static/oprep ]] || skip "needs make static"
    done
    install -D -t root "$BUILD"/static/opre{c,p}
    UNSHARE=(unshare --mount --pid --fork)
    ((EUID == 0)) || UNSHARE+=(--map-root-user)
}

need_namespaces() {
    need_sampling
    "${UNSHARE[@]}" --mount-proc true || skip "needs mount and PID namespaces"
}

# bare COMMAND...: runs it in ./root, with nothing mounted.
bare() { "${UNSHARE[@]}" --root=root --wd=/ "$@"; }

# contained COMMAND...: runs it in ./root as Docker would, with /proc, /sys and /dev.
contained() {
    mkdir -p root/{proc,sys,dev}
    "${UNSHARE[@]}" sh -c 'mount -t proc none root/proc && mount --rbind /sys root/sys && mount --rbind /dev root/dev &&
        exec unshare --root=root --wd=/ "$@"' - "$@"
}

# profiles_quarters WAY: both programs give exact stacks, lines and instructions for /quarters.
profiles_quarters() {
    "$1" /oprec "${FAULT_STACKS[@]}" -e page-faults:1:u /quarters 0.2
    "$1" /oprep --format=folded >folded
    grep -E '^quarters;[^[].*;main;hot 75$' folded
    "$1" /oprep --lines | grep -E '^75 .* quarters\.c:[0-9]+ .* hot$'
    "$1" /oprep --assembly -i cold | grep -E '^ +25 +100.00 :'
    rm root/quarters
    assert_quarters root/oprec.data
}

@test "neither program needs a loader or a library" {
    for program in oprec oprep; do
        run -0 readelf -lW "root/$program"
        contains "$output" LOAD
        lacks "$output" INTERP
        lacks "$output" DYNAMIC
    done
}

@test "they record and report in an otherwise empty root, without /proc or /sys" {
    need_namespaces
    (cd root && workload quarters -static)
    profiles_quarters bare
}

@test "there, a command gets the default event on every CPU, and an attach is refused with its cause" {
    need_namespaces
    (cd root && workload split -static)
    bare /oprec /split
    assert_split root/oprec.data
    run -125 bare /oprec --system-wide /split
    contains "$output" "/proc is not mounted"
    # The command may widen an affinity that oprec was started with.
    equal "$(taskset -c "$(taskset -pc $$ | grep -oE '[0-9]+$')" "${UNSHARE[@]}" --root=root /oprec --count -c --format=json \
        -e page-faults /split 0 2>&1 | jq '.events[0].cpus | length')" "$(nproc)"
}

# without_proc COMMAND...: on this machine's files, with /proc hidden.
without_proc() { "${UNSHARE[@]}" sh -c 'mount -t tmpfs none /proc && exec "$@"' - "$@"; }

@test "without /proc, that is given as the cause of Java's missing names" {
    need_namespaces
    need java
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    local java
    java=$(realpath "$(command -v java)")
    # The launcher finds its libraries through /proc too.
    LD_LIBRARY_PATH=${java%/bin/java}/lib run -0 without_proc root/oprec -e cpu-clock:u -F 4999 "$java" --list-modules
    contains "$output" "[jit:java] could not be read from process"
    contains "$output" "/proc is not mounted."
}

@test "the static oprec names Python's functions without privilege" {
    need_sampling
    need /usr/bin/python3
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    echo 'while True: pass' >spin.py
    unprivileged root/oprec -q -e cpu-clock:u --duration=0.5 timeout 1 /usr/bin/python3 spin.py || (($? == 124))
    between 50 "$(share '<module>')" 100
}

@test "they record and report under a musl distribution's layout" {
    need_namespaces
    need musl-gcc
    local loader
    musl-gcc -O2 -g -D_GNU_SOURCE -o root/quarters "$WORKLOADS/quarters.c"
    loader=$(readelf -l root/quarters | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    install -D "$loader" "root$loader"
    profiles_quarters contained
    contains "$(json '.rows[].image' root/oprec.data)" "$loader"
}

@test "oprep loads no library, for a file that libbfd does not know or for a debug server" {
    need strace
    workload split
    forge <<<$'program split\nsamples 1 hot'
    strip split
    printf '\377\177' | dd of=split bs=1 seek=18 conv=notrunc status=none
    DEBUGINFOD_URLS=http://127.0.0.1:1 run -0 strace -e trace=openat -o opened root/oprep --lines
    contains "$output" "a static oprep cannot ask debug servers"
    run -1 grep '\.so' opened
}
