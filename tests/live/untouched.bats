#!/usr/bin/env bats
# Stacks that the kernel copies only in part, because a page of them has never been touched.
load ../common

stacks() { oprep --format=folded 2>/dev/null | awk "/$1/ { n += \$NF } END { print n + 0 }"; }
has_whole_stacks() { (($(stacks '^untouched;[^[;][^;]*;[^;]*;roomy;churn ') >= 20)); }

@test "under a buffer that was never filled, later stacks are whole and the target gains no memory" {
    need_sampling user
    workload untouched -O1 -fno-stack-clash-protection
    start oprec -q -g -e cpu-clock ./untouched stop
    eventually has_whole_stacks
    pid=$(pgrep -P $! -x untouched)
    # The thread's stack is the largest private mapping. Of the buffer's pages, only the ends count.
    dirty=$(awk '/^Size:/ { size = $2 } /^Anonymous:/ && size >= 1024 && size < 60000 { n += $2 } END { print n }' "/proc/$pid/smaps")
    between 4 "$dirty" $((4 * $(getconf PAGESIZE) / 1024))
    touch stop
    wait $!
}
