#!/usr/bin/env bats
# The event language, from the command line to the attr.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr, and inner shells have their own dollars
load ../common

# field NAME OPREC-ARGUMENT...: that field of each attr, on one line.
field() {
    local attrs
    attrs=$(oprec --dry-run "${@:2}" true) && sed -n "s/^  $1  *//p" <<<"$attrs" | paste -sd'|'
}

# gives SPEC NAME VALUE...
gives() {
    local spec=$1 found
    shift
    while (($#)); do
        found=$(field "$1" -e "$spec")
        [[ $found == "$2" ]] || { echo "$spec: $1 is '$found', not '$2'"; return 1; }
        shift 2
    done
}

# refused SPEC PART: one message that quotes the spec, and the command never runs.
refused() {
    run -125 --separate-stderr oprec --sampler=perf -e "$1" touch ran
    contains "$stderr" "'$1'"
    contains "$stderr" "$2"
    [[ $stderr != *$'\n'* && ! -e ran && ! -e oprec.data ]]
}

# put PATH TEXT: a file of the sysfs tree that oprec then sees.
put() {
    export OPREC_SYSFS=$WORK/sys
    mkdir -p "$(dirname "$OPREC_SYSFS/$1")"
    echo "$2" >"$OPREC_SYSFS/$1"
}

# pmu NAME TYPE [FILE TEXT]...
pmu() {
    local folder=bus/event_source/devices/$1
    put "$folder/type" "$2"
    shift 2
    while (($#)); do
        put "$folder/$1" "$2"
        shift 2
    done
}

# The kernel refuses every open, so the attrs stay as they were asked, whatever this machine has.
as_asked() {
    workload without_perf
    mkdir bin
    printf '#!/bin/sh\nexec %q %q --sampler=perf "$@"\n' "$WORK/without_perf" "$BUILD/oprec" >bin/oprec
    chmod +x bin/oprec
    PATH=$WORK/bin:$PATH
}

intel_hybrid() {
    local formats=(format/event config:0-7 format/umask config:8-15)
    pmu cpu_core 4 cpus 0 "${formats[@]}" events/slots event=0x00,umask=0x4
    pmu cpu_atom 10 cpus 1-7 "${formats[@]}"
}

@test "operf's, libpfm4's and perf's spellings give the same attr" {
    need_sampling
    for spec in page-faults:100:0:0:1 PERF_COUNT_SW_PAGE_FAULTS:u:period=100 page-faults/period=100/u \
        ' PAGE-FAULTS : 100 : U ,' perf::PERF_COUNT_SW_PAGE_FAULTS.u.period=100 '{faults:100}:u'; do
        gives "$spec" config '0x2 (PERF_COUNT_SW_PAGE_FAULTS)' sample_period 100 \
            exclude_kernel 1 exclude_user ''
    done
}

@test "--verbose prints the attr and goes on to record" {
    need_sampling
    run -0 --separate-stderr oprec --verbose -e page-faults:1 true
    contains "$stderr" PERF_COUNT_SW_PAGE_FAULTS
    between 10 "$(json '.events[0].samples')" 10000
}

@test "a period samples every so many events, and a frequency weighs its samples" {
    need_sampling
    workload faults
    oprec -e page-faults:100,minor-faults/freq=2000/ ./faults 50000
    between 495 "$(json '.events[0].samples')" 505
    between 49500 "$(json '.events[0].weight')" 50500
    between 40000 "$(json '.events[1].weight')" 60000
}

@test "a group is sampled together" {
    need_sampling
    workload faults
    oprec -e '{page-faults:100,minor-faults:200}' ./faults 20000
    between 195 "$(json '.events[0].samples')" 205
    between 97 "$(json '.events[1].samples')" 103
}

@test "perf's modifiers, raw codes and cache events" {
    as_asked
    pmu cpu 4
    gives cycles:kppHD exclude_user 1 precise_ip 2 exclude_guest 1 pinned 1
    gives cycles:GI exclude_host 1 exclude_guest '' exclude_idle 1
    gives R01C2:u type '4 (PERF_TYPE_RAW)' config 0x1c2 exclude_kernel 1
    gives l1-dcache-load-misses config '0x10000 (PERF_COUNT_HW_CACHE_L1D:READ:MISS)'
    gives cycles:k=0 exclude_kernel 1 exclude_user ''
    contains "$(field 'does not open here' -e instructions)" seccomp
}

@test "libpfm4's masks and modifiers, and operf's numeric and named masks" {
    [[ $(uname -m) == x86_64 ]] || skip "needs libpfm4's x86 tables"
    as_asked
    pmu cpu 4
    export LIBPFM_FORCE_PMU=skl
    gives inst_retired:any_p:c=1:i config 0x18000c0 exclude_idle ''
    gives inst_retired.any_p:pp config 0xc0 precise_ip 2
    gives br_misp_retired:5000:all_branches:1:0 config 0xc5 sample_period 5000 exclude_user 1
    gives l2_rqsts:5000,l2_rqsts:5000:0x3f,l2_rqsts:5000:63,l2_rqsts:5000:0 config '0xff24|0x3f24|0x3f24|0x24'
    gives offcore_response_0:dmnd_data_rd config1 0x10001
    gives CPU_CLK_UNHALTED:100000:0:0:1,PM_CYC_GRP1:100000 config '0x3c|0x0 (PERF_COUNT_HW_CPU_CYCLES)'
    refused l2_rqsts:5000:referenses 'did you mean REFERENCES'
    refused l2_rqsts:5000:0x100 libpfm4
    LIBPFM_FORCE_PMU=amd64_fam19h_zen3 gives retired_fused_instructions config 0x1000000d0
}

@test "sysfs formats and aliases" {
    as_asked
    pmu cpu 4 format/event config:0-7,32-35 format/umask config:8-15 format/edge config:18 \
        format/ldlat config1:0-15 events/mem-loads event=0xcd,umask=0x1,ldlat=3 \
        events/mem-loads.scale 1 events/open 'event=1,umask=?'
    gives 'CPU/Event=0x1c2, umask=3, edge, period=5000/k' config 0x1000403c2 sample_period 5000 exclude_user 1
    gives cpu/mem-loads/,cpu/ldlat=30,mem-loads/,mem-loads config '0x1cd|0x1cd|0x1cd' config1 '0x3|0x1e|0x3'
    gives cpu/open,umask=2/,cpu/config=0x55,config2=7/ config '0x201|0x55' config2 0x7
    refused cpu/open/ 'needs a value'
    refused cpu/umask=256/ 'the most is 0xff'
    refused cpu/evnt=1/ 'did you mean event'
    refused cpu/mem-loads.scale/ 'no event or field'
    refused cpo/event=1/ 'did you mean cpu'
}

@test "tracepoints, one by one and by pattern" {
    as_asked
    put kernel/tracing/events/sched/sched_switch/id 316
    put kernel/tracing/events/sched/sched_wakeup/id 318
    gives SCHED:Sched_Switch type '2 (PERF_TYPE_TRACEPOINT)' config 0x13c sample_period 1
    gives 'sched:sched_*/period=10/' config '0x13c|0x13e' sample_period '10|10'
    refused sched:shced_switch 'did you mean sched:sched_switch'
    rm -r sys/kernel
    refused sched:sched_switch 'tracefs is not mounted'
}

@test "root needs no mounted tracefs to count, sample or list tracepoints" {
    need_tracepoint sched:sched_process_fork
    unshare --mount true || skip "needs the right to mount"
    unmounted() {
        unshare --mount sh -c 'for at in /sys/kernel/tracing /sys/kernel/debug; do mount -t tmpfs none $at; done; exec "$@"' - "$@"
    }
    unmounted oprec -e sched:sched_process_fork --no-fallback sh -c '/bin/true; /bin/true; :'
    [[ $(json '.events[0].samples') == 2 ]]
    unmounted oprec --count -e 'sched:sched_process_f*' sh -c '/bin/true; /bin/true; :' 2>counts
    grep -E 'sched:sched_process_fork +2 ' counts
    unmounted oprec --list-events 'sched:sched_process_f*' | grep -E '^yes +tracepoint +sched:sched_process_free'
}

@test "Intel hybrid: an event opens on each core type, which its config names" {
    as_asked
    intel_hybrid
    gives instructions config \
        '0x400000001 (cpu_core/PERF_COUNT_HW_INSTRUCTIONS/)|0xa00000001 (cpu_atom/PERF_COUNT_HW_INSTRUCTIONS/)'
    [[ $(field cpus -e PM_CYC:100000) == 0\|* ]]
    gives cpu_atom/instructions/ config '0xa00000001 (cpu_atom/PERF_COUNT_HW_INSTRUCTIONS/)'
    gives r01c2,cpu/event=0xc2,umask=1/ type '4 (cpu_core)|10 (cpu_atom)|4 (cpu_core)|10 (cpu_atom)'
    gives slots type '4 (cpu_core)' config 0x400 cpus 0
    gives page-faults type '1 (PERF_TYPE_SOFTWARE)'
    run -125 oprec --cpu=0 -e cpu_atom/instructions/ true
    contains "$output" "only on CPUs 1-7"
}

@test "Arm big.LITTLE: operf's names open on both clusters" {
    as_asked
    for cluster in 'a53 8 0' 'a72 9 1-3'; do
        read -r name type cpus <<<"$cluster"
        pmu "armv8_cortex_$name" "$type" cpus "$cpus" format/event config:0-15 events/l1d_cache_refill event=0x0003
    done
    gives L1D_CACHE_REFILL:5000:0:0:1 type '8 (armv8_cortex_a53)|9 (armv8_cortex_a72)' config '0x3|0x3'
    gives CPU_CYCLES:100000 config \
        '0x800000000 (armv8_cortex_a53/PERF_COUNT_HW_CPU_CYCLES/)|0x900000000 (armv8_cortex_a72/PERF_COUNT_HW_CPU_CYCLES/)'
}

@test "a package's PMU needs --system-wide" {
    pmu power 31 cpumask 0 format/event config:0-7 events/energy-pkg event=0x02
    refused power/energy-pkg/ --system-wide
    refused cpu/event=0x3c/ 'no PMU called cpu'
}

@test "bad events are refused before the command runs" {
    refused cylces 'did you mean cycles'
    refused page_fault:100 'did you mean page-faults'
    refused cycles:0 count
    refused cycles:18446744073709551616 count
    refused cycles:100k 'not a count or a modifier'
    refused cycles:100000:0:0:0 'both kernel and user'
    refused cycles:u=0:k=0 'both kernel and user'
    refused cycles:uS 'without S'
    refused duration_time 'elapsed time'
    refused page-faults:100:4 'no unit masks'
    refused page-faults/umask=1/ period=
    refused page-faults/freq=2000000000/ perf_event_max_sample_rate
    if [[ $(uname -m) != ppc* ]]; then refused PM_RUN_INST_CMPL:5000 instructions; fi
}

@test "without a PMU, PM_CYC becomes a clock at the CPU's speed, and other events are refused" {
    need_sampling
    ! can_sample hardware || skip "this machine has a PMU"
    refused instructions 'no hardware counters'
    run -125 oprec --no-fallback -e PM_CYC:100000 true
    workload split
    put devices/system/cpu/cpu0/cpufreq/base_frequency 2500000
    run -0 oprec -e PM_CYC:500000 ./split
    contains "$output" "cpu-clock in place of PM_CYC:500000"
    [[ $(json '.events[0] | "\(.requested) \(.unit) \(.weight / .samples)"') == 'PM_CYC:500000 ns 200000' ]]
    assert_split
}

@test "with a PMU, cycles and instructions are really sampled and counted" {
    need_sampling hardware
    workload split
    oprec --no-fallback -e cycles:1000000:0:0:1 ./split
    [[ $(json '.events[0].unit') == cycles ]]
    timed 65 "$(share hot)" 85
    oprec --count --format=json -o counts -e '{cycles,instructions}:u' ./split 0.1
    between 0.05 "$(jq '.events[1].ratio' counts)" 12
}

@test "a clock is never asked to tick faster than it can" {
    need_sampling
    gives cpu-clock:1000 sample_period 10000
    contains "$(field fallback -e cpu-clock:1000)" "not 1000"
}

@test "a refusal names its cause: seccomp" {
    workload without_perf
    run -125 ./without_perf oprec --sampler=perf touch ran
    contains "$output" seccomp
    lacks "$output" paranoid
    [[ ! -e ran ]]
}

@test "a refusal names its cause: the sysctl, or another user's process" {
    need_root
    [[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "needs perf_event_paranoid 2"
    need_sampling
    run -125 unprivileged oprec -e cpu-clock:k true
    contains "$output" "kernel.perf_event_paranoid is 2, and kernel mode needs 1"
    run -125 unprivileged oprec --count --system-wide true
    contains "$output" "kernel.perf_event_paranoid is 2, and measuring whole CPUs needs 0"
    start sleep 30
    run -125 unprivileged oprec --count --pid $!
    contains "$output" "belongs to user 0"
}

@test "root that lacks a capability is told which, and not to be root" {
    need_root
    [[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "needs perf_event_paranoid 2"
    need_sampling
    start setpriv --reuid=65534 sleep 30
    eventually grep -qx sleep /proc/$!/comm
    for options in '-e cpu-clock:k true' '--system-wide true' "--pid=$!" '--span=libc:usleep true'; do
        # shellcheck disable=SC2086 # several words
        run -125 setpriv --bounding-set=-all --inh-caps=-all oprec $options
        contains "$output" --cap-add=
        lacks "$output" root
    done
}

@test "--list-events says what opens, in each format" {
    need_sampling
    pmu mine 4242 format/event config:0-7 events/thing event=0x07 events/thing.unit J
    put kernel/tracing/events/sched/sched_switch/id 999999
    oprec --list-events --format=json >list
    [[ $(jq -c '[.events[] | select(.name | IN("page-faults", "mine/thing/", "sched:sched_switch")) |
        [.kind, .opens]]' list) == '[["software",true],["sysfs",false],["tracepoint",false]]' ]]
    lacks "$(<list)" thing.unit
    hardware=false
    if can_sample hardware; then hardware=true; fi
    [[ $(jq '.events[] | select(.name == "cycles").opens' list) == "$hardware" ]]
    oprec --list-events 'M*-FAULTS' | grep -E '^(yes|user) +software +minor-faults +Page faults'
    [[ $(oprec --list-events --format=csv thing | grep mine) == mine/thing/,,,sysfs,mine,no,event=0x07 ]]
    run -125 oprec --list-events cylces
    contains "$output" "did you mean cycles"
}

@test "--list-events shows libpfm4's masks" {
    [[ $(uname -m) == x86_64 ]] || skip "needs libpfm4's x86 tables"
    LIBPFM_FORCE_PMU=skl oprec --list-events l2_rqsts >list
    grep -E 'libpfm4 +L2_RQSTS +L2 requests' list
    grep -E ':REFERENCES +0xff \(default\)' list
}
