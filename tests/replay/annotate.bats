#!/usr/bin/env bats
# --source and --assembly.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common
load hot_lines

assert_annotated() {
    equal "$(margin_percent "$1" OWN_LINE)" 60.00
    equal "$(margin_percent "$1" INNER_LINE)" 40.00
}

# Prints "ADDRESS BYTES MNEMONIC" for each instruction in objdump's or oprep's listing.
instructions() {
    awk -F '\t' '$1 ~ /[0-9a-f]:$/ && NF > 2 {
        sub(/:$/, "", $1); sub(/.*[ :]/, "", $1); gsub(/ /, "", $2); sub(/ .*/, "", $3)
        print $1, $2, $3
    }'
}

@test "--source puts the samples beside the hot lines" {
    hot_lines
    run -0 --separate-stderr oprep --source -i work
    assert_annotated "$output"
    contains "$output" "work total:"
    contains "$output" "$(printf '%15s:%5d  ' '' "$(line_of CALLS_MIDDLE)")"
    lacks "$output" $'\e['
    [[ ! $stderr ]]
    equal "$(margin_percent "$(oprep --source --roll-up)" CALLS_MIDDLE)" 40.00
}

@test "the margins add up to the symbol's samples" {
    hot_lines
    local view
    for view in --source --assembly "--source --assembly"; do
        # shellcheck disable=SC2086
        [[ $(oprep $view -n -i work | awk '/^ +[0-9]+ +[0-9.]+ :/ { n += $1 } END { print n }') == 100 ]]
    done
}

@test "--assembly shows objdump's bytes and instructions, from any linker" {
    local flags
    for flags in -pie -no-pie -static -fuse-ld=lld; do
        [[ $flags != *lld ]] || need ld.lld
        workload hot_lines "$flags"
        printf '%s\n' 'program hot_lines' 'samples 1 work' | forge
        oprep --assembly --objdump-params=--show-raw-insn -i work | instructions >ours
        objdump --disassemble=work --insn-width=16 hot_lines | instructions >theirs
        between 20 "$(wc -l <ours)" 1000
        same ours theirs
    done
}

@test "every sampled instruction of a library is the one that objdump shows" {
    local libc start
    libc=$(gcc -print-file-name=libc.so.6)
    start=$(nm -D "$libc" | awk '$3 ~ /^regcomp@/ { print "0x" $1; exit }')
    # The last instruction may be cut short, and padding is in no function.
    objdump -d --insn-width=16 "--start-address=$start" "--stop-address=$((start + 20000))" "$libc" |
        instructions | head -n -15 | awk 'NR % 7 == 0 && $3 !~ /nop|xchg|data16|^cs$/' | sort >theirs
    awk -v libc="$libc" 'NR == 1 { print "program " libc } { print "samples 1 0x" $1 }' theirs | forge
    oprep --assembly --objdump-params=--show-raw-insn --threshold=0 |
        grep -E '^ +[0-9]+ +[0-9.]+ :' | instructions | sort >ours
    between 100 "$(wc -l <ours)" 100000
    same ours theirs
}

@test "--assembly names call targets, takes -M, and refuses other objdump options" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    hot_lines
    run -0 oprep --assembly -i work
    contains "$output" "<clock_gettime@plt>"
    contains "$output" "<work+0x"
    contains "$(oprep --assembly --objdump-params='-M intel')" "DWORD PTR"
    run -1 oprep --assembly --objdump-params=--wide
    contains "$output" "'--wide' is not supported"
}

@test "together they put each line above its instructions" {
    hot_lines
    run -0 oprep --source --assembly -i work
    equal "$(awk '/^ +: +[0-9]+  / { own = /OWN_LINE/ } own && $3 ~ /^:/ { n += $2 } END { print n }' <<<"$output")" 60
}

@test "a stripped function is disassembled, and --source says what it lacks" {
    build_hot_lines
    strip hot_lines
    forge_hot_lines
    run -0 oprep --assembly
    contains "$output" "<hot_lines+0x"
    run -0 oprep --source
    contains "$output" "build it with -g"
    equal "$(margin_percent "$output" "(no location information)" | head -1)" 100.00
}

@test "source that has moved is found through --search-dirs and --base-dirs" {
    hot_lines
    mkdir -p moved/deep
    mv src moved/deep
    run -0 oprep --source
    contains "$output" "cannot read the source file $WORK/src/hot_lines.c"
    contains "$output" "(source not available)"
    assert_annotated "$(oprep --source --search-dirs=none,moved/deep --base-dirs="$WORK")"
    assert_annotated "$(oprep --source --search-dirs=moved/deep/src)"
}

@test "a FIFO in place of the source is not opened" {
    hot_lines
    rm src/hot_lines.c
    mkfifo src/hot_lines.c
    run -0 timeout 60 oprep --source
    contains "$output" "not a regular file"
}

@test "source newer than the binary is warned of; CRLF and escapes stay text" {
    hot_lines
    sed -i 's/OWN_LINE/OWN_LINE \x1b[2J/; s/$/\r/' src/hot_lines.c
    touch -d '+1 minute' src/hot_lines.c
    run -0 oprep --source
    contains "$output" "hot_lines.c is newer than hot_lines"
    assert_annotated "$output"
    lacks "$output" $'\e'
    lacks "$output" $'\r'
    lacks "$output" '\x0d'
}

@test "--include-file and --exclude-file choose the files" {
    hot_lines
    contains "$(oprep --source --include-file='hot_*.c')" OWN_LINE
    never_prints OWN_LINE oprep --source --include-file='*.h'
    never_prints OWN_LINE oprep --source --exclude-file='*/src/*'
}

@test "hot lines are coloured on a terminal" {
    need script
    hot_lines
    run -0 env -u NO_COLOR TERM=xterm script -qec 'oprep --source' /dev/null </dev/null
    contains "$(grep OWN_LINE <<<"$output")" $'\e[1;31m'
    never_prints $'\e[1;31m' grep CALLS_MIDDLE <<<"$output"
}

@test "--output-dir copies whole files, and never over the source" {
    hot_lines
    oprep --source --output-dir=out
    oprep --source --output-dir=out
    local copy=out/$WORK/src/hot_lines.c
    assert_annotated "$(<"$copy")"
    head -n -1 "$copy" | cut -c 17- | same - src/hot_lines.c
    ln -sf "$WORK/src/hot_lines.c" "$copy"
    run -1 oprep --source --output-dir=out image:hot_lines --include-file=hot_lines.c
    contains "$output" "is not an annotated copy"
    cmp src/hot_lines.c "$WORKLOADS/hot_lines.c"
}
