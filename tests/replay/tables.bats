#!/usr/bin/env bats
# What every table takes: --top, --by, --sort and Markdown. views_test.c and hardware_views_test.c
# have the tables that a script cannot forge.
# shellcheck disable=SC2016 # jq has its own dollars, and Markdown its backticks
load ../common

# shop SOLVE: two threads that work, one of them for SOLVE ms in solve, and one that only idles.
shop() {
    cat <<END
wall
thread boss
span 0 400000 open
samples 300 main;parse
wait 300000 400000 main;fetch lock clerk serve;give
samples $1 main;solve
thread clerk
span 0 50000 open
span 100000 300000 sell
run 0 50000 serve;parse
wait 50000 80000 serve;pack runnable
wait 80000 100000 serve;parse runnable
wait 100000 300000 serve;nap sleep
thread spare
wait 0 900000 serve;nap sleep
END
}

setup() {
    common_setup
    shop 400 | forge
}

TABLES=('' --symbols --details --lines --callgraph --tree --invert --processes --waits --spans)

# rows FIELDS OPREP-ARGUMENT...: those fields of each row.
rows() { json "[.rows[] | [$1] | map(tostring) | join(\" \")] | join(\",\")" "${@:2}"; }
squeezed() { oprep "$@" | tr -s ' ' | sed 's/^ //'; }

@test "--top keeps the first rows with their percentages, and says once how many are left" {
    [[ $(rows '.symbol, .percent[0]' -l --top=2) == 'solve 20,parse 17.5' ]]
    same <(squeezed -l --top=2 | tail -n 3) - <<'END'
400ms 20.00 solve
350ms 17.50 parse
4 more; --top=6 shows them
END
    for view in --symbols --details --lines --callgraph --waits --spans '' --diff=oprec.data; do
        same <(json '.rows[:1]' ${view:+"$view"}) <(json .rows ${view:+"$view"} --top=1)
        [[ $(oprep ${view:+"$view"} --top=1 -n --format=csv | grep -cvF '[total]') == 1 ]]
        for format in text markdown; do
            [[ $(oprep ${view:+"$view"} --top=1 --format=$format | grep -c ' more; ') == 1 ]]
        done
    done
    never_prints ' more' oprep -l --top=6
    [[ $(rows '.symbol, (.callers | length)' -c --top=2) == 'solve 1,parse 2' ]]
}

@test "--top in a tree keeps the heaviest nodes under their ancestors" {
    [[ $(rows '.symbol, .depth, .parent, .total_percent[0]' --tree --top=4) == \
        'main 0 null 40,solve 1 0 20,parse 1 0 15,serve 0 null 15' ]]
    [[ $(rows '.symbol, .parent' --invert --top=4) == 'solve null,main 0,parse null,main 2' ]]
    [[ $(rows '.symbol, .parent' --tree --top=4 -r) == 'serve null,main null,parse 1,solve 1' ]]
}

@test "--top overrides the default limits, and counts annotated functions" {
    printf '%s\n' 'samples 2000 main;big' "samples 1 main;f"{1..12}$'' | forge
    [[ $(json '.rows | length' --tree) == 3 && $(json '.rows | length' --tree --top=9) == 9 ]]
    [[ $(oprep --diff=oprec.data -n | wc -l) == 2 && $(oprep --diff=oprec.data -n --top=9 | wc -l) == 10 ]]
    [[ $(oprep --source | grep -c total:) == 1 && $(oprep --source --top=12 | grep -c total:) == 12 ]]
    contains "$(oprep --source --top=12)" 'Functions left out: 1.'
}

@test "--top, --sort and --by are refused where they mean nothing" {
    for case in --top={0,-1,x,1.5,99999999999}':whole number' '--top=1 --format='{svg,pprof,folded}':no rows' \
        '--top=1 --'{header,dump}':no rows' '--spans --sort=image:sorted by image' \
        '--diff=oprec.data --sort=vma:sorted by vma' '--diff=oprec.data --by=run:cannot be matched'; do
        read -ra words <<<"${case%:*}"
        run -2 oprep "${words[@]}"
        contains "$output" "${case##*:}"
    done
}

@test "--sort and -r order waits, spans and the siblings of a tree, and idle threads stay last" {
    [[ $(rows .symbol --waits --sort=symbol) == fetch,nap,pack,parse,nap ]]
    [[ $(rows '.symbol, .thread' --waits --by=thread -r) == 'parse clerk,pack clerk,fetch boss,nap clerk,nap spare' ]]
    [[ $(rows .name --spans -r) == sell,open ]]
    [[ $(rows .symbol --tree --sort=symbol comm:boss) == 'main,fetch,[lock],parse,solve' ]]
}

