#!/usr/bin/env bats
# How oprec --why runs oprep. What oprep then says is tested with oprep.
# shellcheck disable=SC2016,SC2154 # for the scripts; bats sets $stderr
load ../common
load recorder

# An oprec in ./alone, with no oprep beside it.
copy_oprec() { mkdir alone && cp "$BUILD/oprec" alone; }

# stand_in PATH: an oprep that only says how it was called.
stand_in() { printf '#!/bin/sh\necho "ran $0 $*"\nexit "${FAIL:-0}"\n' >"$1" && chmod +x "$1"; }

@test "--why gives oprep's answer on stderr in one screen, with the command's output and status" {
    run -7 --separate-stderr oprec --why sh -c './split 0.1 >/dev/null; echo out; exit 7'
    equal "$output" out
    contains "$stderr" "$(oprep --why)"
    contains "$stderr" hot
    lacks "$stderr" "oprec: warning"
    lacks "$stderr" "oprec: next"
    ((${#stderr_lines[@]} <= 25))
    contains "$(oprep --header)" "default-event: wall"
}

@test "--why finds its file by any name, and with --quiet says only the answer" {
    local name
    for name in -x 'a b' event:x '{' sleep; do
        run -0 oprec -q --why -o "$name" ./split 0.02
        [[ $output == *split* ]]
        lacks "$output" "oprec:"
    done
    mkdir folder
    run -0 oprec -q --why -d folder --repeat=2 ./split 0.02
    equal "$output" "$(oprep --why folder/oprec.data)"
}

@test "--why explains an attach that is interrupted, a command that is killed, and one that runs on" {
    start ./split 60
    launch oprec --why --pid=$!
    eventually has_samples
    stop
    contains "$(<said)" "$(oprep --why)"
    run -143 oprec --why sh -c 'sleep 0.1; kill $$'
    contains "$output" "$(oprep --why)"

    mkfifo gate
    start oprec -q --why --duration=100ms sh -c 'read -r _ <gate; exit 3' 2>said
    eventually test -s said
    echo >gate
    local status=0
    wait $! || status=$?
    equal "$status" 3
}

@test "--why with a baseline explains the command, and names the diff" {
    run -0 oprec --why --repeat=1 --baseline-command='sleep 0.01' ./split 0.05
    contains "$output" "$(oprep --why)"
    equal "${lines[-1]}" "oprec: next: oprep --diff oprec.data.old"
}

@test "--why takes the oprep beside oprec, then the one in PATH, and else says what to run" {
    copy_oprec
    mkdir other
    run -1 env PATH="$PWD/other" alone/oprec --why -o my.data /bin/false
    contains "$output" "oprep is neither beside oprec nor in PATH"
    contains "$output" "oprep --why my.data"
    stand_in other/oprep
    run -0 env PATH="$PWD/other" alone/oprec -q --why /bin/true
    equal "$output" "ran $PWD/other/oprep --why --no-pager oprec.data"
    stand_in alone/oprep
    ln -s alone/oprec link
    run -0 env PATH="$PWD/other" FAIL=9 ./link -q --why /bin/true
    contains "$output" "ran $(realpath alone)/oprep"
    contains "$output" "oprep ended with status 9"
}

@test "--why passes over an oprep beside oprec that is another user's" {
    need_root
    copy_oprec
    stand_in alone/oprep
    chown nobody alone/oprep
    run -0 alone/oprec -q --why ./split 0.02
    equal "$output" "$(oprep --why)"
}

@test "--why refuses what it could not explain, before the command runs" {
    mkfifo pipe
    refused "do not go together" oprec --why --count touch ran
    refused "do not go together" oprec --why --rotate=1s touch ran
    refused "standard output is not a file" oprec --why -o - touch ran
    refused "pipe is not a file" oprec --why -o pipe touch ran
    refused "/dev/null is not a file" oprec --why -o /dev/null touch ran
    [[ ! -e ran ]]
}
