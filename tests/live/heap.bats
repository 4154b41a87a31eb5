#!/usr/bin/env bats
# The heap under --memory: known amounts, and a program that does not notice the library.
# shellcheck disable=SC2030,SC2031 # `run` sets $output in each test
load ../common
load recorder

setup() {
    common_setup
    [[ $(uname -m) =~ x86_64|aarch64 ]] || skip "needs x86-64 or arm64"
    workload heap -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra
}

# holds EVENT LOW HIGH SYMBOL...: each function is the leaf for so many MB.
holds() {
    local report symbol
    report=$(oprep --format=json --symbols "event:heap-$1")
    for symbol in "${@:4}"; do
        between "$2" "$(SYMBOL=$symbol jq '[.rows[] | select(.symbol == env.SYMBOL) | .weight[0]] |
            (add // 0) / 1048576' <<<"$report")" "$3" || { echo "in $symbol" && return 1; }
    done
}

# A function that allocates without a break is wrong by one interval at each end, at the most.
keeps() { holds end 7.4 8.6 "$@"; }

stacks() { oprep --format=folded event:heap-end; }

forbid_perf() { compile without_perf && cp "$PROGRAM" without_perf; }

# library NAME: its path, if it is installed.
library() { PATH=$PATH:/sbin ldconfig -p | awk -v name="$1" 'index($1, name) == 1 { print $NF; exit }'; }

calls_are_right() {
    keeps by_{malloc,calloc,realloc,reallocarray,aligned_alloc,memalign,posix_memalign}
    holds end 8 8 not_resized unmapped_in_part remapped
    holds end 0 0 freed reserved
    holds peak 7.4 8.6 freed
    between 78 "$(json '[.rows[].weight[0]] | add / 1048576' event:heap-end)" 84
}

# operators [FLAG...]
operators() { g++ -std=c++17 -O2 -o operators "$WORKLOADS/heap_operators.cpp" -ldl "$@"; }

operators_are_right() {
    keeps by_{new,array,nothrow,aligned,own}
    holds end 0 0 deleted
    holds allocated 7.4 8.6 deleted
}

@test "each call's blocks are put down to its caller, for an ordinary user" {
    run -0 unprivileged oprec --memory ./heap calls
    lacks "$output" warning
    calls_are_right
    between 30000 "$(json '.rows[] | select(.symbol == "by_calloc") | .calls' --memory)" 35500
}

@test "the same holds where perf is forbidden, and a plugin of a short process has its names" {
    forbid_perf
    unprivileged ./without_perf oprec -q --memory ./heap calls
    calls_are_right
    compile heap -shared -fPIC && cp "$PROGRAM" plugin.so
    unprivileged ./without_perf oprec -q --memory ./heap plugin ./plugin.so
    contains "$(stacks)" ";plugged_in 8388608"
    equal "$(stacks | grep -c truncated)" 0
}

@test "what was live at a SIGKILL is known" {
    run -137 oprec -q --memory ./heap killed
    keeps by_malloc
    holds end 0 0 freed
}

@test "blocks that are freed at once make no false peak, and spoil no other site" {
    oprec -q --memory ./heap churn
    keeps by_malloc by_calloc
    holds peak 0 0.3 churned
    holds allocated 2900 4750 churned
}

@test "a large buffer that is taken or grown a million times has its size, and all its calls" {
    oprec -q --memory ./heap repeats
    holds end 7.8 8 grown
    holds end 0 0 repeated
    holds peak 0 1 repeated
    holds allocated 1000000 1048576 repeated
    holds allocated 6000000 6400000 grown
}

@test "C++'s operators are counted once, and still throw and call the handler" {
    need g++
    operators
    oprec -q --memory ./operators throws
    operators_are_right
    operators -DREPLACES
    oprec -q --memory ./operators
    operators_are_right
}

# other_allocator NAME [throws]
other_allocator() {
    local path
    path=$(library "$1")
    [[ $path ]] || skip "needs $1"
    need g++
    oprec -q --memory env LD_PRELOAD="$path" ./heap calls
    calls_are_right
    operators -Wl,--no-as-needed "$path"
    oprec -q --memory ./operators "${@:2}"
    operators_are_right
    between 38 "$(json '[.rows[].weight[0]] | add / 1048576' event:heap-end)" 43
}

@test "jemalloc's blocks are counted once, and its mappings not at all" { other_allocator libjemalloc.so throws; }

@test "jemalloc still reads its options from the environment" {
    local path
    path=$(library libjemalloc.so)
    [[ $path ]] || skip "needs libjemalloc.so"
    run -0 oprec -q --memory env MALLOC_CONF=stats_print:true LD_PRELOAD="$path" ./heap forks
    contains "$output" "Begin jemalloc statistics"
}

@test "mimalloc's blocks are counted once" { other_allocator libmimalloc.so; }
@test "tcmalloc's blocks are counted once" { other_allocator libtcmalloc_minimal.so throws; }

@test "stacks are whole in a small thread, in a coroutine and 200 KB deep" {
    oprec -q --memory ./heap stacks
    keeps by_calloc
    holds end 16 16 descend
    contains "$(stacks)" ";in_thread;by_calloc "
    contains "$(stacks)" ";in_coroutine;descend;"
    equal "$(stacks | grep -c truncated)" 0
}

@test "a stack that cannot be copied is cut, and says why" {
    oprec -q --memory ./heap cut
    holds end 8 8 descend in_handler
    equal "$(stacks | grep -c '\[truncated\].* 8388608')" 2
    contains "$(stacks 2>&1)" "more than 256 KB up the stack"
}

@test "a process goes on being seen without descriptors, files, rights or system calls" {
    oprec -q --memory ./heap sandboxed
    keeps by_malloc descend
}

@test "a forked child holds only what it allocates" {
    oprec -q --memory ./heap forks
    keeps by_malloc by_calloc
}

@test "every way of starting a program carries the library, which none of them sees" {
    run -0 oprec --memory ./heap children
    lacks "$output" warning
    holds allocated 72 72 child
}

@test "the environment, the descriptors and a preload of the user's own are as without oprec" {
    unchanged() {
        local look=("$@" sh -c 'env | grep -v ^_=; ls /proc/self/fd')
        equal "$(oprec -q --memory "${look[@]}")" "$(oprec -q "${look[@]}")"
    }
    unchanged env
    unchanged env LD_PRELOAD="$(library libm.so.6)"
    sanitized || LD_PRELOAD=$(library libm.so.6) unchanged env
}

@test "a program's own malloc is left alone, and its mappings are seen" {
    workload heap_own -fno-builtin
    run -0 oprec --memory ./heap_own
    contains "$output" "a malloc of its own"
    equal "$(json '[.rows[].weight[0]] | add' event:heap-end)" 8388608
}

# stays_out PROGRAM WHY [OPTION...]
stays_out() {
    printf '#!%s child\n' "$PWD/$1" >script && chmod +x script
    run -0 oprec --memory "${@:3}" sh -c "./$1 child && ./$1 child && ./script && ./heap child"
    equal "$(grep -c 'was not seen' <<<"$output")" 1
    contains "$output" "each of '$1', 'script'"
    contains "$output" "$2"
    holds allocated 8 8 child
}

@test "the library stays out of a static program, and oprec says so once if it has no pages" {
    compile heap -static 2>/dev/null && cp "$PROGRAM" static
    stays_out static "linked statically" --sampler=timer
    forbid_perf
    run -125 ./without_perf oprec --memory ./static child
    contains "$output" "cannot see the heap of 'static', as it is linked statically"
}

@test "it stays out of programs with a sanitizer" {
    echo 'int main(void) { return 0; }' >empty.c
    gcc -fsanitize=address -o checked empty.c || skip "needs libasan"
    ASAN_OPTIONS+=:detect_leaks=0 stays_out checked sanitizer
    gcc -fsanitize=address -static-libasan -o checked empty.c
    ASAN_OPTIONS+=:detect_leaks=0 stays_out checked sanitizer
}

@test "it stays out of programs with musl" {
    need musl-gcc
    echo 'int main(void) { return 0; }' | musl-gcc -o other -x c -
    stays_out other "not glibc"
}

@test "it stays out of a program that is short of addresses" {
    run -0 oprec --memory sh -c 'ulimit -v 30000 && exec ./heap child'
    contains "$output" "ulimit -v leaves it"
}

@test "it stays out of a program that is started as another user" {
    need_root
    run -0 oprec --memory setpriv --reuid=65534 ./heap child
    contains "$output" "other rights than oprec"
    lacks "$output" LD_PRELOAD
}

@test "a daemon starts programs undisturbed, while oprec ends and afterwards" {
    oprec -q --memory sh -c '(until [ -e go ]; do env true; done; ./heap churn && touch done) >errors 2>&1 3>&- &'
    touch go && eventually test -e "done"
    [[ ! -s errors ]] || { cat errors && false; }
}

@test "it does so too while oprec is killed, and afterwards" {
    start oprec -q --memory sh -c 'exec 2>errors
        for _ in 1 2 3; do (until [ -e go ]; do env true; : >ready; done) & done
        wait; ./heap child && touch done'
    eventually test -e ready
    kill -KILL $! && ! wait $! && touch go && eventually test -e "done"
    [[ ! -s errors ]] || { cat errors && false; }
}

has_rss() { oprep --dump 2>/dev/null | grep -E 'memory kind=3 .*bytes=[89][0-9]{6}'; }

# warnings_after COMMAND...: it ends in "./heap touched", and runs until oprec has read its RSS.
warnings_after() {
    rm -f end oprec.data
    start "$@" ./heap touched
    eventually has_rss
    touch end && wait $!
    run -0 oprep --memory
}

@test "a program that was started past the library's hooks is named" {
    forbid_perf
    for prefix in env ./without_perf; do
        warnings_after "$prefix" oprec -q --memory ./heap bare
        contains "$output" "without oprec's library"
        warnings_after "$prefix" oprec -q --memory env
        lacks "$output" "without oprec's library"
    done
}

@test "while oprec is stopped, records are dropped and counted, but no free is lost" {
    need_sampling
    start oprec -q --memory ./heap flood
    eventually test -e ready
    kill -STOP $! && touch go && eventually test -e "done"
    kill -CONT $! && touch end && wait $!
    keeps by_malloc
    holds end 0 0 freed flood main
    contains "$(oprep --memory 2>&1)" dropped
}

@test "each run and each side of a comparison has its own heap" {
    oprec -q --memory --repeat=2 --baseline-command='./heap child' ./heap forks
    holds allocated 7.4 17.2 by_malloc
    holds allocated 0 0 child
}

@test "nothing is sampled while paused" {
    start oprec -q --memory --paused ./heap flood
    eventually test -e ready
    touch go end && wait $!
    run -0 oprep --dump
    lacks "$output" "memory kind=2"
}
