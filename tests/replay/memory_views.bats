#!/usr/bin/env bats
# The events of memory in the views that are not --memory, and what --why says of them.
# every_output.bats holds their numbers.
# shellcheck disable=SC2154 # bats sets $stderr
load ../common

simple() {
    cat - "$@" <<'END' | forge
run 0 20000 main;parse
span 1000 9000 request
span 2000 5000 query
heap 3000 100M main;load
allocated 3000 100M main;load 1
heap 6000 10M main;parse 800
allocated 6000 50M main;parse 9000 1800
resident 7000 90M main;load
rss 7000 115M
END
}

# leaks [LINE...]: for a second, `remember` gains 1 MB every 50 ms.
leaks() {
    local step
    {
        printf '%s\n' wall "$@"
        for step in {1..20}; do
            echo "heap $((step * 50000)) ${step}M main;serve;remember"
            echo "allocated $((step * 50000)) 1M main;serve;remember 100"
        done
    } | forge
}

memory() { json '.memory[] | "\(.cause) \(.symbol) \(.bytes / 1048576)"' --why; }

@test "the header has the size, its error and its moment, and nothing about the samples of time" {
    simple <(printf 'tally %s\n' 'lost 500' 'throttles 9' 'cpu_ns 900000000' 'covered_ns 20000000' 'preempted_ns 900000000')
    run -0 --separate-stderr oprep --symbols event:heap-peak
    contains "$output" 'Counted: heap-peak: 110 MB give or take 1.56 MB at 6.00 ms'
    [[ ! $stderr && $output != *@(Lost|Covered|Throttled)* ]]
    run -0 --separate-stderr oprep --symbols
    [[ $stderr && $output == *Lost* && $output != *heap-peak* ]]
}

@test "it is the error that makes samples too few, and the advice has its cause" {
    echo 'heap 1000 64K main;load' | forge
    equal "$(json '.warnings | length' event:heap-peak)" 0
    echo 'heap 1000 256K main;load 128' | forge
    contains "$(json '.warnings[0]' event:heap-peak)" 'off by 50 points. Give the target a larger input'
    echo 'heap 1000 16M main;load 8192' | forge
    contains "$(json '.warnings[0]' event:heap-peak)" 'a sample stands for about 4.00 MB'
    printf '%s\n' 'heap 1000 16M main;load' 'heap 2000 0 main;load' | forge
    equal "$(json '.warnings | join("|")' event:heap-end)" 'heap-end has no samples; one stands for 64.0 KB or more'
}

@test "a span has the bytes of those within it, and a process has sizes" {
    simple
    equal "$(json '[.rows[] | "\(.name) \(.weight[0] / 1048576)"] | join(" ")' --spans event:heap-allocated)" \
        'request 150 query 100'
    contains "$(oprep --processes event:resident-peak)" '115 MB  100.00'
}

@test "lines, addresses, source and assembly have sizes" {
    need gcc objdump
    workload layers -no-pie
    printf '%s\n' 'program layers' 'heap 1000 75M main;store' 'heap 1000 25M main;parse' | forge
    local view
    for view in --lines --details --source --assembly '--source --inclusive'; do
        # shellcheck disable=SC2086 # one is two options
        [[ $(oprep $view event:heap-peak) =~ 75.0MB\ +75.00.*25.0MB\ +25.00 ]]
    done
}

@test "--memory in a format of stacks is the peak that it would show" {
    simple
    same <(oprep --memory --format=folded) - <<<$'app;main;load 104857600\napp;main;parse 10485760'
    contains "$(oprep --memory --format=folded event:resident-end)" '[unexplained] 26214400'
    run -0 --separate-stderr oprep --memory -o a.svg
    [[ ! $stderr ]]
    grep -F 'load (100 MB, 90.91%)' a.svg
    equal "$(oprep --memory --format=jsonl | jq -r .event | sort -u | wc -l)" 5
    printf '%s\n' 'heap 1000 1M main;start' 'resident 1000 300M main;load' 'rss 1000 300M' | forge
    equal "$(oprep --memory --format=folded)" 'app;main;load 314572800'
    echo 'run 0 9000 main' | forge
    run -1 oprep --memory -o b.svg
    contains "$output" 'oprec --memory'
}

