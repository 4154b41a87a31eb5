# For the files in cases/. Each boots a guest in its setup_file, and its tests, which run on the
# host, look at what the guest left behind:
#
#     setup_file() {
#         machine power10
#         guest_workload split
#         boot <<<'record flat split 0.2'
#     }
#     @test "..." { assert_split flat.data; }
#
# A case for a language takes the guest that is quick, and only the runtime that it needs:
#
#     machine arm64-quick
#     guest_runtime java
#     javac --release 17 -d "$ROOT/app" "$WORKLOADS/Known.java"
#     boot <<<'try user as_user oprec -o user.data -g java -cp /app Known'
#
# shellcheck shell=bash
GUEST_TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tests/common.bash
. "$GUEST_TESTS/../common.bash"
# shellcheck source=tests/guests/cross.bash
. "$GUEST_TESTS/cross.bash"

RESULTS=$GUESTS/results/$(basename "$BATS_TEST_FILENAME" .bats)
ROOT=$BATS_FILE_TMPDIR/root

setup() { cd "$RESULTS" || return; }
teardown() { :; }

# machine NAME: chooses the guest, whose files are then under $ROOT. With -icount a guest's time is
# its count of instructions, so that a busy host does not change what it measures.
machine() {
    CLOCK=(-icount "shift=0,sleep=off")
    case $1 in
    power10)
        use_arch ppc64el
        # One CPU: emulated ones take turns of up to 100 ms, and a POWER CPU does not give up its
        # turn when it spins on the other's lock. Such a stall is CPU time without samples.
        QEMU=(qemu-system-ppc64 -M "pseries,x-vof=on" -cpu power10)
        CONSOLE=hvc0
        ;;
    arm64 | arm64-4cpus)
        use_arch arm64
        QEMU=(qemu-system-aarch64 -M virt -cpu cortex-a57)
        [[ $1 == arm64 ]] || QEMU+=(-smp 4)
        CONSOLE=ttyAMA0
        ;;
    arm64-quick)
        # As in Docker on a Mac: return addresses may be signed, and there are no counters. Its clock
        # is the host's, so a case gives a low rate, and checks names and stacks rather than times.
        use_arch arm64
        QEMU=(qemu-system-aarch64 -M virt -cpu "max,pauth-impdef=on,pmu=off,sve=off" -smp 2)
        CLOCK=()
        CONSOLE=ttyAMA0
        ;;
    *) return 1 ;;
    esac
    "$GUEST_TESTS/build" "$ARCH" "$ROOT"
}

# guest_workload NAME [FLAG...]: compiles tests/live/workloads/NAME.c to the guest's /bin/NAME, or to
# /bin/$AS if that is set. A guest's clock has no pauses, but its CPUs share it, so a long turn is
# real, sampled time.
guest_workload() {
    local program=$ROOT/bin/${AS:-$1}
    "${CROSS_CC[@]}" -O2 -g -pthread -D_GNU_SOURCE -DLONGEST_TURN=1 -DTURN_STEPS=200000 \
        -o "$program" "$WORKLOADS/$1.c" "${@:2}"
    add_libraries "$ROOT" "$program"
}

# guest_files PATH...: copies those of the sysroot, and the libraries that its programs need.
guest_files() {
    local -a programs
    (cd "$SYSROOT" && cp -RL --parents "$@" "$ROOT")
    readarray -t programs < <(find "${@/#/$ROOT/}" -type f \( -path '*/bin/*' -o -name '*.so' \))
    add_libraries "$ROOT" "${programs[@]}"
}