@test "--by splits every table, and its parts add up" {
    local weight='[.rows[] | .weight[0] // .total_ns] | add'
    for view in "${TABLES[@]}"; do
        for by in thread process cpu,core run,host; do
            equal "$(json "$weight" ${view:+"$view"} --by=$by)" "$(json "$weight" ${view:+"$view"})"
        done
        [[ $(json '[.rows[].thread] | unique | .[:2] | join(" ")' ${view:+"$view"} --by=thread) == 'boss clerk' ]]
        contains "$(oprep ${view:+"$view"} --by=thread)" '100/101 clerk'
        contains "$(oprep ${view:+"$view"} --by=thread --format=markdown)" 100/101
    done
    [[ $(rows '.name, .thread, .total_ns / 1e6' --spans --by=thread) == 'open boss 400,sell clerk 200,open clerk 50' ]]
}

@test "a diff by thread has rows and a total for each name, and the same verdict" {
    shop 800 | forge new.data
    local diff=(--diff=oprec.data new.data event:cpu-clock)
    [[ $(rows '.symbol, .thread, .old / 1e6, .new / 1e6, .significant' "${diff[@]}" --by=thread) == \
        'solve boss 400 800 true,parse boss 300 300 false,parse clerk 50 50 false' ]]
    [[ $(json '[.total, .totals[] | "\(.thread) \(.old / 1e6) \(.new / 1e6)"] | join(",")' "${diff[@]}" --by=thread) == \
        'null 750 1150,boss 700 1100,clerk 50 50' ]]
    contains "$(squeezed "${diff[@]}" --by=thread)" 'slower app/boss [total]'
    for options in '' --by=thread --by=cpu,process '--top=1 -r'; do
        read -ra words <<<"$options"
        run -3 oprep "${diff[@]}" --fail-above=99 "${words[@]}"
        contains "$output" 'solve is 100.0% slower'
        run -0 oprep "${diff[@]}" --fail-above=101 "${words[@]}"
    done
}

@test "idle threads' rows come last and apart, and their percentages are of everything" {
    [[ $(rows '.symbol, .idle, .percent[0]' -l --focus=nap --global-percent) == '[sleep] false 10,[sleep] true 45' ]]
    for view in '' --symbols --details --lines --callgraph --tree --invert --waits '--waits --by=thread'; do
        read -ra words <<<"$view"
        [[ $(json '[.rows[].idle] | . == sort and any and (all | not)' "${words[@]}") == true ]]
        [[ $(oprep "${words[@]}" | grep -c '^-- threads that only idled$') == 1 ]]
        never_prints 'only idled' oprep "${words[@]}" comm:spare
    done
    [[ $(json 'any(.rows[]; has("idle"))' -l event:cpu-clock) == false ]]
}

@test "idle threads do not push working ones under a default threshold" {
    printf '%s\n' wall 'samples 9 main;work' 'wait 9000 12000 main;fetch lock' 'thread spare' \
        'wait 0 900000000 serve;nap sleep' | forge
    contains "$(oprep --tree)" fetch
    contains "$(oprep --waits)" fetch
    contains "$(oprep --source)" 'work total:'
}

@test "like processes that got a sample or none by chance are idle together, or not at all" {
    # naps SAMPLED: of four processes that sleep for 300 ms, so many have a sample.
    naps() {
        printf '%s\n' wall 'samples 900 main;work'
        for i in 1 2 3 4; do
            echo "exec ${i}000000 20$i sleep $i"
            ((i > $1)) || echo "run ${i}000000 ${i}001000 main"
            echo "wait ${i}001000 ${i}301000 main;nap sleep"
        done
        printf '%s\n' 'exec 0 300 sleep' 'wait 0 9000000 main;doze sleep'
    }
    naps 3 | forge
    [[ $(rows '.symbol, .count, .idle' --waits) == 'nap 4 false,doze 1 true' ]]
    naps 1 | forge
    [[ $(rows '.symbol, .count, .idle' --waits) == 'doze 1 true,nap 4 true' ]]
}

@test "so are the workers of a pool, but a main thread is not judged with its helpers" {
    # pool SAMPLED: of eight workers that sleep for 300 ms, so many have a sample.
    pool() {
        printf '%s\n' wall 'samples 900 main;work' 'thread watcher' 'wait 0 300000 main;doze sleep'
        for i in {1..8}; do
            echo "thread worker~$i"
            ((i > $1)) || echo "run 0 1000 serve"
            echo "wait 1000 301000 serve;nap sleep"
        done
    }
    pool 6 | forge
    [[ $(rows '.symbol, .count, .idle' --waits) == 'nap 8 false,doze 1 true' ]]
    pool 1 | forge
    [[ $(rows '.symbol, .count, .idle' --waits) == 'nap 8 true,doze 1 true' ]]
    printf '%s\n' wall 'thread app' 'run 0 1000 main' 'wait 1000 301000 main;nap sleep' \
        'thread app~2' 'wait 0 300000 watch;doze sleep' | forge
    [[ $(rows '.symbol, .idle' --waits) == 'nap false,doze true' ]]
}

