# The benchmark's part for --memory: beside heaptrack, memray and the kernel's own figure.
# shellcheck shell=bash disable=SC2154 # `run` sets the variables

PANDAS=$RUNTIMES/pandas/bin/python3
# memray cannot see Python's start, or what it imports itself. So a script runs behind the same
# imports for either tool, and only what comes after them is compared.
RUN_SCRIPT='import contextlib, memray, runpy, sys
_, tool, *sys.argv = sys.argv
file = memray.FileDestination("memray.bin", overwrite=True)
with memray.Tracker(destination=file, trace_python_allocators=True) if tool == "memray" else contextlib.nullcontext():
    runpy.run_path(sys.argv[0])'

# Each judge prints the bytes that were live at the `peak` or the `end`, as lines of a size and the
# innermost function that it can name.
judge_heaptrack() {
    heaptrack_print -f heaptrack.zst -t 0 -p 0 -a 0 -T 0 -F /dev/fd/3 --flamegraph-cost-type "${1/end/leaked}" 3>&1 >/dev/null |
        awk -F ';' '$NF > 0 { depth = NF - 1
            while (depth > 1 && $depth ~ /^(0x|operator new)/) depth--
            print $NF + 0, $depth }'
}

judge_memray() {
    "$PANDAS" - "$1" <<'END'
import memray, sys
file = memray.FileReader("memray.bin")
for block in file.get_high_watermark_allocation_records() if sys.argv[1] == "peak" else file.get_leaked_allocation_records():
    for function, _, _ in block.stack_trace(1):
        print(block.size, function)
END
}

