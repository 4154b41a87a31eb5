# Shared by the tests of names.
# shellcheck shell=bash

# record OPREC-ARGUMENT...: samples user mode only, so that shares do not depend on privilege.
record() {
    need_sampling
    oprec -q -e cpu-clock:u "$@"
}

symbols() { json '.rows[].symbol' --symbols "$@"; }
warnings() { json '.warnings[]' --symbols "$@"; }

# has_line TEXT LINE
has_line() { contains $'\n'"$1"$'\n' $'\n'"$2"$'\n'; }

# share_like REGEX [OPREP-ARGUMENT...]: the percentage in the symbols that match.
share_like() {
    LIKE=$1 json '[.rows[] | select(.symbol | test(env.LIKE)) | .percent[0]] | add // 0' --symbols "${@:2}"
}

build_id() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

# address FILE SYMBOL: in hex, without leading zeros.
address() { nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'; }

# section FILE NAME: its offset and size.
section() {
    local offset size
    read -r offset size < <(readelf -SW "$1" | sed 's/^.*\]//' | awk -v name="$2" '$1 == name { print $4, $5 }')
    echo $((16#$offset)) $((16#$size))
}

# sweep FILE SECTION [STEP]: makes sweep.data, with a sample at every STEP bytes of the section.
sweep() {
    local offset size
    [[ -x perf_sweep ]] || workload perf_sweep
    read -r offset size < <(section "$1" "$2")
    ./perf_sweep "$PWD/$1" "$(build_id "$1")" "$offset" $((offset + size)) "${3:-4}" >sweep.data
}

# overwrite FILE OFFSET COUNT: fills those bytes with 0xff.
overwrite() {
    head -c "$3" /dev/zero | tr '\0' '\377' | dd of="$1" bs=64k seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# runs PID NAME: whether the process has become that program, and is past its loader.
runs() { [[ $(<"/proc/$1/comm") == "$2" ]] && grep -q libc "/proc/$1/maps"; }

need_namespaces() {
    need_root
    unshare --mount --pid --fork true || skip "needs mount and PID namespaces"
}