@test "a process that waits while no other works is not idle, but its shell is" {
    # script START: a sleep of 3 s from then, and a second of work after 3 s.
    script() {
        printf '%s\n' wall 'wait 0 6000000 main;reap child' "exec $1 200 sleep" \
            "wait $1 $(($1 + 3000000)) main;nap sleep" "exit $(($1 + 3000000))" \
            'exec 3000000 201 xz' 'run 3000000 4000000 main;pack' 'exit 4000000'
    }
    script 0 | forge
    [[ $(rows '.symbol, .idle' --waits) == 'nap false,reap true' ]]
    script 2000000 | forge
    [[ $(rows '.symbol, .idle' --waits) == 'reap true,nap true' ]]
}

@test "-i and -e find a wait by its kind and by the function that waited, in every table" {
    local total='[.rows[] | .weight[0] // .total_ns] | add'
    for view in --symbols --lines --waits; do
        equal "$(json "$total" $view -i fetch)" 100000000
        equal "$(json "$total" $view -i '[sleep]')" 1100000000
        equal "$(json "$total" $view -i 'nap,fetch' -e '[sleep]')" 100000000
        equal "$(json "$total" $view -i '[sleep],[lock]' -e nap)" 100000000
    done
    [[ $(rows .name --spans -i nap) == sell ]]
    [[ $(rows '.symbol, .new' --diff=oprec.data event:wall -i '[lock]') == 'fetch 100000000' ]]
    contains "$(oprep --source -i '[lock]' 2>&1)" '<fetch>'
}

@test "the summary names a run that has several programs" {
    printf '%s\n' 'samples 2 main' 'exec 3000 200 cc' 'run 3000 5000 main' | forge
    contains "$(squeezed --by=run)" '4 100.00 run 1'
}

@test "a run without wakers does not say outside, though another has them" {
    local waits=('samples 9 main;work' 'wait 9000 39000 main;fetch lock')
    printf '%s\n' wall "${waits[0]}" 'wait 9000 29000 main;fetch lock' | forge && mv oprec.data without
    printf '%s\n' wall 'meta wakers yes' "${waits[@]}" | forge
    [[ $(rows '.wakers[] | .symbol, .total_ns' --waits oprec.data without) == 'outside 30000000 [unknown] 20000000' ]]
    contains "$(oprep --waits without oprec.data)" '20.0 ms ended in a run that did not record by whom'
}

@test "a wait that idle and working threads share has a row among each" {
    [[ $(rows '.total_ns, .idle' --waits -i nap) == '200000000 false,900000000 true' ]]
    same <(squeezed --processes --by=thread | tail -n 2) - <<'END'
-- threads that only idled
900 ms 45.00 45.00 100/102 spare app
END
}

@test "like commands are counted together only if the filters leave something of them" {
    printf '%s\n' 'thread make' 'exec 1000 200 cc a.c' 'run 1000 9000 main' 'exec 10000 201 cc -g a.c' \
        'run 10000 19000 main' 'exec 20000 202 cc -O a.c' 'run 20000 29000 main' | forge
    contains "$(oprep --processes)" '3 x cc'
    equal "$(squeezed --processes --time=10ms-20ms | tail -n 1)" '9.00 ms 100.00 100.00 10.0 ms 19.0 ms+ cc a.c'
    never_prints ' x cc' oprep --processes --time=10ms-20ms
}

@test "workers that sampling puts on both sides of the line are all working" {
    awk 'BEGIN { print "wall"; for (i = 0; i < 20; i++) { ran = i < 3 ? 2000 : 5000
        print "thread w" i "\nrun 0", ran, "serve\nwait", ran, 1800000, "serve;rest poll" }
        print "thread spare\nwait 0 1800000 serve;nap sleep" }' | forge
    [[ $(rows '.symbol, .count, .idle' --waits) == 'rest 20 false,nap 1 true' ]]
}

