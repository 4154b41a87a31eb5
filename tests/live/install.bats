#!/usr/bin/env bats
# The project as a new user meets it: the installed programs, the manual and the layout.
load ../common

# options PROGRAM: by --help, a line for each, such as "-g,--callgraph" or ",--wall".
options() { "$1" --help | sed -nE 's/^  ((-.),|   ) (--[a-z-]+).*/\2,\3/p'; }

# run_each: runs the lines of stdin as commands, with ./myapp at hand. Each must succeed.
run_each() {
    local line count=0
    while IFS= read -r line; do
        echo "$line"
        bash -e -o pipefail -c "$line" </dev/null >out 2>&1 || { cat out && false; }
        count=$((count + 1))
    done
    ((count >= $1))
}

my_app() {
    need_sampling
    workload split
    printf '#!/bin/sh\nexec ./split 0.04\n' >myapp
    chmod +x myapp
}

@test "installed in a clean prefix, the programs run the README's commands" {
    [[ -f $BUILD/Makefile ]] || skip "needs a build folder"
    my_app
    MAKEFLAGS='' make -s -C "$BUILD" install prefix="$WORK/prefix" DESTDIR= >/dev/null
    ls prefix/share/{man/{man1/opre{c,p}.1,man5/oprec.data.5},bash-completion/completions/opre{c,p}}
    PATH=$WORK/prefix/bin:/usr/bin:/bin
    grep -E '^opre[cp] ' "$TOP/README.md" | grep -vE -- '--(pid|system-wide|browse)' | run_each 8
    contains "$(oprep --symbols)" hot
}

@test "every command in the guide for OProfile and perf users runs" {
    need_sampling system
    my_app
    workload costs
    start ./costs 1000 0 0
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -nE 's/^\|.*\| `(opre[cp] [^`]*|oprep)`[^|]* \|$/\1/p' "$TOP/docs/migrating.md" |
        sed "s/PID/$!/" | run_each 30
}

@test "every option is in its man page and in a test, and the pages are well formed" {
    need groff
    local option
    for program in oprec oprep; do
        sed 's/\\-/-/g' "$TOP/man/$program.1" >page
        (($(options $program | wc -l) >= 35))
        while IFS=, read -r letter option; do
            grep -qE -- "$option([^a-z-]|$)" page || { echo "$program.1 lacks $option" && false; }
            LC_ALL=C grep -qE -- "$option|$program.* ${letter:-none}" "$TOP"/tests/*/*.bats "$TOP/docs/migrating.md" ||
                echo "no test has $program $option" >>untested
        done < <(options $program)
    done
    [[ ! -e untested ]] || { cat untested && false; }
    for page in "$TOP"/man/*; do [[ $(groff -man -ww -z "$page" 2>&1) == "" ]]; done
}

@test "help and version go to stdout, with status 0" {
    for program in oprec oprep; do
        for option in -h --help --usage -v --version; do
            $program $option >out 2>err
            grep -q $program out
            [[ ! -s err ]]
        done
    done
}

@test "every link between the documents leads somewhere" {
    for page in "$TOP"/README.md "$TOP"/docs/*.md; do
        while read -r target; do
            ls "${page%/*}/$target" >>found
        done < <(grep -oE '\]\([^)#:]+' "$page" | cut -c 3-)
    done
    between 20 "$(wc -l <found)" 1000
}

@test "configure names a missing library and its package" {
    [[ ! -f $TOP/config.status ]] || skip "the source folder is configured in place"
    run -1 "$TOP/configure" -q PFM_LIBS=-lno-such-library
    contains "$output" "install libpfm4-dev"
}

# completions LINE: what Tab offers at its end.
completions() {
    # shellcheck source=contrib/completion/oprec
    . "$TOP/contrib/completion/oprec"
    COMP_LINE=$1 COMP_POINT=${#1} "_${1%% *}"
    echo "${COMPREPLY[*]}"
}

@test "bash completes options, their values and event names" {
    [[ $(completions 'oprec --sys') == --system-wide ]]
    [[ $(completions 'oprec -e cycles,minor-f') == cycles,minor-faults ]]
    [[ $(completions 'oprec --events=major-f') == major-faults ]]
    [[ $(completions 'oprec -g ./app --sys') == "" ]]
    [[ $(completions 'oprep --format=fo') == folded ]]
    [[ $(completions 'oprep --by thread,h') == thread,host ]]
    [[ $(completions "oprep $TOP/tests/data/version-1/recording.data event:off") == off-cpu ]]
}
