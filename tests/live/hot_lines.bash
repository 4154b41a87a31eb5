# For the tests that record tests/live/workloads/hot_lines.c.
# shellcheck shell=bash

# record_hot_lines [COMPILER [FLAG...]]: builds ./hot_lines from a copy in ./src, and records it.
record_hot_lines() {
    need_sampling
    need "${1:-gcc}"
    mkdir -p src
    cp "$WORKLOADS/hot_lines.c" "$WORKLOADS/burn.h" src
    "${1:-gcc}" -O2 -g "${@:2}" -o hot_lines src/hot_lines.c
    oprec -q -e cpu-clock:u ./hot_lines
}

# line_of WORD: the number of the line that has the word in its comment.
line_of() {
    grep -n "/\* $1 " "$WORKLOADS/hot_lines.c" | cut -d: -f1
}

# line_share WORD [OPREP-ARGUMENT...]: that line's percentage in --lines.
line_share() {
    json "[.rows[] | select(.line == $(line_of "$1") and .file == \"$WORK/src/hot_lines.c\")
          | .percent[0]] | add // 0" --lines "${@:2}"
}

assert_hot_lines() {
    timed 54 "$(line_share OWN_LINE "$@")" 66 && timed 34 "$(line_share INNER_LINE "$@")" 46
}

# margin_percent TEXT PART: the percentage in the margin of the annotated line that has PART.
margin_percent() {
    grep -F -- "$2" <<<"$1" | cut -c 7-14 | tr -d ' '
}
