# For the tests that forge samples in tests/live/workloads/hot_lines.c.
# shellcheck shell=bash

# line_of WORD: the number of the line that has the word in its comment.
line_of() { awk -v comment="/* $1 " 'index($0, comment) { print NR }' "$WORKLOADS/hot_lines.c"; }

# build_hot_lines [COMPILER [FLAG...]]: builds ./hot_lines from a copy in ./src. Sets $OWN and $INNER to
# the stacks of its two hot lines.
build_hot_lines() {
    local call
    need "${1:-gcc}"
    mkdir -p src
    cp "$WORKLOADS/hot_lines.c" "$WORKLOADS/burn.h" src
    "${1:-gcc}" -O2 -g "${@:2}" -o hot_lines src/hot_lines.c
    call=$(objdump --disassemble=main hot_lines | awk '/<work(\+0x8)?>$/ { print "0x" $1 }')
    OWN="${call%:};$(address_of_line hot_lines work "hot_lines.c:$(line_of OWN_LINE)")"
    INNER="${call%:};$(address_of_line hot_lines work "hot_lines.c:$(line_of INNER_LINE)")"
}

# forge_hot_lines [FILE]: 60 samples on work's own line, and 40 on the inlined one.
forge_hot_lines() { printf '%s\n' 'program hot_lines' "samples 60 $OWN" "samples 40 $INNER" | forge "$@"; }

# hot_lines [COMPILER [FLAG...]]: both of those.
hot_lines() {
    build_hot_lines "$@"
    forge_hot_lines oprec.data
}

# line_share WORD [OPREP-ARGUMENT...]: that line's percentage in --lines.
line_share() {
    json "[.rows[] | select(.line == $(line_of "$1") and .file == \"$WORK/src/hot_lines.c\")
          | .percent[0]] | add // 0" --lines "${@:2}"
}

assert_hot_lines() { equal "$(line_share OWN_LINE "$@") $(line_share INNER_LINE "$@")" "60 40"; }

# margin_percent TEXT PART: the percentage in the margin of the annotated line that has PART.
margin_percent() {
    grep -F -- "$2" <<<"$1" | cut -c 7-14 | tr -d ' '
}
