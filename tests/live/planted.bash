# Builds the programs in planted/, each with one cause of slowness, and judges their diagnosis by
# planted/cases.tsv. With MENDED=1 a program lacks its cause. For why.bats and tests/bench/why.
# shellcheck shell=bash

PLANTED=$(cd "$(dirname "${BASH_SOURCE[0]}")/planted" && pwd)
# shellcheck source=cgroups.bash
source "$PLANTED/../cgroups.bash"

planted_cases() { awk '!/^#/ { print $1 }' "$PLANTED/cases.tsv"; }

# planted_field CASE COLUMN
planted_field() { awk -F'\t' -v name="$1" -v column="$2" '$1 == name { print $column }' "$PLANTED/cases.tsv"; }

# planted_lack CASE: prints what the case needs, if this machine lacks it.
planted_lack() {
    local tools=(gcc) tool
    case $(planted_field "$1" 2) in
    *.cpp) tools=(g++) ;;
    *.py) tools=(/usr/bin/python3) ;;
    *.js) tools=(node) ;;
    *.java) tools=(java javac) ;;
    *.go) tools=(go) ;;
    *.mk) tools+=(make) ;;
    esac
    for tool in "${tools[@]}"; do command -v "$tool" >/dev/null || echo "$tool"; done
    case $1 in
    fsync) [[ $(stat -f -c %T .) != @(tmpfs|ramfs) ]] || echo "a disk under $PWD" ;;
    off-path | lock | serial | python-gil | pipeline | make) (($(nproc) > 1)) || echo "two CPUs" ;;
    throttled)
        make_cgroup 20 || echo "the right to make a cgroup with a CPU limit"
        remove_cgroup
        ;;
    esac
}

planted_compile() { "$1" -O2 -g -fno-optimize-sibling-calls -pthread -D_GNU_SOURCE -o "${2%.*}" "$PLANTED/$2" -ldl; }

# planted_prepare CASE: builds it in this folder, and sets COMMAND. planted_clean undoes the rest.
# shellcheck disable=SC2034 # for the callers
planted_prepare() {
    local source
    source=$(planted_field "$1" 2)
    COMMAND=("./${source%.*}")
    case $source in
    *.c) planted_compile gcc "$source" ;;
    *.cpp) planted_compile g++ "$source" ;;
    *.go) go build -o "${source%.*}" "$PLANTED/$source" ;;
    *.py) COMMAND=(/usr/bin/python3 "$PLANTED/$source") ;;
    # Without a bound, a busy machine lets the heap grow until page faults cost more than the collector.
    *.js) COMMAND=(node --max-old-space-size=64 "$PLANTED/$source") ;;
    *.java)
        COMMAND=(java -XX:+UseSerialGC -Xms64m -Xmx64m -Xmn8m -cp . "${source%.*}")
        javac -J-XX:TieredStopAtLevel=1 -d . "$PLANTED/$source"
        ;;
    *.sh) COMMAND=(sh "$PLANTED/$source") && planted_compile gcc step.c ;;
    *.mk) COMMAND=(env -u MAKEFLAGS make -s -j2 -f "$PLANTED/$source") && planted_compile gcc step.c ;;
    *) false ;;
    esac || return
    case $1 in
    loader) gcc -shared -o plugin.so "$PLANTED/plugin.s" ;;
    socket)
        mkfifo announced
        ./socket serve >announced 3>&- &
        SERVER=$!
        head -n 1 announced >port
        ;;
    throttled)
        # shellcheck disable=SC2016 # for the inner shell
        make_cgroup 15 &&
            COMMAND=(sh -c '[ "$MENDED" ] || echo $$ >"$0/cgroup.procs"; exec ./step job 120' "$CGROUP")
        ;;
    esac
}

planted_clean() {
    [[ ! ${SERVER:-} ]] || { kill "$SERVER" && wait "$SERVER"; } 2>/dev/null || true
    SERVER=
    remove_cgroup
}

# planted_faults CASE REPORT: prints how the JSON of oprep --why differs from what the case expects.
planted_faults() {
    # shellcheck disable=SC2016 # jq has its own dollars
    jq -r --arg row "$(grep "^$1"$'\t' "$PLANTED/cases.tsv")" '
        ($row | split("\t")) as [$name, $source, $kind, $cause, $symbol, $file, $text]
        | if $kind == "none" then
            .rows[] | select(.cause | test("^(\($cause))$") | not) | "invented: \(.text)"
        elif .rows == [] then
            "no finding"
        else
            .rows[0] as $first
            | {$kind, $cause, $symbol, $file, $text} | to_entries[] | select(.value != ".")
            | . as {$key, $value}
            | ($first[$key] // "") as $got
            | select($got | test(if $key == "kind" or $key == "cause" then "^(\($value))$" else $value end; "i") | not)
            | "\($key) is \"\($got)\", not /\($value)/"
        end' "$2"
}
