#!/usr/bin/env bats
# The output that scripts read, kept as text so that no change to it goes unseen. After a change that
# is meant, renew it and read the difference before you commit:
#
#     RENEW=1 make -C build check ONLY=frozen && git diff tests/data/frozen
#
# wall.data is two runs of tests/live/workloads/shop.c under `oprec --wall`, and events.data is one
# under `oprec -g --data` with two events. Both are archives. The system's files were given other
# paths and build IDs, and their machine code was dropped, so that no machine has more to add.
load ../common

FROZEN=$TOP/tests/data/frozen

setup() {
    common_setup
    set -o pipefail
    cp "$FROZEN"/*.data .
    cp "$TOP/tests/data/version-1/archive.data" one.data
    cp "$TOP/tests/data/version-2/recording.data" two.data
}

# shown ARGUMENT...: the command and what it prints.
shown() { echo "\$ oprep $*" && oprep "$@" 2>said; }

# hashed ARGUMENT...: the same for bulky output. gzip's bytes depend on the version of zlib.
hashed() { echo "\$ oprep $*" && oprep "$@" 2>said | gzip -cdf | sha256sum | cut -c 1-16; }

# each COMMAND... <LINES: runs the command with the words of each line.
each() {
    local words
    while read -ra words; do
        "$@" "${words[@]}" </dev/null || { cat said >&2 && return 1; }
    done
}

# frozen NAME: the file NAME is as it was kept.
frozen() {
    [[ ! ${RENEW:-} ]] || cp "$1" "$FROZEN/$1"
    diff --unified=1 --show-function-line='^\$ oprep' "$FROZEN/$1" "$1"
}

@test "JSON and CSV of every view are unchanged" {
    cat >views <<'END'
wall.data
events.data --symbols
events.data --details --debug-info -i compare,restock
wall.data --lines --mine
two.data --callgraph -t 5
wall.data --tree --mine -t 2
wall.data --processes
wall.data --waits
two.data --waits
wall.data --spans
two.data --spans
events.data --data
--diff=one.data one.data --mine
{ run:1 } { run:2 } wall.data
--diff=wall.data events.data event:cpu-clock --mine --inclusive
END
    {
        each shown --format=json <views
        each shown --format=csv <views
        shown --format=json --header events.data
        for format in json csv; do
            each hashed --format=$format <<'END'
one.data --symbols --by=run,thread
one.data --lines
wall.data --details
wall.data --callgraph
wall.data --tree --inline
events.data --tree --invert
events.data --callgraph --inline
events.data --data --symbols
END
        done
    } >views.txt
    frozen views.txt
}

@test "what the filters and switches pick is unchanged" {
    each shown --format=csv >filters.txt <<'END'
wall.data --symbols
wall.data --symbols --mine --inline
wall.data --symbols --mine --inclusive
wall.data --mine event:cpu-clock --by=run
wall.data --symbols event:off-cpu
wall.data --mine --latency
wall.data --by=thread run:1
wall.data --by=process run:2
wall.data --mine --time=0.1-0.4
wall.data --symbols --time=1.5-2
wall.data --mine comm:clerk
wall.data --symbols comm:watcher
wall.data --mine span:opening
wall.data --mine span:payment
wall.data --mine span:request --slowest=10
wall.data --focus=^pay$
wall.data --mine --ignore=^(serve|watch)$
wall.data --hide=^(msort|compare|__) -t 0.1
wall.data --symbols --exclude-dependent
wall.data --symbols lib-image:*libc*
wall.data --include-symbols=parse,comp* --global-percent
wall.data --waits --time=0.3-1.2
wall.data --waits span:request --slowest=10
wall.data --waits --hide=^(flush|pay)$ comm:clerk
wall.data --spans --time=0.2-0.4
wall.data --spans comm:clerk run:2
wall.data --processes event:cpu-clock
events.data --mine --exclude-symbols=parse --sort=symbol --reverse-sort
events.data --mine --accumulated --weight event:page-faults
events.data --roll-up image:shop lib-image:shop label:build=old
events.data --by=cpu
one.data two.data --mine event:cpu-clock
END
    frozen filters.txt
}

@test "the formats of stacks are unchanged" {
    {
        each shown <<'END'
--format=folded wall.data --mine --inline
--format=folded events.data --mine event:page-faults
--format=folded wall.data --mine --weight --by=thread run:1 --time=0.3-1.2
--format=jsonl wall.data --mine comm:watcher run:1
--format=perf-script wall.data --mine span:closing run:1
END
        for format in folded jsonl perf-script firefox pprof; do
            each hashed --format=$format <<'END'
one.data
two.data
events.data
wall.data
wall.data event:cpu-clock --inline
wall.data event:off-cpu --scheduler
wall.data --mine comm:clerk
wall.data --time=0.3-1.2
wall.data span:request --slowest=10
END
        done
    } >stacks.txt
    frozen stacks.txt
}

@test "the events of memory are unchanged in every view and format" {
    {
        printf '%s\n' 'part 7 0 0' 'meta host box' 'run 0 20000 main;parse' 'span 1000 9000 request' \
            'heap 3000 100M main;load' 'allocated 3000 100M main;load 1' 'heap 8000 0 main;load' \
            'resident 7000 90M main;load 4000' 'rss 7000 115M' 'thread worker'
        for step in {1..10}; do
            echo "heap $((step * 10000 - 5000)) ${step}M work;parse;node $((step * 80))"
            echo "allocated $((step * 10000 - 5000)) 50M work;parse;node 9000 1800"
        done
    } | forge
    {
        for format in json csv; do
            each shown --format=$format <<'END'
event:heap-*,resident-* --symbols
event:heap-peak --symbols --inclusive --by=thread
event:heap-end --tree --time=0-0.007
event:resident-peak --callgraph
event:heap-allocated --processes
event:heap-allocated --spans
--memory --diff=oprec.data
--why
END
        done
        each shown <<'END'
--memory --format=folded
--memory --format=jsonl
--memory --format=perf-script event:heap-allocated --time=0-0.02
END
        each hashed <<'END'
--memory --format=firefox
--memory --format=pprof
END
    } >memory.txt
    frozen memory.txt
}

@test "a filter sees an inlined function only where it is asked to, in the page as in text" {
    for format in text html; do
        run -1 oprep --format=$format '--focus=^flush$' wall.data
        contains "$output" "add --inline"
        oprep --format=$format '--focus=^flush$' --inline wall.data >report
    done
}
