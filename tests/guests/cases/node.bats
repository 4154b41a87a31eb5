#!/usr/bin/env bats
# Debian's Node on arm64, which is stripped.
load ../guest
load ../../live/folded

UNKNOWN='truncated|replaced code|jit:node]\+|InterpreterEntryTrampoline'

setup_file() {
    machine arm64-quick
    guest_runtime node
    install -D -t "$ROOT/app" "$WORKLOADS/tiers.js"
    boot <<'EOF'
try root oprec -o root.data -g -e cpu-clock -F 499 node --no-turbo-inlining /app/tiers.js plain plain regexp wasm builtin
try user as_user oprec -o user.data -g --sampler=timer node --no-opt --no-sparkplug /app/tiers.js plain plain
EOF
    cd "$RESULTS" || return
    for name in root user; do
        succeeded $name
        oprep --format=folded $name.data >$name.all
        grep -vE "$UNKNOWN" $name.all >$name.folded
    done
}

@test "arm64: Node's functions have their callers, compiled or interpreted" {
    for name in root user; do
        FOLDED=$name.all matching 0 5 "$UNKNOWN"
        FOLDED=$name.folded whenever ';crunch ' \
            '^node;_start;.*;plain /app/tiers.js:[0-9]+;repeat /app/tiers.js:10;caller /app/tiers.js:20;crunch /app/tiers.js:14(;|$)'
    done
}

@test "arm64: Node's regular expressions, WebAssembly and built-ins are named" {
    export FOLDED=root.folded
    whenever ';RegExp:.*w\+.s' ';matching /app/tiers.js.*;RegExp:\^'
    whenever ';spin' ';counting /app/tiers.js.*;spin-0-(liftoff|turbofan)(;|$)'
    whenever ArrayPrototypeLastIndexOf ';searching /app/tiers.js:[0-9]+;Builtins_ArrayPrototypeLastIndexOf'
}

@test "arm64: Node's samples fall on their lines" {
    local lines
    lines=$(json '[.rows[] | select(.file == "/app/tiers.js")] | sort_by(-.samples[0]) | map(.line)[0:2] | tojson' --lines user.data)
    equal "$lines" '[15,16]'
}
