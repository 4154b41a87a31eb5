# Shared by the tests of names.
# shellcheck shell=bash

# record OPREC-ARGUMENT...: samples user mode only, so that shares do not depend on privilege.
record() {
    need_sampling
    oprec -q -e cpu-clock:u "$@"
}

symbols() { json '.rows[].symbol' --symbols "$@"; }
warnings() { json '.warnings[], .more_warnings[]?' --symbols "$@"; }

# has_line TEXT LINE
has_line() { contains $'\n'"$1"$'\n' $'\n'"$2"$'\n'; }

# share_like REGEX [OPREP-ARGUMENT...]: the percentage in the symbols that match.
share_like() {
    LIKE=$1 json '[.rows[] | select(.symbol | test(env.LIKE)) | .percent[0]] | add // 0' --symbols "${@:2}"
}

build_id() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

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

# forge_functions PROGRAM <NM-OUTPUT: makes oprec.data, with a sample at the start of each function.
forge_functions() {
    awk -v program="$1" 'BEGIN { print "flat\nprogram " program } $2 ~ /^[TtW]$/ && !seen[$1]++ { print "samples 1 0x" $1 }' | forge
}

# place_split FILE: notes where a build of split.c spins, while the file still says so.
place_split() {
    local spin
    spin=burn.h:$(awk '/volatile int i/ { print NR }' "$WORKLOADS/burn.h")
    HOT=$(address_of_line "$1" hot "$spin") COLD=$(address_of_line "$1" cold "$spin")
}

# forge_split FILE: makes oprec.data, with 75 samples in hot and 25 in cold, at those places.
forge_split() { printf '%s\n' flat "program $1" "samples 75 $HOT" "samples 25 $COLD" | forge; }

# record_quarters OPREC-ARGUMENT...
record_quarters() {
    need_sampling
    count_faults -q "$@"
}

# Each way of spoiling the file $1.
cut_short() { truncate -s $(($(stat -c %s "$1") / 2)) "$1"; }
make_empty() { : >"$1"; }
make_fifo() { rm "$1" && mkfifo "$1"; }
make_device() { ln -sf /dev/zero "$1"; }
spoil_headers() { overwrite "$1" "$(readelf -h "$1" 2>/dev/null | awk '/Start of section headers/ { print $5 }')" 4096; }
spoil_names() {
    local offset size
    read -r offset size < <(section "$1" .strtab 2>/dev/null)
    overwrite "$1" "$offset" "$size"
}

# link_stub_calls COMPILER [FLAG...]
link_stub_calls() {
    "$1" -O2 -DLIBRARY -fPIC -shared -o libnothing.so "$WORKLOADS/stub_calls.c"
    "$1" -O2 -Wl,--build-id -o stub_calls "$WORKLOADS/stub_calls.c" -L. -lnothing "-Wl,-rpath,$PWD" "${@:2}"
}

need_x86() { [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"; }

# rebuild NAME [FLAG...]: another build of that workload, with other names.
rebuild() { workload "$1" -O1 -Dhot=other_hot -Dcold=other_cold "${@:2}"; }
