#!/usr/bin/env bats
# How reports show a run's totals, and the time that a cgroup's quota took.
load ../common

@test "the header has the totals, and the peak of several parts is the largest" {
    forge <<END
flat
samples 100 main
meta cpu-quota 0.5
tally peak_rss_bytes 3145728
tally peak_rss_bytes 2097152
tally writes 3
tally writes 4
tally stolen_ns 20000000
END
    equal "$(json '.runs[0] | "\(.peak_rss_bytes) \(.writes) \(.stolen_ns) \(.meta["cpu-quota"])"' --header)" \
        "3145728 7 20000000 0.5"
    contains "$(oprep --header)" "Peak RSS: 3.00 MB"
}

@test "throttled time is wall time but not off-cpu time, and the advice names the limit" {
    forge <<END
wall
run 0 100000 main;work
wait 100000 900000 main;work throttled
wait 900000 950000 main;work runnable
wait 950000 1000000 main;rest sleep
tally cpu_ns 100000000
tally covered_ns 100000000
tally preempted_ns 50000000
tally quota_ns 800000000
tally quota_periods 9
END
    contains "$(oprep --format=folded --weight)" "main;work;[throttled] 800000000"
    equal "$(oprep --format=folded --weight event:off-cpu | awk '{ sum += $NF } END { print sum }')" 50000000
    run -0 oprep --symbols event:cpu-clock
    contains "$output" "CPU limit in 9 periods"
    lacks "$output" quieter
}
