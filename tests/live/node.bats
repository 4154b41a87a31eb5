#!/usr/bin/env bats
# A node that oprec starts names its code, and leaves nothing behind.
load ../common

NEWEST=$RUNTIMES/node/bin

setup() {
    common_setup
    need_sampling user
    unset NODE_OPTIONS
    mkdir app
    cat >app/main.js <<'JS'
#!/usr/bin/env node
function crunch(sum) {
  for (let i = 0; i < 1000000; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}
// Samples fall in both modes, and only the sum of the two times is exact.
function spent(start) {
  const { user, system } = process.cpuUsage(start);
  return user + system;
}
function calledOnce() {
  const start = process.cpuUsage();
  for (let sum = 0; spent(start) < 200000; ) sum = crunch(sum);
}
calledOnce();
require("node:fs").writeFileSync("../seen", `${process.pid} ${process.env.NODE_OPTIONS}\n`);
new (require("node:worker_threads").Worker)("", { eval: true });
JS
    chmod +x app/main.js
    cd app || return
}

# assert_named COMMAND...
assert_named() {
    local before pid folded
    before=$(ls)
    oprec -q -g -e cpu-clock -o ../oprec.data "$@"
    [[ $(ls) == "$before" ]]
    read -r pid _ <../seen
    [[ ! -e /tmp/perf-$pid.map ]]
    folded=$(oprep --format=folded ../oprec.data)
    timed 120 "$(awk '/;calledOnce .*;crunch / { sum += $NF } END { print sum + 0 }' <<<"$folded")" 220
}

@test "a script that is run by its #! line is named, and the user's NODE_OPTIONS are kept" {
    need node
    NODE_OPTIONS=--no-deprecation assert_named ./main.js
    contains "$(<../seen)" " --no-deprecation"
}

@test "the newest node is named, and its logs are removed" {
    [[ -x $NEWEST/node ]] || skip "needs the newest node, from tests/fetch-runtimes"
    assert_named "$NEWEST/node" main.js
}

@test "a script that npm runs is named" {
    need node npm
    echo '{"scripts": {"start": "node main.js"}}' >package.json
    HOME=$WORK assert_named npm --offline --no-update-notifier start
}

@test "--runtimes=none and --count leave the environment alone" {
    need node
    for option in --runtimes=none --count; do
        run -0 oprec -q $option -e cpu-clock -o "../out$option" node -p 'String(process.env.NODE_OPTIONS)'
        [[ $output == undefined ]]
    done
}

@test "a node that profiles itself is spared the flag that can hang its profiler" {
    need node
    for option in --cpu-prof --prof; do
        run -0 oprec -e cpu-clock node $option -p '"[" + process.env.NODE_OPTIONS + "]"'
        contains "$output" '[--perf-basic-prof-only-functions]'
        contains "$output" "can hang node's own profiler"
    done
}

@test "a map that the user asked for stays" {
    need node
    run -0 oprec -q -e cpu-clock node --perf-basic-prof -p 'String(process.pid)'
    rm "/tmp/perf-$output.map"
}

@test "node is left alone in a folder that it cannot write to, where it would print its log" {
    need node
    cd /proc/sys
    run -0 oprec -e cpu-clock -o "$WORK/oprec.data" node -p 'String(process.env.NODE_OPTIONS)'
    contains "$output" "a working folder that it may write to"
    contains "$output" undefined
}
