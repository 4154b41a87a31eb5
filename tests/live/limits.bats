#!/usr/bin/env bats
# What a recording keeps of the target's use of resources, and of the limits on its CPUs.
# shellcheck disable=SC2016 # for jq and inner shells
load ../common
load cgroups
load timers

MB=$((1 << 20))

# Without perf events, auto is by timers too.
WAYS=('env oprec' 'unprivileged oprec' 'unprivileged oprec --sampler=timer')

teardown() {
    remove_cgroup
    common_teardown
}

need_cgroup() { make_cgroup "$1" || skip "needs the right to make a cgroup with a CPU limit"; }

# total KEY [OPREP-ARGUMENT...]: of the last run.
total() { json ".runs[-1].$1" --header "${@:2}"; }

# record WAY ARGUMENT...
record() {
    rm -f oprec.data
    $1 -q "${@:2}"
}

@test "a command's totals include its children's, in every way of recording" {
    workload consumer
    for way in "${WAYS[@]}"; do
        record "$way" sh -c './consumer 40 300 0; ./consumer 20 200 0; true'
        between $((40 * MB)) "$(total peak_rss_bytes)" $((44 * MB))
        between $((60 * MB / $(getconf PAGESIZE))) "$(total minor_faults)" 17000
        equal "$(total writes) $(total written_bytes)" "500 5000"
        between 1 "$(total kernel_ns)" "$(total cpu_ns)"
    done
    contains "$(oprep --header)" "Bytes written: 4.88 KB"
}

@test "each run of a repeat has its own totals, and none has oprec's pages" {
    workload consumer
    oprec -q -g --repeat=3 ./consumer 2 7 50
    equal "$(json '[.runs[].writes] | tojson' --header)" '[7,7,7]'
    between $((2 * MB)) "$(json '[.runs[].peak_rss_bytes] | min' --header)" $((5 * MB))
    between $((2 * MB)) "$(json '[.runs[].peak_rss_bytes] | max' --header)" $((5 * MB))
}

@test "a program that is smaller than oprec never gets oprec's peak" {
    oprec -q --repeat=20 true
    between 0 "$(json '[.runs[].peak_rss_bytes // 0] | max' --header)" $((2 * MB))
}

@test "an event that is no measure of time keeps the CPU time, and claims no coverage" {
    need_sampling
    workload consumer
    run -0 count_faults ./consumer 1 0 50
    lacks "$output" cover
    between 50e6 "$(total cpu_ns)" 10e9
    run -0 oprep
    lacks "$output" cover
}

@test "an attach has what was used meanwhile, and rotated files share it out" {
    need_attach
    workload consumer
    mkfifo go
    for sampler in auto timer; do
        rm -rf 'done' part*
        # The kernel's time comes in ticks of 10 ms, and the faults must take several.
        start sh -c './consumer 0 1000 0; exec ./consumer 200 400 300 go'
        target=$!
        eventually is_blocked_in consumer $target
        start oprec -q --sampler=$sampler --rotate=1s -o part --pid=$target
        recorder=$!
        eventually compgen -G 'part.*'
        exec {writer}>go
        eventually test -d 'done'
        files=$(compgen -G 'part.*' | wc -l)
        eventually sh -c '[ $(ls part.* | wc -l) -ge $0 ]' $((files + 1))
        kill -INT $recorder && wait $recorder
        exec {writer}>&-
        wait $target
        parts=(part.*)
        equal "$(total writes "${parts[@]}") $(total writes "${parts[-1]}")" "400 0"
        between 1 "$(total kernel_ns "${parts[@]}")" "$(total cpu_ns "${parts[@]}")"
        between $((200 * MB)) "$(total peak_rss_bytes "${parts[@]}")" $((204 * MB))
        equal "$(total peak_rss_bytes "${parts[-1]}")" "$(total peak_rss_bytes "${parts[@]}")"
    done
}

@test "the CPUs allowed are those of the process that did the work" {
    need taskset
    workload consumer
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    oprec -q ./consumer 0 0 0
    equal "$(total 'meta["cpus-allowed"]')" "$(nproc)"
    for way in "${WAYS[@]}"; do
        record "$way" sh -c "taskset -c $cpu ./consumer 0 0 300; true"
        equal "$(total 'meta["cpus-allowed"]')" 1
    done
}

@test "a flat recording names the limit of an ancestor of the cgroup that a wrapper moves to" {
    need_cgroup 25
    workload consumer
    [[ ! -e $CGROUP/cgroup.subtree_control ]] || echo +cpu >"$CGROUP/cgroup.subtree_control"
    mkdir "$CGROUP/inner"
    run -0 oprec sh -c '"$@"; true' - "${ENTER[@]}" "$CGROUP/inner" ./consumer 0 0 200
    contains "$output" "CPU limit"
    equal "$(total 'meta["cpu-quota"]')" 0.25
    between 1 "$(total quota_periods)" "$(awk '$1 == "nr_throttled" { print $2 }' "$CGROUP/cpu.stat")"
    run -0 oprep
    contains "$output" "CPU limit"
}

@test "a quota's holds are [throttled], whether oprec is outside the cgroup or in it" {
    need_cgroup 10
    workload consumer
    chmod a+w "$CGROUP/cgroup.procs"
    for sampler in auto timer; do
        for place in outside inside; do
            words=(oprec -q --wall --sampler="$sampler")
            [[ $place == inside ]] && words=("${ENTER[@]}" "$CGROUP" "${words[@]}") || words+=("${ENTER[@]}" "$CGROUP")
            "${words[@]}" ./consumer 0 0 100
            # At a tenth of a CPU, this takes a second. Load turns some of that into real queueing.
            between 300 "$(spent '\[throttled\] ')" 60000
            between 0 "$(spent . event:off-cpu)" 200
        done
    done
}

@test "queueing for a CPU under a quota that is not reached stays [runnable]" {
    need taskset
    need_cgroup 150
    workload consumer
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    for sampler in auto timer; do
        oprec -q --wall --sampler=$sampler "${ENTER[@]}" "$CGROUP" taskset -c "$cpu" \
            sh -c './consumer 0 0 200 & ./consumer 0 0 200; wait'
        equal "$(total 'meta["cpu-quota"]') $(total quota_ns) $(spent '\[throttled\] ')" "1.5 0 0"
        between 100 "$(spent '\[runnable\] ')" 60000
    done
}
