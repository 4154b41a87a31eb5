#!/usr/bin/env bats
# POWER10's branch records.
load ../guest

setup_file() {
    machine power10
    guest_workload three_in_four
    boot <<'EOF'
record flat -b -e cycles:50021:0:0:1 three_in_four 1500000
record stacks -b -g --stack-size=4K -e cycles:50021:0:0:1 three_in_four 1500000
EOF
}

# calls FUNCTION FILE: how often branches from main led to it.
calls() {
    TO=$1 json '[.rows[] | select(.from_symbol == "main" and .to_symbol == env.TO).count] | add' --branches "$2"
}

@test "POWER10: branch records show a call that is made in 75% of the rounds, with stacks or without" {
    for name in flat stacks; do
        succeeded $name
        often=$(calls often $name.data)
        seldom=$(calls seldom $name.data)
        between 1000 "$often" 1e9
        between 72 $((100 * often / (often + seldom))) 78
    done
}