@test "annotation charges a wait to the function that waited, and lists idle threads last" {
    [[ $(oprep --source 2>&1 | grep -o '<[^>]*>' | xargs) == '<nap> <solve> <parse> <fetch> <pack>' ]]
    printf '%s\n' wall 'samples 9 main;work' 'thread spare' 'wait 0 900000 serve;nap sleep' | forge
    [[ $(oprep --source 2>&1 | grep -o '<[^>]*>' | xargs) == '<work> <nap>' ]]
    [[ $(oprep --source --inclusive 2>&1 | grep -o '<[^>]*>' | xargs) == '<work> <nap>' ]]
    run -2 oprep --source --by=thread
    contains "$output" 'does not go with --by'
}

@test "a table says when a filter does not mean for it what it does for samples" {
    contains "$(oprep --spans --time=0.15-0.2)" 'counts whole'
    contains "$(oprep --waits --by=cpu)" 'is on no CPU'
    contains "$(oprep --waits event:cycles 2>&1)" 'event: has no effect'
    run -0 oprep --waits event:off-cpu
    lacks "$output" 'no effect'
    run -1 oprep -l event:cpu-clock --time=0.31-0.39
    contains "$output" 'as no sample was taken then'
}

@test "people see runnable time as one row, and nobody is told of wakers that were not recorded" {
    [[ $(squeezed --waits | grep runnable | tail -n +2) == '50.0 ms 2 20.0 ms 30.0 ms 30.0 ms runnable [any function]' ]]
    printf '%s\n' wall 'samples 9 main' 'wait 9000 20000 main;fetch lock' | forge
    [[ $(json '.rows[0].wakers[0].symbol' --waits) == '[unknown]' ]]
    contains "$(oprep --waits --format=csv)" ',[unknown],'
}

@test "an empty CSV has the titles of its view" {
    for view in "${TABLES[@]}"; do
        same <(oprep ${view:+"$view"} --format=csv --by=cpu | head -n 1) <(oprep ${view:+"$view"} --format=csv --by=cpu -t 100 | head -n 1)
    done
    [[ $(oprep --spans -t 100 --format=csv) == name,count,total_ns,p50_ns,p99_ns,max_ns,unfinished,cpu_ns,wait_ns ]]
    truncate -s 16 oprec.data
    [[ $(oprep --tree --format=csv) == symbol,image,samples,weight,percent,total_samples,total_weight,total_percent,depth,parent ]]
}

@test "Markdown has a list, a table for each heading, notes and warnings" {
    oprep --invert --top=99 --focus=nap -o report.md
    grep -qxF -- '- **Command**: `./app`' report.md
    same <(sed -n '/^|/,$p' report.md | grep -v '^>' | cat -s | head -n 13) - <<'END'
| total | % | self | self % | symbol name |
|--:|--:|--:|--:|---|
| 200ms | 18.18 | 200ms | 18.18 | `[sleep]` |
| 200ms | 18.18 | 0 | 0.00 | &emsp;`nap` |
| 200ms | 18.18 | 0 | 0.00 | &emsp;&emsp;`serve` |

#### threads that only idled

| total | % | self | self % | symbol name |
|--:|--:|--:|--:|---|
| 900ms | 81.82 | 900ms | 81.82 | `[sleep]` |
| 900ms | 81.82 | 0 | 0.00 | &emsp;`nap` |
| 900ms | 81.82 | 0 | 0.00 | &emsp;&emsp;`serve` |
END
    same <(oprep -c -n -i fetch --format=markdown | grep '^| [0-9]') - <<'END'
| 100ms | 100.00 |  |  | `app` | &emsp;called by `main` |
| 0 | 0.00 | 100ms | 5.00 | `app` | **`fetch`** |
| 100ms | 100.00 |  |  | `[off-cpu]` | &emsp;calls `[lock]` |
| 0 | 0.00 |  |  | `app` | &emsp;`fetch [self]` |
END
    contains "$(oprep --header --format=markdown)" $'\n\n- **Run**: 1, in `oprec.data`\n'
    contains "$(oprep --data --format=markdown)" $'\n\n> **Warning:** the recording has no data addresses; record with oprec `--data`'
}

@test "names stay inert in Markdown" {
    printf 'samples %s\n' '9 a|b' '8 `x``y' '7 c\|d' '6 <b>&amp*_[l](u)' '5 @you#1' '4 http://e.com' | forge
    same <(oprep -l -n --format=markdown | grep '^| [0-9]' | cut -d ' ' -f 6-) - <<'END'
`a\|b` |
``` `x``y ``` |
`c\x5c\|d` |
`<b>&amp*_[l](u)` |
`@you#1` |
`http://e.com` |
END
    printf '%s\n' $'thread plain @you www.e.com <i> *b* :+1: GH-1 \r#' 'samples 9 main' | forge
    contains "$(oprep --tree --by=thread --format=markdown)" \
        '#### `100/100` plain `@you` `www.e.com` `<i>` `*b*` `:+1:` `GH-1` `\x0d#`'
}
