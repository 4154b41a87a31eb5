#!/usr/bin/env bats
# Holes in the list of CPUs, CPUs that come and go, and cgroups.
load ../guest

setup_file() {
    machine arm64-4cpus
    guest_workload split
    boot <<'EOF'
cat >/bin/switch <<'END'
#!/bin/sh
echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
END
# CPU 1 comes for the first time, and CPU 2 goes and returns. Then each runs the workload.
cat >/bin/plug <<'END'
#!/bin/sh
switch 1 1; switch 2 0; sleep 1; switch 2 1; sleep 2
taskset 2 split 0.5; taskset 4 split 0.5
switch 1 0
END
chmod +x /bin/switch /bin/plug
switch 1 0
cat /sys/devices/system/cpu/online >online

record holes -e cpu-clock:1000000 --system-wide taskset 8 split 0.5
try attrs oprec --dry-run --system-wide
try count oprec --count --format=json -c -e task-clock,cycles taskset 8 split 0.3
try count-wide oprec --count --format=json -c -e cpu-clock --system-wide --cpu=2-3 sleep 1
record chosen -e cpu-clock:1000000 --cpu=2 sh -c 'taskset 4 split 0.2; taskset 8 split 0.2'
try offline oprec --cpu=1 true
record plug-wide -e CPU_CYCLES:1000000 --system-wide plug
record plug-task -e CPU_CYCLES:1000000 plug
try plug-count oprec --count --format=json -e cpu-clock --system-wide sh -c 'switch 2 0; switch 2 1; switch 1 1; sleep 1'
switch 1 0

# The one real PMU, described as two.
for cluster in little:0-2 big:3; do
    folder=/tmp/sys/bus/event_source/devices/${cluster%:*}
    mkdir -p $folder
    cp /sys/bus/event_source/devices/armv8*/type $folder
    echo ${cluster#*:} >$folder/cpus
done
each='taskset 4 split 0.3; taskset 8 split 0.3'
OPREC_SYSFS=/tmp/sys record hybrid -e cycles:1000000 sh -c "$each"
OPREC_SYSFS=/tmp/sys record big -e big/cycles,period=1000000/ sh -c "$each"
OPREC_SYSFS=/tmp/sys try count-hybrid oprec --count --format=json -e cycles,big/cycles/,little/cycles/ sh -c "$each"

mkdir /sys/fs/cgroup/inside
try no-controller oprec --cgroup=inside true
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
cp /bin/split /bin/outsider
both='outsider 0.5 & echo $$ >/sys/fs/cgroup/inside/cgroup.procs; split 0.5; wait'
record cgroup -e cpu-clock:1000000 --cgroup=/sys/fs/cgroup/inside sh -c "$both"
try count-cgroup oprec --count --format=json -e cpu-clock --cgroup=/sys/fs/cgroup/inside sh -c "$both"
EOF
}

# samples FILE SPEC...: those of the split workload. A second gives 1000.
samples() { json '[.rows[].samples[0]] | add // 0' comm:split "$@"; }

@test "CPUs 0,2-3: samples carry the real CPU's number" {
    [[ $(<online) == 0,2-3 ]]
    grep -E 'cpus +0,2-3$' attrs.out
    succeeded holes
    between 480 "$(samples holes.data cpu:3)" 550
    equal "$(samples holes.data)" "$(samples holes.data cpu:3)"
    same_on_host holes
}

@test "CPUs 0,2-3: --cpu=2 samples only that one" {
    succeeded chosen
    between 190 "$(samples chosen.data cpu:2)" 240
    equal "$(samples chosen.data)" "$(samples chosen.data cpu:2)"
}

@test "CPUs 0,2-3: counts carry the real CPU's number, and add up unscaled" {
    succeeded count
    [[ $(jq -c '[.events[1].cpus[].cpu]' count.err) == '[0,2,3]' ]]
    between 0.5 "$(jq '.events[1] | .cpus[2].count / .count' count.err)" 1
    between 0.99 "$(jq '.events[1] | .count / .raw' count.err)" 1.01
    [[ $(jq -c '[.events[0].cpus[] | select(.count >= 1e9).cpu]' count-wide.err) == '[2,3]' ]]
}

@test "CPUs 0,2-3: --cpu=1 is refused" {
    [[ $(<offline.status) == 125 ]]
    contains "$(<offline.err)" "0,2-3"
}

@test "hotplug: a new CPU and one that returns are sampled, system-wide" {
    succeeded plug-wide
    for cpu in 1 2; do between 480 "$(samples plug-wide.data "cpu:$cpu")" 550; done
}

@test "hotplug: a new CPU and one that returns are sampled, for a command" {
    succeeded plug-task
    for cpu in 1 2; do between 480 "$(samples plug-task.data "cpu:$cpu")" 550; done
}

@test "hotplug: counts say which CPUs they missed" {
    succeeded plug-count
    contains "$(jq -r '.warnings[]' plug-count.err)" "(1-2)"
}

@test "two types of core: an event opens on both or on one, and is reported together or apart" {
    sampled_exactly hybrid cycles
    between 290 "$(samples hybrid.data cpu:2)" 340
    between 290 "$(samples hybrid.data cpu:3)" 340
    equal "$(json '[.rows[] | select(.core == "big").samples[0]] | add' --by=core comm:split hybrid.data)" \
        "$(samples hybrid.data cpu:3)"
    sampled_exactly big big/cycles/
    between 290 "$(samples big.data cpu:3)" 340
    equal "$(samples big.data)" "$(samples big.data cpu:3)"
    between 0.99 "$(jq '[.events[].count] | (.[1] + .[2]) / .[0]' count-hybrid.err)" 1.01
    between 0.45 "$(jq '[.events[].count] | .[1] / .[0]' count-hybrid.err)" 0.55
}

@test "--cgroup samples and counts only its own tasks" {
    succeeded cgroup
    between 480 "$(samples cgroup.data)" 550
    [[ $(json 'any(.rows[].image; endswith("/outsider"))' cgroup.data) == false ]]
    between 0.48e9 "$(counted count-cgroup cpu-clock)" 0.6e9
}

@test "--cgroup explains a missing controller" {
    [[ $(<no-controller.status) == 125 ]]
    contains "$(<no-controller.err)" cgroup.subtree_control
}
