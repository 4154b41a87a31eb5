# Cgroups with a CPU limit, which are made beneath our own.
# shellcheck shell=bash

own_cpu_cgroup() {
    local mount own
    mount=$(awk '$3 == "cgroup" && $4 ~ /(^|,)cpu(,|$)/ { print $2; exit }' /proc/mounts)
    own=$(awk -F: '$2 ~ /(^|,)cpu(,|$)/ { print $3 }' /proc/self/cgroup)
    if [[ ! $mount ]]; then
        mount=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
        own=$(sed -n 's/^0:://p' /proc/self/cgroup)
    fi
    [[ $mount ]] && echo "$mount${own%/}"
}

# make_cgroup PERCENT: sets $CGROUP to a new one, which may use so much of a CPU.
make_cgroup() {
    local own
    own=$(own_cpu_cgroup) && CGROUP=$(mktemp -d "$own/oprec-test.XXXXXX" 2>/dev/null) || return
    chmod 755 "$CGROUP"
    if [[ -e $CGROUP/cpu.max ]]; then
        echo "${1}000 100000" >"$CGROUP/cpu.max"
    else
        [[ -e $CGROUP/cpu.cfs_quota_us ]] && echo "${1}000" >"$CGROUP/cpu.cfs_quota_us"
    fi
}

# Removes $CGROUP, if there is one, and the cgroups beneath it.
remove_cgroup() {
    [[ ! ${CGROUP:-} ]] || find "$CGROUP" -depth -type d -exec rmdir {} +
    CGROUP=
}

# "${ENTER[@]}" CGROUP COMMAND...: a wrapper that moves itself there, and executes the command.
# shellcheck disable=SC2016,SC2034 # for the inner shell, and for the tests
ENTER=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"')