# guest_runtime python|node|java: gives an Arm guest Debian's python3, node or java, and lets its user
# sample. There is no javac. guest_files adds what is left out here, such as Python's modules in
# lib-dynload, whose headers are under $SYSROOT/usr/include.
guest_runtime() {
    local home
    case $1 in
    python)
        home=usr/lib/$(readlink "$SYSROOT/usr/bin/python3")
        guest_files usr/bin/python3
        tar -C "$SYSROOT" -c --exclude={'config-*',test,lib2to3,pydoc_data,'*.so'} "$home" | tar -x -C "$ROOT"
        ln -s /usr/bin/python3 "$ROOT/bin"
        ;;
    node)
        guest_files usr/bin/node usr/share/nodejs/{acorn,acorn-walk,cjs-module-lexer,undici}
        ln -s /usr/bin/node "$ROOT/bin"
        ;;
    java)
        home=usr/lib/jvm/$(readlink "$SYSROOT/usr/lib/jvm/default-java")
        guest_files "$home"/{bin/java,conf,lib/{jvm.cfg,modules,server/{libjvm.so,classes.jsa}}} \
            "$home"/lib/lib{java,jimage,jli,net,nio,verify,zip}.so
        ln -s "/$home/bin/java" "$ROOT/bin"
        ;;
    *) return 1 ;;
    esac
    mkdir -p "$ROOT/etc"
    echo 'kernel.perf_event_paranoid = 2' >"$ROOT/etc/sysctl.conf"
}

# boot <SCRIPT: runs the script as root in busybox's shell, with the functions of tests/guests/init.
# What it writes to its folder ends up in $RESULTS, beside console.log.
boot() {
    cat >"$ROOT/case"
    rm -rf "$RESULTS"
    mkdir -p "$RESULTS"
    (cd "$ROOT" && chmod -R a+rX . && find . | cpio -o -H newc -R 0:0 --quiet) >"$ROOT.cpio"
    timeout 900 "${QEMU[@]}" -L "$CACHE/host/usr/share/qemu" -m 1G -nic none -nodefaults \
        "${CLOCK[@]}" \
        -display none -serial stdio -no-reboot -kernel "$CACHE/$ARCH/kernel" -initrd "$ROOT.cpio" \
        -append "console=$CONSOLE quiet panic=-1 cryptomgr.notests" </dev/null 2>&1 |
        tr -d '\r' >"$RESULTS/console.log"
    sed '/^results-begin/q' "$RESULTS/console.log" | tail -n 40
    sed '1,/^results-begin/d; /^results-end/,$d' "$RESULTS/console.log" | base64 -d |
        tar -xz --no-same-owner -m -C "$RESULTS"
}

# succeeded NAME: the command that the guest ran with `try` or `record` exited with 0.
succeeded() {
    cat "$1.err"
    [[ $(<"$1.status") == 0 ]]
}

# sampled_exactly NAME EVENT: the recording has that event, and nothing was put in its place.
sampled_exactly() {
    succeeded "$1"
    [[ $(json '.events[0].name' "$1.data") == "$2" ]]
    lacks "$(<"$1.err")" "in place of"
    lacks "$(<"$1.err")" "user mode only"
}

# split_holds OPREP-ARGUMENT...: hot has 75% of hot and cold together, within 3 points.
split_holds() {
    local pair='[.rows[] | select(.symbol == "hot" or .symbol == "cold")]'
    between 200 "$(json "$pair | map(.samples[0]) | add" --symbols "$@")" 1e9
    between 72 "$(json "$pair | 100 * (map(select(.symbol == \"hot\").weight[0]) | add) /
        (map(.weight[0]) | add)" --symbols "$@")" 78
}

# same_on_host NAME: this machine's oprep gives the report that the guest's gave.
same_on_host() {
    local facts='{complete, lost, events, rows: (.rows | map({symbol, image, samples, weight, percent}) | sort)}'
    [[ $(jq '.rows | length' "$1.json") -ge 2 ]]
    same <(jq "$facts" "$1.json") <(json "$facts" --symbols "$1.data")
}

# counted NAME EVENT [FIELD]: a number from the JSON that `oprec --count` printed.
counted() { jq -r --arg name "$2" "first(.events[] | select(.name == \$name)).${3:-count}" "$1.err"; }

# stacks_reach_main FILE: nearly all of the split workload's samples have main as their caller.
stacks_reach_main() {
    between 98 "$(oprep --format=folded "$1" | awk '/;(hot|cold) [0-9]+$/ { all += $NF }
        /;main;(hot|cold) [0-9]+$/ { whole += $NF } END { print 100 * whole / all }')" 100
}
