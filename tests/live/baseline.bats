#!/usr/bin/env bats
# oprec --baseline, and what a plain run says.
# shellcheck disable=SC2016 # for the scripts
load ../common
load recorder

two_scripts() {
    printf '#!/bin/sh\nread -r line\necho "$0 $* $line" >>log\nexec ./split 0.02\n' | tee old >new
    chmod +x old new
}

@test "--baseline runs both programs in turns, and prints a diff command that works" {
    two_scripts
    echo text >input
    run -0 oprec --baseline=./old -o "a b" ./new one two <input
    equal "$(<log)" "$(for _ in 1 2 3 4 5; do printf './%s one two text\n' old new; done)"
    [[ ${lines[-1]} == "oprec: next: oprep --diff 'a b.old' 'a b'" ]]
    [[ $(grep -c 'in 5 runs' <<<"$output") == 2 ]]
    contains "$(oprep --header "a b.old")" "./old one two"
    never_prints "./old" oprep --header "a b"
    run -0 oprep --diff "a b.old" "a b"
    contains "$output" hot
}

@test "--baseline keeps the last recording, and takes --repeat" {
    two_scripts
    oprec -q true
    cp oprec.data before
    oprec -q --baseline=./old --repeat=2 ./new </dev/null
    [[ $(wc -l <log) == 4 ]]
    cmp before oprec.data.old.old
}

@test "--baseline refuses what cannot give two recordings, and passes a failure on" {
    refused "needs a command" oprec --baseline=true -p $$
    refused "two files" oprec --baseline=true -o - true
    refused "do not go together" oprec --baseline=true --append true
    refused "do not go together" oprec --baseline=true --count true
    echo notes >oprec.data.old
    refused "is not a recording" oprec --baseline=true true
    rm oprec.data.old
    run -127 oprec --baseline=./missing true
    [[ ! -e oprec.data && ! -e oprec.data.old ]]
    run -1 oprec --baseline=false --repeat=1 true
    contains "$output" "false exited with status 1"
}

@test "a fallback is a few words if no event was named, and a warning if one was" {
    [[ ! -e /sys/bus/event_source/devices/cpu && $(uname -m) == x86_64 ]] || skip "needs a machine without a PMU"
    run -0 oprec ./split 0.02
    contains "$output" "(no cycle counter"
    lacks "$output" "in place of"
    never_prints "in place of" warnings
    run -0 oprec -V ./split 0.02
    contains "$output" "in place of cycles"
    run -0 oprec -e cycles ./split 0.02
    contains "$output" "warning: using cpu-clock in place of cycles"
    lacks "$output" Also
}

@test "--baseline-command runs a line of its own, with no shell" {
    printf '#!/bin/sh\nprintf "<%%s>" "$@" >>log\necho >>log\n' >args
    chmod +x args
    run -0 oprec --baseline-command=" ./args 'a b' \"c|d\" e\\>f \$HOME * g''h " ./args new
    equal "$(<log)" "$(for _ in 1 2 3 4 5; do printf '%s\n' '<a b><c|d><e>f><$HOME><*><gh>' '<new>'; done)"
    [[ ${lines[-1]} == "oprec: next: oprep --diff oprec.data.old" ]]
    contains "$(oprep --header oprec.data.old)" "./args 'a b'"
}

@test "--baseline-command refuses a line that would not run as it reads" {
    refused "the line is empty" oprec --baseline-command=' ' touch ran
    refused "is not closed" oprec --baseline-command="true 'a" touch ran
    refused "is not closed" oprec --baseline-command='true "a\"' touch ran
    refused "ends in a backslash" oprec --baseline-command="true a\\" touch ran
    refused "an empty word" oprec --baseline-command="true '' a" touch ran
    refused "an empty word" oprec --baseline-command='true ""' touch ran
    for operator in '|' '>' '<' '&' ';'; do
        refused "so $operator would be an argument" oprec --baseline-command="true 2${operator}a" touch ran
    done
    refused "env A=b" oprec --baseline-command='A=b true' touch ran
    refused "do not go together" oprec --baseline-command='true a' --baseline=true touch ran
    refused "do not go together" oprec --baseline-command=true --count touch ran
    refused "needs a command" oprec --baseline-command=true -p $$
    [[ ! -e ran && ! -e oprec.data ]]
}

@test "attaches are compared by wall time, as their length says nothing" {
    start sleep 60
    eventually is_blocked_in sleep $!
    oprec -q --wall --pid=$! --duration=200ms
    oprec -q --wall --pid=$! --duration=200ms
    equal "$(json '[.event, .elapsed.old, .elapsed.significant] | tojson' --diff=oprec.data.old)" '["wall",null,false]'
    equal "$(json .event --diff=oprec.data.old event:elapsed)" elapsed
}
