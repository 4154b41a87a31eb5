#!/usr/bin/env bats
# --processes on real recordings: with all privileges, without any, and by timers.
load ../common
load recorder

setup() { common_setup; }

# sleep never touches its pipes, so only the recorded stdin and stdout connect it to the others.
@test "a stage that never waits for a pipe is the bottleneck of its pipeline" {
    local mode job=(sh -c 'head -c 1000000 /dev/zero | sleep 1 | cat; :')
    for mode in own user timer; do
        rm -f oprec.data
        case $mode in
        own) oprec -q --wall "${job[@]}" ;;
        user) unprivileged oprec -q --wall "${job[@]}" ;;
        timer) unprivileged oprec -q --wall --sampler=timer "${job[@]}" ;;
        esac
        echo "$mode"
        equal "$(json '[.stages[] | "\(.name | split(" ")[0]) \(.bottleneck)"] | join(",")' --processes)" \
            'head false,sleep true,cat false'
        between 50 "$(json '.stages[0].backed_up_percent | floor' --processes)" 100
        between 50 "$(json '.stages[2].starved_percent | floor' --processes)" 100
    done
}
