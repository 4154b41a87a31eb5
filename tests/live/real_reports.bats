#!/usr/bin/env bats
# Reports on what only a real recording has: periods that vary, deep stacks and many binaries.
# shellcheck disable=SC2016 # awk and jq have their own dollars
load ../common

setup() {
    common_setup
    need_sampling
}

@test "page faults whose periods vary get percentages by weight" {
    workload faults
    oprec -q -e page-faults:u -F 2000 ./faults 60000 20000
    [[ $(oprep --dump | sed -n 's/^sample .* weight=\([0-9]*\).*/\1/p' | sort -u | wc -l) -gt 3 ]]
    between 0 "$(json '.events[0].weight as $all | [.rows[] | .percent[0] - 100 * .weight[0] / $all | fabs] | max' \
        -l --by=thread)" 0.001
    between 70000 "$(json '.events[0].weight')" 90000
    equal "$(oprep -l -n | awk '{ n += $1 } END { print n }')" "$(json '.events[0].samples')"
}

@test "a tree is pruned, and fits its terminal" {
    workload stacks
    oprec -q -g -F 3989 -e cpu-clock:u ./stacks 300 0.1
    COLUMNS=60 oprep --tree -n >tree
    contains "$(<tree)" leaf
    (($(wc -L <tree) <= 60 && $(wc -l <tree) < 25))
    between 95 "$(json '.rows[] | select(.symbol == "recurse").total_percent[0]' --callgraph)" 100
    between 95 "$(json '[.rows[].total_percent[0]] | max' --callgraph)" 100
}

@test "a build is reported with inlines, and each file is opened once" {
    need gcc strace
    strace -o /dev/null true || skip "needs ptrace"
    # shellcheck disable=SC2016
    CCACHE_DISABLE=1 oprec -q -g sh -c 'for name in costs tasks stacks split; do gcc -O2 -D_GNU_SOURCE -c "$0/$name.c"; done' \
        "$WORKLOADS"
    ASAN_OPTIONS=detect_leaks=0 strace -f -y -e trace=openat,execve -o calls oprep --callgraph --inline >report
    contains "$(<report)" cc1
    [[ $(grep -c execve calls) == 1 ]]
    grep -v O_PATH calls | grep -oE '<[^<]*(/cc1|\.debug)>$' | sort | uniq -c >opened
    contains "$(<opened)" cc1
    run -1 grep -v '^ *1 ' opened
}

@test "the names that threads give themselves are recorded byte for byte" {
    workload costs
    oprec -q -e cpu-clock:u ./costs 0 0 0 'w 12' $'\e[2J\a' $'bad\xff;"x,'
    equal "$(json '[.rows[] | select(.symbol == "serve").thread] | sort | tojson' -l --by=thread)" \
        '["\u001b[2J\u0007","bad\\xff;\"x,","w 12"]'
}
