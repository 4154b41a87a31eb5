# awk -v symbol=NAME: reads --format=perf-script, and prints the nanoseconds of cpu-clock that threads
# spent in the kernel, or reading their clock, between two samples of that function.
#
# A workload burns a known amount of its thread's CPU time, and that includes whatever the kernel does
# on the thread. Switches and softirqs take 3% of it on a busy machine, and over 10% beside a
# neighbour that wakes often.
/^[^\t]/ {
    at_leaf = $NF == "cpu-clock:"
    if (at_leaf) {
        thread = $(NF - 4)
        weight = $(NF - 1)
    }
    next
}

at_leaf {
    at_leaf = 0
    if ($NF == "([kernel.kallsyms])" || $2 ~ /clock_gettime/) {
        since[thread] += weight
        next
    }
    mine = index($2, symbol "+") == 1
    if (mine && inside[thread])
        total += since[thread]
    inside[thread] = mine
    since[thread] = 0
}

END { printf "%.0f\n", total }
