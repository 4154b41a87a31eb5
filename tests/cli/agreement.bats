#!/usr/bin/env bats
# oprec and perf sample the same run of a real program, each with its own timer.
load common

setup() {
    common_setup
    need_perf
}

# perf_shares KEY, our_shares JQ-KEY [VIEW]: lines of NAME and SAMPLES.
perf_shares() {
    perf report --stdio -q -F "sample,comm,$1" -t $'\t' --no-demangle 2>/dev/null |
        awk -F' *\t' -v name="$NAME" '$2 == name { sub(/^\[.\] /, "", $3); sub(/ +$/, "", $3)
            print $3 "\t" $1 + 0 }' | sort -t $'\t' -k2,2nr
}

our_shares() { json ".rows[] | [$1, .samples[0]] | @tsv" -D none "${@:2}"; }

# within_error THEIRS OURS LEAST: perf's ten largest named rows differ from ours by under 4.5 standard
# errors, and there are at least so many.
within_error() {
    awk -F'\t' -v least="$3" 'NR == FNR { ours[$1] += $2; n += $2; next }
        { m += $2 } $1 !~ /^0x/ && $1 != "_init" && rows < 10 { theirs[$1] += $2; rows++ }
        END {
            for (name in theirs) {
                p = (theirs[name] + ours[name]) / (m + n)
                gap = theirs[name] / m - ours[name] / n
                print name, theirs[name] / m, ours[name] / n
                wrong += gap * gap > 4.5 ^ 2 * p * (1 - p) * (1 / m + 1 / n)
            }
            exit wrong || rows < least || n < 1000 || m < 1000
        }' "$2" "$1"
}

agrees() {
    NAME=$(basename "$1")
    perf_record -e cpu-clock:u -F 4999 oprec -q -e cpu-clock:u "$@" >/dev/null
    within_error <(perf_shares dso) <(our_shares '(.image | sub(".*/"; ""))') 2
    # The C library's memmove and memcpy are one function, which may go by either name.
    within_error <(perf_shares sym | sed s/memmove/memcpy/) \
        <(our_shares .symbol --symbols | sed s/memmove/memcpy/) 10
}

@test "python's images and symbols have perf's shares" {
    need /usr/bin/python3
    agrees /usr/bin/python3 "$WORKLOADS/documents.py" 12
}

@test "sqlite's images and symbols have perf's shares" {
    need sqlite3
    agrees sqlite3 :memory: ".read $WORKLOADS/tables.sql"
}

@test "cc1plus's images and symbols have perf's shares" {
    need g++
    g++ -O2 -E -o containers.ii "$WORKLOADS/containers.cpp"
    agrees "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -fpreprocessed containers.ii -o containers.s
}
