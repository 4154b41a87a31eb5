#!/usr/bin/env bats
# A name in a profile specification, just as a report prints it, picks that thing.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

setup() {
    common_setup
    forge <<'END'
label flags -O2,-g
event cpu/event=1,umask=2/
thread a,b
span 0 10000 get(a,b)
run 0 10000 pair
span 10000 20000 b)
run 10000 20000 tail
span 20000 30000 get(*)
run 20000 30000 star
span 30000 40000 db::get[0]
run 30000 40000 scoped
count 40000 1 counted
thread b
run 0 10000 other
END
}

picked() { json '[.rows[].symbol] | sort | join(" ")' --symbols "$@"; }

@test "a recorded name is neither a list nor a glob" {
    equal "$(picked 'span:get(a,b)')" pair
    equal "$(picked 'span:get(*)')" star
    equal "$(picked 'span:db::get[0]')" scoped
    equal "$(picked 'span:get(a,b)' 'span:b)')" 'pair tail'
    equal "$(picked comm:a,b)" 'counted pair scoped star tail'
    equal "$(picked event:cpu/event=1,umask=2/)" counted
    equal "$(picked label:flags=-O2,-g comm:b)" other
}

@test "other words are lists and globs, in which a comma can be escaped" {
    equal "$(picked 'span:get*')" 'pair star'
    equal "$(picked 'span:b), db::get[0]')" 'scoped tail'
    equal "$(picked 'span:get(a\,b),b)')" 'pair tail'
}

@test "a word that matches only as a list of which a part is missing gets a warning" {
    run -0 --separate-stderr oprep --symbols 'span:put(a,b)'
    contains "$stderr" "'put(a' matches nothing"
}