# compare_sites JOB JUDGE MOMENT: notes all bytes, and those of each site to which either tool gives
# 5% or more. Each of our stacks goes to its innermost function that the judge has as a site.
compare_sites() {
    awk -v row="$1, $3" -v OFS='\t' '
        function bare(name) {
            sub(/operator /, "operator_", name)
            if (name ~ /::/) { while (gsub(/<[^<>]*>|\[abi:[^]]*\]/, "", name)); sub(/\(.*/, "", name); sub(/.* /, "", name) }
            else { sub(/ \(.*/, "", name); sub(/.*\./, "", name) }
            return name }
        NR == FNR { size = $1; sub(/^[0-9]+ /, ""); theirs[bare($0)] += size; judged += size; next }
        { size = $NF; sub(/ [0-9]+$/, ""); depth = split($0, frames, ";")
          while (depth > 1 && !(bare(frames[depth]) in theirs)) depth--
          ours[bare(frames[depth])] += size; recorded += size }
        END { print row ": all", recorded / 2 ^ 20, judged / 2 ^ 20
              for (name in ours) theirs[name] += 0
              for (name in theirs)
                  if (theirs[name] >= judged / 20 || ours[name] >= recorded / 20)
                      print row ": `" name "`", ours[name] / 2 ^ 20, (theirs[name] + 1) / 2 ^ 20 }' \
        "$2.$3" <(oprep --format=folded "event:heap-$3" 2>/dev/null | grep -E "${COMPARED-}") >>notes
}

kilobytes() { divide "$(stat -c %s "$1")" 1024; }

round_sites() {
    local moment
    timed oprec --memory "${COMMAND[@]}"
    for moment in "${@:4}"; do compare_sites "$1" "$2" "$moment"; done
    (IFS=$'\t' && echo "$1, beside $2$IFS$(kilobytes oprec.data)$IFS$(kilobytes "$3")") >>sizes
}

# measure_sites JOB JUDGE ITS-FILE MOMENT...: a judge sees every call, so it runs only once.
measure_sites() {
    local moment
    for moment in "${@:4}"; do "judge_$2" "$moment" >"$2.$moment"; done
    rounds round_sites "$@"
}

memory_sites() {
    printf '#include <bits/stdc++.h>\nbool matches = std::regex_match("aab", std::regex("a+b"));\n' >all.cpp
    clang++ -std=c++20 -E -P -o all.ii all.cpp
    # The compiler does not free its tree, so that is live at the end.
    COMMAND=(clang++ -std=c++20 -fsyntax-only all.cpp)
    timed heaptrack -o heaptrack "${COMMAND[@]}"
    measure_sites clang++ heaptrack heaptrack.zst peak end
    COMMAND=(clang-format all.ii)
    timed heaptrack -o heaptrack "${COMMAND[@]}"
    measure_sites clang-format heaptrack heaptrack.zst peak
    if [[ -x $PANDAS ]]; then
        timed "$PANDAS" -c "$RUN_SCRIPT" memray "$here/orders.py"
        COMMAND=("$PANDAS" -c "$RUN_SCRIPT" oprec "$here/orders.py")
        COMPARED='run_path|start_thread' measure_sites pandas memray memray.bin peak end
    fi
    table 'MB live|oprec|heaptrack or memray'
    mv sizes notes
    table 'File, KB|oprec|the other'
}

# heaptrack follows no child, and memray is the program itself, so their start-up is counted.
round_memory_cost() {
    local alone
    alone=$(own_time)
    note "$1: oprec --memory" "$(own_time oprec --memory)" "$alone"
    note "$1: the same, without privilege" "$(own_time "${WITHOUT_PRIVILEGE[@]}" oprec --memory)" "$alone"
    note "$1: the same, by timers" "$(own_time oprec --memory --sampler=timer)" "$alone"
    timed "${@:3}"
    note "$1: $2" "$WALL" "$alone"
}

memory_cost() {
    g++ -O2 -o strings "$here/strings.cpp"
    COMMAND=(./strings)
    rounds round_memory_cost C++ heaptrack heaptrack -o heaptrack "${COMMAND[@]}"
    if [[ -x $PANDAS ]]; then
        local memray=("$PANDAS" -m memray run -q -f --trace-python-allocators -o memray.bin)
        COMMAND=("$PANDAS" "$here/objects.py" 8000 8)
        rounds round_memory_cost Python memray "${memray[@]}" "${COMMAND[@]:1}"
        # Python gives the pages of each large tree back, so this makes 100,000 faults a second.
        COMMAND=("$PANDAS" "$here/objects.py" 200 13)
        rounds round_memory_cost 'Python, with page faults' memray "${memray[@]}" "${COMMAND[@]:1}"
    fi
    table 'Wall time of a program that mostly allocates, s|recorded|alone'
}

# watch_memory PID: sets ANONYMOUS and HIGHEST to the most MB of RssAnon and VmHWM that it is seen with.
watch_memory() {
    read -r ANONYMOUS HIGHEST < <(/usr/bin/python3 - "$1" <<'END'
import re, sys, time
most = [0, 0]
try:
    while True:
        status = open(f"/proc/{sys.argv[1]}/status").read()
        now = [int(re.search(name + r":\s*(\d+)", status)[1]) / 1024 for name in ("RssAnon", "VmHWM")]
        most = list(map(max, most, now))
        time.sleep(0.002)
except (OSError, TypeError):
    print(*most)
END
    )
}

round_resident() {
    rm -f pid && mkfifo pid
    oprec -q --memory sh -c 'echo $$ >pid; exec "$@"' - "${COMMAND[@]}" >/dev/null &
    watch_memory "$(<pid)"
    wait $!
    note "$1" "$(oprep --format=folded event:resident-peak 2>/dev/null | awk '{ all += $NF } END { print all / 2 ^ 20 }')" "$ANONYMOUS"
}

memory_resident() {
    go build -o gotype "$(go env GOROOT)/src/go/types/gotype.go"
    COMMAND=(env GOROOT="$(go env GOROOT)" CGO_ENABLED=0 ./gotype "$(go env GOROOT)/src/net/http")
    rounds round_resident 'Go: gotype'
    choose_language node
    rounds round_resident 'Node: tsc'
    table 'MB resident at the peak|oprec, in its stacks|RssAnon'
}

memory_length() {
    local times
    for times in 1 10; do
        oprec -q --memory /usr/bin/python3 "$here/objects.py" $((times * 150)) 13 &
        watch_memory $!
        wait $!
        timed oprep --memory
        note "$times" "$HIGHEST" "$(kilobytes oprec.data)" "$MB"
    done
    RATIOS=false table 'Length of the run|oprec MB|File KB|oprep --memory MB'
}

part_memory() {
    local COMMAND ANONYMOUS HIGHEST WITHOUT_PRIVILEGE=(env)
    ((EUID)) || WITHOUT_PRIVILEGE=(setpriv --bounding-set=-all --inh-caps=-all)
    [[ -x $PANDAS ]] || echo $'\nSkipped: pandas and memray, which tests/fetch-runtimes installs.'
    memory_sites
    memory_cost
    memory_resident
    memory_length
}
