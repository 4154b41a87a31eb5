#!/usr/bin/env bats
# An ordinary user on arm64, with Debian's defaults: perf_event_paranoid 3, and Yama 1.
load ../guest

setup_file() {
    machine arm64
    guest_workload split
    AS=static guest_workload split -static
    guest_workload requests
    guest_workload bystander -lm
    printf '#include <stdio.h>\n#include <unistd.h>\nint main(void) { return printf("%%d\\n", geteuid()) < 0; }\n' |
        "${CROSS_CC[@]}" -o "$ROOT/bin/whose" -x c -
    boot <<'EOF'
echo 3 >/proc/sys/kernel/perf_event_paranoid
echo 1 >/proc/sys/kernel/yama/ptrace_scope
try dynamic as_user oprec -o dynamic.data -g split 1
try static as_user oprec -o static.data -g sh -c 'static 1; true'
try wall as_user oprec -o wall.data --wall requests
for scene in timeouts transfers signals; do
    try $scene as_user oprec -o /tmp/$scene.data bystander $scene
done
cp /bin/whose /tmp/closed && chmod 4711 /tmp/closed && chmod 4755 /bin/whose
try setuid as_user oprec -o /tmp/setuid.data sh -c 'whose; /tmp/closed'
try attach as_user sh -c 'sleep 5 & oprec -o attach.data --pid=$!; exit $?'
try count as_user oprec --count --format=json split 0.05
try killed as_user sh -c 'cd /tmp; for pause in 11 23 37 41 53 67; do
    rm -f ready stop said; oprec -q -o killed.data /bin/bystander storm >said &
    until [ -e ready ]; do sleep 0.01; done; sleep 0.0$pause; kill -KILL $!; touch stop
    for _ in $(seq 100); do [ -s said ] || sleep 0.05; done; cat said
done'
EOF
}

spent() { oprep --format=folded --weight wall.data | PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { ns += $NF } END { print int(ns / 1e6) }'; }

@test "-g has the true shares and whole stacks, and says once why it used timers" {
    for name in dynamic static; do
        succeeded $name
        split_holds $name.data
        stacks_reach_main $name.data
    done
    equal "$(grep -o 'perf_event_paranoid.*' dynamic.err)" "perf_event_paranoid is 3; they take 2, or root, or CAP_SYS_ADMIN"
}

@test "--wall has the short waits, the long one and the kernel's time" {
    succeeded wall
    read -r small big kernel <wall.out
    between $((small * 95 / 100)) "$(spent ';many_small;')" $((small * 105 / 100))
    between $((big * 95 / 100)) "$(spent ';one_big;')" $((big * 105 / 100))
    between $((kernel * 90 / 100)) "$(spent ';copy;.*\[kernel\]')" $((kernel * 105 / 100))
    between $(((small + big + kernel) * 98 / 100)) "$(spent .)" $(((small + big + kernel) * 102 / 100))
}

@test "no call is cut short, no signal is seen, and set-uid programs have their privileges" {
    for name in timeouts transfers signals setuid; do
        cat $name.out
        succeeded $name
    done
    equal "$(xargs <setuid.out)" "0 0"
}

@test "the program runs on when oprec is killed" {
    equal "$(grep -c 'all is well' killed.out)" 6
}

@test "an attach is refused with Yama's remedy, and --count has rusage" {
    [[ $(<attach.status) == 125 && ! -e attach.data ]]
    contains "$(<attach.err)" "kernel.yama.ptrace_scope is 1"
    between 4e7 "$(counted count task-clock)" 8e7
}
