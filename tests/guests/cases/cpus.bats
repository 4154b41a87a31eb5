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
try count-wide oprec --count --format=json -c -e cpu-clock --cpu=2-3 sleep 1
try offline oprec --cpu=1 true
record plug-wide -e CPU_CYCLES:1000000 --system-wide plug
record plug-task -e CPU_CYCLES:1000000 plug

mkdir /sys/fs/cgroup/inside
cp /bin/split /bin/outsider
both='outsider 0.5 & echo $$ >/sys/fs/cgroup/inside/cgroup.procs; split 0.5; wait'
record cgroup -e cpu-clock:1000000 --cgroup=/sys/fs/cgroup/inside sh -c "$both"
try count-cgroup oprec --count --format=json -e cpu-clock --cgroup=/sys/fs/cgroup/inside sh -c "$both"
EOF
}

# hot_samples FILE SPEC...
hot_samples() { json '[.rows[] | select(.symbol == "hot").samples[0]] | add // 0' --symbols "$@"; }

@test "CPUs 0,2-3: samples carry the real CPU's number" {
    [[ $(<online) == 0,2-3 ]]
    grep -E 'cpus +0,2-3$' attrs.out
    succeeded holes
    between 100 "$(hot_samples holes.data cpu:3)" 1e9
    [[ $(hot_samples holes.data) == "$(hot_samples holes.data cpu:3)" ]]
    same_on_host holes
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
    for cpu in 1 2; do between 100 "$(hot_samples plug-wide.data "cpu:$cpu")" 500; done
}

@test "hotplug: a new CPU and one that returns are sampled, for a command" {
    succeeded plug-task
    for cpu in 1 2; do between 100 "$(hot_samples plug-task.data "cpu:$cpu")" 500; done
}

@test "--cgroup samples and counts only its own tasks" {
    succeeded cgroup
    between 100 "$(hot_samples cgroup.data comm:split)" 1e9
    [[ $(hot_samples cgroup.data) == "$(hot_samples cgroup.data comm:split)" ]]
    between 0.4e9 "$(counted count-cgroup cpu-clock)" 0.9e9
}
