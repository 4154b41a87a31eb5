#!/usr/bin/env bats
# oprec and perf sample the same run of a real program, each with its own timer.
# shellcheck disable=SC2016 # awk has its own dollars
load ../common

setup() {
    common_setup
    need_perf
}

# perf_rows, our_rows: lines of IMAGE, SYMBOL and SAMPLES.
perf_rows() {
    perf report --stdio -q -F sample,comm,dso,sym -t $'\t' --no-demangle 2>/dev/null |
        awk -F' *\t' -v name="$NAME" '$2 == name { sub(/^\[.\] /, "", $4); sub(/ +$|@@.*/, "", $4)
            print $3 "\t" $4 "\t" $1 + 0 }'
}

our_rows() { json '.rows[] | [(.image | sub(".*/"; "")), .symbol, .samples[0]] | @tsv' -D none --symbols; }

# sum_by AWK-KEY: lines of NAME and SAMPLES, the largest first.
sum_by() {
    awk -F'\t' "{ sum[$1] += \$3 } END { for (key in sum) print key \"\\t\" sum[key] }" | sort -t $'\t' -k2,2nr
}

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
    perf_record -e cpu-clock:u -F 4999 oprec -q --runtimes=none -e cpu-clock:u "$@" >/dev/null
    perf_rows >theirs
    our_rows >ours
    within_error <(sum_by '$1' <theirs) <(sum_by '$1' <ours) 2
    # Most functions of the C library have several names, so it counts as one.
    local symbol='$1 ~ /^libc[.-]/ ? $1 : $2'
    within_error <(sum_by "$symbol" <theirs) <(sum_by "$symbol" <ours) 10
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
