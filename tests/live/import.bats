#!/usr/bin/env bats
# perf.data and folded text as input.
# shellcheck disable=SC2154
load ../common
load folded

# perf_counts KEY: perf report's samples for each symbol or image of ./perf.data, as NAME COUNT.
perf_counts() {
    perf report -i perf.data --stdio -q --no-children -g none -F "sample,$1" "${@:2}" 2>/dev/null |
        awk 'NF { print $NF, $1 }' | sort
}

# agrees_with_perf PROGRAM [OPREP-ARGUMENT...]: for every image, and the program's own functions.
agrees_with_perf() {
    local images symbols
    images=$(json '.rows[] | "\(.image | sub(".*/"; "")) \(.samples[0])"' "${@:2}" | sort)
    symbols=$(PROGRAM=/$1 json '.rows[] | select(.image | endswith(env.PROGRAM)) |
        "\(.symbol) \(.samples[0])"' --symbols "${@:2}" | sort)
    [[ $symbols ]]
    same <(perf_counts dso) - <<<"$images"
    # perf has its own names for stubs, and gives crt code to the symbol before it.
    same <(perf_counts sym --dsos "$1" | grep -E '^(hot|cold|leaf) ') <(grep -E '^(hot|cold|leaf) ' <<<"$symbols")
    [[ $(json .complete "${@:2}") == true ]]
}

whole_share() {
    oprep --format=folded "$@" | awk '{ all += $NF } /;main;outer;inner;leaf[ ;]/ { some += $NF }
        END { print 100 * some / all }'
}

@test "a flat perf.data has perf report's counts, from a file or a pipe, and as an archive" {
    need_perf
    workload split
    perf_record -e cpu-clock:u ./split 0.3
    agrees_with_perf split perf.data
    assert_split perf.data
    # shellcheck disable=SC2002
    same <(oprep --format=folded perf.data) <(cat perf.data | oprep --format=folded -)
    oprep --archive=converted.data perf.data
    agrees_with_perf split converted.data
}

@test "every function of a real program has perf report's count" {
    need_perf
    workload libc_tour -static
    perf_record -e cpu-clock:u -F 9999 ./libc_tour 0.3
    # Aliases of a function may go by either name, so compare by address.
    by_address() {
        awk 'NR == FNR { address[$3] = $1; next } $1 in address { count[address[$1]] += $2 }
            END { for (at in count) print at, count[at] }' <(nm libc_tour) - | sort
    }
    # perf gives the stubs to _init, which lies before them and has no size.
    perf_counts sym --dsos libc_tour | grep -v '^_init ' | by_address >theirs
    json '.rows[] | "\(.symbol) \(.samples[0])"' --symbols -e _init perf.data | by_address >ours
    between 15 "$(wc -l <ours)" 1000
    same theirs ours
}

@test "every view and output works on a perf.data" {
    need_perf
    workload stacks
    perf_record -e cpu-clock:u --call-graph dwarf --user-callchains -o old.data ./stacks thread 0.05
    perf_record -e cpu-clock:u --call-graph dwarf --user-callchains ./stacks chain 0.1
    for view in --symbols --details --callgraph --tree '--tree --invert' '--symbols --by=thread' \
        '--tree --inline' '--symbols --time=0-1h' --assembly '--symbols --format=csv' --format={svg,jsonl}; do
        # shellcheck disable=SC2086
        contains "$(oprep $view perf.data)" leaf
    done
    contains "$(oprep --lines perf.data)" burn.h
    contains "$(oprep --source perf.data)" "volatile int i"
    contains "$(oprep --header perf.data)" "$(uname -r)"
    contains "$(oprep --format=pprof perf.data | zcat | tr -d '\0')" leaf
    oprep -o page.html perf.data
    contains "$(head -c 200 page.html)" "<html"
    [[ $(json '.rows[] | select(.symbol == "leaf") | .new > .old' --diff=old.data perf.data) == true ]]
    oprep --archive=converted.data perf.data
    oprep --format=folded perf.data >before
    rm -r stacks .debug
    same before <(oprep --format=folded converted.data)
}

@test "the pipe layout is read" {
    need_perf
    workload split
    perf_record -e cpu-clock:u -o - ./split 0.3 >perf.data
    agrees_with_perf split perf.data
    [[ $(json '.events[0].name' - <perf.data) == cpu-clock:u ]]
}

@test "a pipe from this machine, which has no build IDs, has its vDSO and kernel named" {
    need_perf
    need_sampling kernel
    workload stacks
    # At this rate perf's ring lasts 120 ms. If it filled, the program's mappings could be lost.
    perf_record -e cpu-clock -F 999 --call-graph dwarf,4096 -o - sh -c './stacks clock 0.1; ./stacks syscall 0.1' |
        oprep --format=folded - >folded
    expect 15 ';main;clock_loop;[^;]*clock_gettime[^;]*;[^;]*clock_gettime'
    grep -q '^0* T _text$' /proc/kallsyms || whenever sys_clock_gettime ';main;(system_calls|clock_loop);.*sys_clock_gettime'
}

@test "a compressed perf.data is read" {
    need_perf
    built_with HAVE_ZSTD || skip "built without libzstd"
    perf version --build-options | grep -q 'zstd.* on ' || skip "needs a perf with zstd"
    workload stacks
    perf_record -z -e cpu-clock:u --call-graph dwarf --user-callchains ./stacks chain 0.2
    agrees_with_perf stacks perf.data
    between 95 "$(whole_share perf.data)" 100
}

@test "several events keep their own counts" {
    need_perf
    workload split
    perf_record -e cpu-clock/period=500000/u -e page-faults/period=1/u ./split 0.1
    expected=$(perf script -F event | sort | uniq -c | awk '{ sub(/:$/, "", $2); print $2, $1 }' | sort)
    [[ $(wc -l <<<"$expected") == 2 ]]
    [[ $(json '.events[] | "\(.name) \(.samples)"' perf.data) == "$expected" ]]
}

@test "frame-pointer stacks are read" {
    need_perf
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    workload stacks -fno-omit-frame-pointer
    perf_record -g -e cpu-clock:u --user-callchains ./stacks chain 0.2
    agrees_with_perf stacks perf.data
    between 95 "$(whole_share perf.data)" 100
}

@test "perf's build-ID cache serves for a binary that was rebuilt" {
    need_perf
    workload stacks
    perf_record -e cpu-clock:u --call-graph dwarf --user-callchains ./stacks chain 0.2
    rm stacks
    workload stacks -O0
    between 95 "$(whole_share perf.data)" 100
    rm -r .debug
    never_prints ";leaf" oprep --format=folded perf.data
}

@test "kernel samples have perf report's count" {
    need_perf
    need_sampling kernel
    perf_record -e cpu-clock dd if=/dev/zero of=/dev/null bs=64k count=40000 status=none
    expected=$(perf script -F ip | grep -Ec '^ *(ffff|c0)[0-9a-f]{12,14}$')
    between "$expected" "$(json '[.rows[] | select(.image | test("vmlinux|kernel")) | .samples[0]] | add' perf.data)" "$expected"
}

@test "a cut perf.data is read as far as it goes, and says so" {
    need_perf
    workload split
    perf_record -e cpu-clock:u ./split 0.3
    head -c 20001 perf.data >cut.data
    [[ $(json .complete cut.data) == false ]]
    # Each sample takes 40 bytes, and the header and mappings less than 4,000.
    between 400 "$(json '.events[0].samples' cut.data)" 500
    contains "$(json '.warnings[], .more_warnings[]?' cut.data)" "cut"
    head -c 60 perf.data >cut.data
    run -1 oprep cut.data
    contains "$output" "cut or damaged"
}

@test "a group member that is only counted, and a folder's part, are named" {
    need_perf
    workload split
    perf_record -e '{cpu-clock:u,page-faults:u}:S' ./split 0.1
    contains "$(json '.warnings[], .more_warnings[]?' perf.data)" "was counted, not sampled"
    perf record -h 2>&1 | grep -q -e --threads || skip "needs perf record --threads"
    perf_record --threads -e cpu-clock:u -o folder ./split 0.2
    run -1 oprep folder/data
    contains "$output" "perf inject -i FOLDER | oprep -"
    perf inject -i folder >joined.data
    timed 70 "$(share hot joined.data)" 80
}

@test "the counts of perf stat are refused by name" {
    need_perf
    perf stat record -e task-clock:u true 2>/dev/null
    run -1 oprep perf.data
    contains "$output" "perf stat"
}

@test "recordings from other machines have their known sample counts" {
    [[ -f $OPREC_PERF_SAMPLES/expected.tsv ]] ||
        skip "set OPREC_PERF_SAMPLES to a folder of perf.data files with an expected.tsv"
    checked=0
    while read -r file samples; do
        between "$samples" "$(json '[.events[].samples] | add' "$OPREC_PERF_SAMPLES/$file")" "$samples"
        checked=$((checked + 1))
    done < <(tail -n +2 "$OPREC_PERF_SAMPLES/expected.tsv")
    ((checked > 0))
}

clean_text() { printf '%s\n' 'app;[truncated];work 5' 'app;main;std::map<int, char>::at 25' 'app;main;work 70'; }

@test "folded text is a profile" {
    clean_text >stacks.txt
    [[ $(json '.events[0].samples' stacks.txt) == 100 ]]
    timed 75 "$(share work stacks.txt)" 75
    [[ $(json '.rows[] | select(.symbol == "main") | .total_samples[0]' --callgraph stacks.txt) == 95 ]]
    same <(oprep --format=folded - <stacks.txt | sort) <(clean_text | sort)
}

@test "folded text is read as people save it" {
    printf '\xef\xbb\xbfapp;main;work 30  \r\n# interval: 100\r\n\r\n  app; main ;work\t40\r\n \t\napp;idle 0\r' >saved.txt
    printf 'app;main;std::map<int, char>::at   25\t\napp;[truncated];work 5' >>saved.txt
    same <(oprep --format=folded saved.txt | sort) <(clean_text | sort)
}

@test "a control character stays in its name, and a second column of counts is pointed out" {
    printf 'app;bell\a 1\n' >bell.txt
    [[ $(json '.events[0].samples' bell.txt) == 1 ]]
    printf 'app;main;work 30 45\n' >two.txt
    contains "$(json '.warnings[], .more_warnings[]?' two.txt)" "two numbers"
}

@test "a database's escaped rows and huge counts are read" {
    printf '%s\t%s\n' "app;f<\\'a>;Vendor\\\\Class" 9000000000000 >rows.tsv
    [[ $(oprep --format=folded rows.tsv) == "app;f<'a>;Vendor\\Class 9000000000000" ]]
}

@test "our own folded output reads back unchanged" {
    need_sampling
    workload stacks
    oprec -g -e cpu-clock sh -c './stacks thread 0.05; ./stacks 200k 0.05; ./stacks jit 0.05'
    oprep --format=folded >first
    oprep --format=folded first >second
    same <(sort first) <(sort second)
    contains "$(cat second)" "[truncated]"
}

@test "a malformed line is reported with its number" {
    for line in 'app;main' 'app;main 1.5' 'app;main -3' '12' 'app;main 99999999999999999999'; do
        printf 'app;work 1\r\n\r\n%s\r\n' "$line" >bad.txt
        run -1 oprep bad.txt
        contains "$output" "line 3"
    done
    clean_text | iconv -t UTF-16 >wide.txt
    run -1 oprep wide.txt
    contains "$output" "UTF-16"
}

@test "folded text past a limit is refused" {
    awk 'BEGIN { printf "app"; for (i = 0; i < 16384; i++) printf ";f"; print " 1" }' >deep.txt
    [[ $(json '.events[0].samples' deep.txt) == 1 ]]
    sed -i 's/;/;f;/' deep.txt
    run -1 oprep deep.txt
    contains "$output" "deeper than 16384"
    run -1 sh -c "{ echo 'app;f 1'; tr '\\0' x </dev/zero; } | oprep -"
    contains "$output" "line 2 is longer"
}