@test "pprof reads bytes, opens on the peak, and has the other events" {
    need go
    simple
    oprep --memory -o a.pprof
    top() { HOME=$WORK go tool pprof -symbolize=none -top "$@" a.pprof; }
    [[ $(top) =~ Type:\ heap-peak.*100MB\ 90.91%[^$'\n']*load ]]
    [[ $(top -sample_index=heap-allocated) =~ \ 50MB\ 33.33%[^$'\n']*parse ]]
}

@test "what makes no sense for memory is refused" {
    simple
    local option
    for option in --format={llvm,bolt,order,gmon} --waits --why --branches --data --latency --by=cpu cpu:0; do
        run -2 oprep "$option" event:heap-peak
        contains "$output" memory
    done
    run -2 oprep --memory --format=order
}

@test "--why tells of growth apart from time, with a command that works" {
    leaks 'run 0 1000000 main;serve'
    equal "$(memory)" 'growth remember 20'
    equal "$(json '[.rows[].cause] | join(" ")' --why)" hot-code
    contains "$(oprep --why)" '2. memory that grows steadily, in remember'
    contains "$(oprep --why --format=markdown)" '20.0 MB of heap is still live'
    contains "$(oprep --why --format=csv | tail -n 1)" 'memory,growth,remember,,0,,,'
    contains "$(eval "$(json '.memory[0].next' --why)")" 20.0MB
    equal "$(json '.memory | length' --why --ignore=remember)" 0
}

@test "a table that is built once neither grows nor churns" {
    simple
    equal "$(json '.memory | length' --why)" 0
    contains "$(oprep --why)" 'The heap peaked at 110 MB, and nothing grows steadily'
    printf '%s\n' 'heap 1000 900M main;load' 'allocated 1000 900M main;load 1' 'heap 2000 0 main;load' \
        'heap 3000 1000M main;store' | forge
    equal "$(json '.memory | length' --why)" 0
    contains "$(oprep --why)" 'cpu-clock'
}

@test "churn is much and fast, or else what the allocator's time went to" {
    local churn=('heap 1000 1M main;copy' 'allocated 900000 30M main;copy 500000')
    leaks 'run 0 1000000 main;serve' "${churn[@]}"
    equal "$(memory)" 'growth remember 20'
    leaks 'run 0 1000000 main;serve' "${churn[@]/30M/300M}"
    equal "$(memory)" $'growth remember 20\nchurn copy 300'
    contains "$(eval "$(json '.memory[1].next' --why)")" 300MB
    leaks 'run 0 600000 main;serve' 'run 600000 1000000 main;copy;malloc' "${churn[@]}"
    contains "$(json '.memory[1].text' --why)" \
        '30.0 MB in 500,000 calls, yet it never held over 1.00 MB; that is the 40% of the time in finding 2'
    run -0 oprep --why
    lacks "$output" 'oprec --memory'
}

@test "--why stays on one screen" {
    local step lines=()
    for step in {0..4}; do lines+=("run $((step * 200000)) $((step * 200000 + 200000)) main;step$step"); done
    leaks "${lines[@]}" 'allocated 900000 300M main;copy 500000'
    equal "$(json '[.rows, .memory | length] | join(" ")' --why)" '5 2'
    (($(COLUMNS=50 oprep --why | wc -l) <= 23))
    contains "$(oprep --why)" '5. memory that is allocated and soon freed, in copy'
}

@test "where the allocator is a finding and memory was not recorded, --why names oprec --memory" {
    printf '%s\n' wall 'meta recorder oprec' 'run 0 1000000 main;copy;malloc' | forge
    contains "$(json '.unseen[]' --why)" 'oprec --memory'
    equal "$(json 'has("memory")' --why)" false
}
