# Where recordings go, what is refused, and that nothing earlier is ever lost.
load ../common
load recorder

two_recordings() {
    count_faults -q ./quarters
    count_faults -q ./quarters
    cksum oprec.data* >before
}

untouched() {
    cksum oprec.data* | same before -
    [[ ! -e ran && -z $(find . -name '.*.new') ]]
}

@test "the earlier recording becomes .old" {
    count_faults ./quarters
    cp oprec.data first
    oprec true
    cmp first oprec.data.old
    assert_quarters session:previous
}

@test "-o and -d choose the file, and the summary's next command works as printed" {
    run -0 count_faults -o "it's here" ./quarters
    eval "${lines[-1]#*next: }" | grep hot
    mkdir folder
    count_faults -d folder ./quarters
    assert_quarters --session-dir=folder
}

@test "-o - writes to a pipe, and moves the command's output aside" {
    count_faults -o - sh -c 'echo chatter; ./quarters' 2>said | cat >piped
    grep chatter said
    assert_quarters piped
    count_faults -o >(cat >substituted) ./quarters
    wait $!
    assert_quarters substituted
}

@test "a mistyped command leaves both recordings alone" {
    two_recordings
    run -127 oprec ./spilt
    [[ $output == "oprec: ./spilt: command not found; check its spelling" ]]
    run -127 oprec --append ./spilt
    untouched
    run -127 oprec -o other ./spilt
    [[ ! -e other ]]
}

@test "bad options are refused with cause and remedy, before the command runs" {
    two_recordings
    while IFS='|' read -r options said; do
        # shellcheck disable=SC2086 # several words
        refused "$said" oprec $options touch ran
    done <<'END'
--evnets=cycles|see oprec --help
-e cylces|cycles
-e cycles:0|cycles:0
-F 0|--frequency
-F fast|--frequency
-F 999999999|perf_event_max_sample_rate
--duration=soon|--duration
--delay=-1|--delay
--repeat=0|--repeat
--stack-size=1M|64 to 64K
--unwind=dwarf|cfi
--call-graph dwarf|use -g
-m 1|4K to 1G
--cpu=60000|does not exist
--cpu=3-1|--cpu
--cgroup=/no/such/group|--cgroup
--keep=3|only with --rotate
--rotate=1s -o -|needs files
--rotate=1s -a|do not go together
--label=web|KEY=VALUE
--label=a=1 --label=a=2|given twice
--format=json|oprep --format
--pid=1|--duration
-k /nowhere/vmlinux|--vmlinux
-o missing/file|create its folder
-d missing|create its folder
-o .|is a folder
-o split|is not a recording
END
    refused "nothing to profile" oprec
    refused "no such process: 4999999" oprec --pid=4999999
    refused "--pid" oprec --pid=firefox
    untouched
}

@test "a folder or process that is not ours is refused" {
    refused "Permission denied; write elsewhere" unprivileged oprec -o /usr/oprec.data touch ran
    [[ $(stat -c %u /proc/1) == 0 ]] || skip "process 1 is not root's"
    refused "root" unprivileged oprec --pid=1
    [[ ! -e ran && ! -e oprec.data ]]
}

@test "no symbolic link is followed in a shared folder" {
    mkdir -m 700 private
    oprec -q -o private/victim true
    cp private/victim copy
    ln -s private/victim oprec.data
    ln -s private/new dangling
    refused "symbolic link" oprec true
    refused "symbolic link" oprec --append true
    refused "symbolic link" oprec -o dangling true
    rm oprec.data
    ln -s private/victim oprec.data.old
    ln -s private/victim .oprec.data.new
    oprec -q true
    oprec -q true
    cmp copy private/victim
    [[ ! -e private/new ]]
}

@test "another user's link to a folder is not followed, but our own link in our own folder is" {
    need_root
    mkdir -m 700 private
    unprivileged ln -s private planted
    refused "symbolic link" oprec -d planted true
    oprec -q -o private/real true
    ln -s real private/link
    count_faults -o private/link ./quarters
    assert_quarters private/real
}

@test "a second recorder is refused the file that the first is writing" {
    start ./split 60
    target=$!
    launch oprec --pid=$target
    refused "another oprec is writing" oprec touch ran
    refused "another oprec is writing" oprec --append touch ran
    eventually has_samples
    stop
    [[ ! -e ran && $(json .complete) == true ]]
    launch oprec --pid=$target --rotate=1s
    refused "another oprec is rotating" oprec --rotate=1s touch ran
    stop
}

@test "rotated files each stand alone, and no sample falls between two" {
    # An unrotated recording is the judge, since without privilege the kernel's time is in neither.
    run -0 oprec -q -e cpu-clock -F 2999 --runtimes=none -o whole.data \
        oprec -e cpu-clock --rotate=150ms --label=service=web --label ' zone = b 2' ./split 1
    [[ $output =~ ([0-9,]+)\ samples\ of ]]
    total=${BASH_REMATCH[1]//,/}
    rm split
    files=(oprec.data.*Z)
    ((${#files[@]} >= 5))
    sum=0
    for file in "${files[@]}"; do
        [[ $(json .complete "$file") == true && $(stat -c %a "$file") == 600 ]]
        count=$(samples "$file")
        # The kernel is left out: its work for the exec can be a fifth of the first file.
        ((count < 200)) || between 90 "$(json '100 * ([.rows[] | select(.symbol | IN("hot", "cold")).samples[0]] | add) / .events[0].samples' \
            -l "$file" label:service=web 'label:zone=b 2' lib-image-exclude:kernel)" 100
        sum=$((sum + count))
    done
    [[ $sum == "$total" ]]
    whole=$(json '.events[0].weight' whole.data comm:split)
    timed 98 "$(json "100 * .events[0].weight / $whole" "${files[@]}")" 102
    assert_split "${files[@]}"
}

@test "--keep leaves the newest files, and removes nothing else" {
    touch part.notes part.20200101T000000.000Z part2.20200101T000000.000Z
    sleep_through 6 --rotate=50ms --keep=3
    files=(part.*Z)
    [[ ${#files[@]} == 3 && ! -e part.20200101T000000.000Z && -e part.notes ]]
    [[ -e part2.20200101T000000.000Z ]]
    contains "$(oprep --header "${files[2]}")" "exited with status 143"
}

@test "the example systemd unit is valid, and its options are accepted" {
    need systemd-analyze
    sed "s|/usr/local/bin|$BUILD|" "$TOP/contrib/oprec.service" >oprec.service
    run -0 systemd-analyze verify --man=no ./oprec.service
    lacks "$output" oprec.service
    # shellcheck disable=SC2046 # several words
    oprec --dry-run $(grep -oE -- '--[a-z-]+(=[^ ]*)?' <(grep -v '^#' oprec.service))
}
