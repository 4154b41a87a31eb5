#!/usr/bin/env bats
# --hide, --inclusive, and how text fits a terminal, on folded stacks whose answers are exact.
load ../common

setup() {
    common_setup
    cat >p.folded <<'END'
app;main;parse;malloc 300
app;main;parse 100
app;main;solve;solve;solve;malloc 200
app;main;solve;solve 350
app;malloc 50
END
}

rows() { json '[.rows[] | "\(.symbol) \(.samples[0]) \(.total_samples[0] // "")"] | join(",")' "$@" p.folded; }

@test "a hidden frame's cost goes to its caller, and a stack with nothing left keeps its leaf" {
    [[ $(rows --hide='^malloc$') == "solve 550 ,parse 400 ,malloc 50 " ]]
    [[ $(rows --hide=malloc --hide=solve) == "main 550 ,parse 400 ,malloc 50 " ]]
    [[ $(rows --hide=malloc --focus=malloc -i parse) == "parse 300 " ]]
    run -0 oprep --hide='solve|malloc' --format=folded p.folded
    contains "$output" "main 550"
    run -0 oprep --hide=solve --format=svg p.folded
    lacks "$output" solve
    run -2 oprep --hide=solve --dump p.folded
}

@test "--inclusive counts recursion once, sorts by total, and -i only picks rows" {
    [[ $(rows --inclusive) == "main 0 950,malloc 550 550,solve 350 550,parse 100 400" ]]
    [[ $(rows --inclusive -i solve) == "solve 350 550" ]]
    [[ $(rows --inclusive -t 60) == "main 0 950" ]]
    run -2 oprep --inclusive --details p.folded
}

@test "an inclusive diff finds the caller that grew" {
    sed 's/parse;malloc 300/parse;malloc 900/' p.folded >new.folded
    [[ $(json '[.rows[] | select(.significant) | "\(.symbol) \(.change)"] | sort | join(",")' --diff=p.folded new.folded --inclusive) == \
        "main 600,malloc 600,parse 600" ]]
}

@test "long names fit, stay distinct and keep their own name; -D and JSON have them whole" {
    local type='std::map<std::vector<int, std::allocator<int> >, std::vector<long, std::allocator<long> >, std::less<std::vector<int, std::allocator<int> > > >'
    printf 'main;app::Table<%s, %s>::look_up(%s const&) 100\n' "$type" int "$type" "$type" long "$type" >long.folded
    local view
    for view in -l --tree -c --inclusive --diff=long.folded; do
        COLUMNS=80 oprep -n "$view" long.folded >narrow
        between 1 "$(wc -L <narrow)" 80
        [[ $(grep -o '[^ ]*look_up.*' narrow | sed 's/ \[self\]//' | sort -u | wc -l) == 2 ]]
        between 1 "$(COLUMNS='' oprep -n "$view" long.folded | wc -L)" 160
    done
    oprep -l -D normal long.folded | grep -F "look_up($type const&)"
    json '.rows[].symbol' -l long.folded | grep -F "look_up($type const&)"
}

@test "only a report longer than the terminal goes through the pager" {
    need script
    seq -f 'f%g 100' 100 >many.folded
    on_terminal() { script -qec "stty rows 24 cols 80; $1" /dev/null </dev/null; }
    export OPREP_PAGER='cat >paged'
    on_terminal 'oprep -l p.folded' | grep solve
    on_terminal 'oprep -l --no-pager many.folded' | grep f100
    [[ ! -e paged ]]
    on_terminal 'oprep -l many.folded'
    grep f100 paged
    OPREP_PAGER=no-such-pager on_terminal 'oprep -l many.folded' | grep f100
    OPREP_PAGER=true on_terminal 'oprep -l many.folded'
}

@test "--latency gives a serial phase its share of the elapsed time" {
    awk 'function put(cpu, ms, name) {
             printf "app 7/%d [00%d] %.6f: 1000000 cpu-clock:\n\t1000 %s (/nowhere/app)\n\n", 7 + cpu, cpu, 1 + ms / 1000, name
         }
         BEGIN { for (ms = 0; ms < 400; ms++) put(0, ms, "serial")
                 for (; ms < 800; ms++) { put(0, ms, "parallel"); put(1, ms + 0.3, "parallel") } }' >script.txt
    [[ $(json '.rows[] | select(.symbol == "serial").percent[0] | round' -l script.txt) == 33 ]]
    [[ $(json '.rows[] | select(.symbol == "serial").percent[0]' --latency script.txt) == 50 ]]
}

@test "a view or filter that needs more than was recorded says how to record it" {
    run -1 oprep --waits p.folded
    contains "$output" "oprec --wall"
    run -1 oprep span:request --slowest=5 p.folded
    contains "$output" "--span=FUNCTION"
    run -2 oprep --slowest=5 p.folded
    local view
    for view in --spans --branches; do
        run oprep "$view" p.folded
        [[ $status == [01] && $output == *oprec* ]]
    done
}
