#!/usr/bin/env bats
# The tests' own rules: a failure cannot turn into a skip or a pass, and only a near miss in time is
# tried again.
# shellcheck disable=SC2016 # the patterns and inner tests have their own dollars
load ../common

search_tests() { grep -rnE --include='*.bats' --include='*.bash' --exclude=suite.bats "$1" "$TOP/tests"; }

@test "no test skips because oprec or oprep failed" {
    run -1 search_tests '(^|[ (])opre[cp] [^"]*\|\| *skip'
}

@test "no setup_file skips, which bats 1.8 takes for a failure" {
    sed -sn '/^setup_file()/,/^}/p' "$TOP"/tests/*/*.bats >bodies
    grep -q setup_file bodies
    run -1 grep -E '^ *(need|need_[a-z]+)\b|\bskip\b' bodies
}

@test "no test looks for absent text in the output of a command whose status it drops" {
    run -1 search_tests 'lacks(_name)? "\$\([^<]'
}

@test "no test compares two results in a way that passes when both are empty" {
    run -1 search_tests 'diff( -[a-z]+)* (- )?<\(.*<\(|\| diff |\[\[ \$\(.*\) == "?\$\([^(]'
    run -1 same <(false) <(false)
    run -1 same <(echo 1) <(echo 2)
    run -1 equal null null
    run -1 contains text ""
}

@test "no test asks jq whether all rows pass, which is true of no rows" {
    run -1 search_tests "\\ball\\(|(\\||and) all['|)]"
}

@test "no test takes any failure for the one that it expects" {
    run -1 search_tests 'run ! (grep|opre[cp]|shows)'
}

@test "an unwanted name is found whole, and not within another" {
    never_names solve echo _dl_runtime_resolve_xsavec solver
    for text in solve 'main;solve 3' $'a\nsolve\nb'; do run -1 never_names solve echo "$text"; done
    run -1 never_names solve false
}

@test "the totals repeat why a test failed, and no other comment" {
    printf '%s\n' 'not ok 1 a' '# why' 'ok 2 b' '# aside' 'not ok 3 # SKIP c' '# aside' 'not ok - d' '# next.bats' >tap
    run -1 "$TOP/tests/tally" tap
    equal "$(grep FAILED <<<"$output")" $'FAILED: not ok 1 a\nFAILED:   # why\nFAILED: not ok - d'
    equal "${lines[-1]}" "1 passed, 2 failed"
}

# tries BODY: how often bats runs a failing test with that body while the hypervisor is busy.
tries() {
    printf '%s\n' "load '$TOP/tests/common'" "stolen() { echo \$((\$(wc -l <'$WORK/tries') * 10)); }" \
        "@""test inner {" "echo >>'$WORK/tries'" "$1" '}' >inner.bats
    : >tries
    ! env -i PATH="$PATH" BUILD="$WORK/bin" "$BATS_ROOT/bin/bats" inner.bats >inner.log 3>&- && wc -l <tries
}

@test "a near miss in time is tried again, and nothing else is" {
    mkdir bin
    printf '#!/bin/sh\nkill -SEGV $$\n' >bin/oprep
    chmod +x bin/oprep
    [[ $(tries 'timed 72 70 78') == 3 ]]
    [[ $(tries 'timed 72 0 78') == 1 ]]
    [[ $(tries 'between 72 70 78') == 1 ]]
    [[ $(tries 'oprep | cat') == 1 ]]
    [[ $(tries 'echo race >"${TSAN_OPTIONS#*=}.1"; timed 72 70 78') == 1 ]]
}

@test "a failure of oprep or jq fails the test where the shell drops its status" {
    [[ $(tries '[[ ! $(oprep missing) ]]') == 1 ]]
    [[ $(tries 'jq -n nonsense | cat') == 1 ]]
    run -1 tries 'run -1 oprep missing'
}

@test "a function's interruptions are the kernel's samples between two of its own, in its thread" {
    while read -r tid weight event name image; do
        printf 'a b 1/%s [000] 0.1: %s %s:\n\t1 %s+0x1 (%s)\n\t2 hot+0x1 (/a)\n\n' "$tid" "$weight" "$event" "$name" "$image"
    done >samples <<END
1 1 cpu-clock execve [kernel.kallsyms]
1 2 cpu-clock hot /a
1 4 cpu-clock schedule [kernel.kallsyms]
2 8 cpu-clock schedule [kernel.kallsyms]
1 16 off-cpu schedule [kernel.kallsyms]
1 32 cpu-clock __vdso_clock_gettime [vdso]
1 64 cpu-clock hot /a
1 128 cpu-clock schedule [kernel.kallsyms]
1 256 cpu-clock hotter /a
1 512 cpu-clock schedule [kernel.kallsyms]
1 1024 cpu-clock hot /a
1 2048 cpu-clock exit [kernel.kallsyms]
END
    [[ $(awk -v symbol=hot -f "$TOP/tests/live/interruptions.awk" samples) == 36 ]]
}
