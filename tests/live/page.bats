#!/usr/bin/env bats
# The page that --format=html writes, in Chromium and in Firefox. The scenarios are in
# tests/page, with their driver.
load ../common
load ../replay/held
load ../replay/hot_lines

# One driver holds both browsers for the whole file. It ends when nothing has its input open.
setup_file() {
    # Either may be set beforehand, to a path or to nothing. Chromium's headless shell is the lighter.
    : "${CHROMIUM=$(command -v chromium-headless-shell || command -v chromium || true)}"
    : "${FIREFOX=$(command -v firefox-esr || command -v firefox || true)}"
    export CHROMIUM FIREFOX
    [[ $CHROMIUM$FIREFOX ]] && command -v node >/dev/null && [[ -d $TOP/tests/page/node_modules/puppeteer-core ]] || return 0
    mkfifo "$BATS_FILE_TMPDIR"/{asked,answered}
    HOME=$BATS_FILE_TMPDIR node "$TOP/tests/page/drive.js" "$TOP"/tests/page/*.mjs \
        <"$BATS_FILE_TMPDIR/asked" >"$BATS_FILE_TMPDIR/answered" 3>&- &
    DRIVER=$!
    exec {ASKED}>"$BATS_FILE_TMPDIR/asked" {ANSWERED}<"$BATS_FILE_TMPDIR/answered"
    export ASKED ANSWERED
}

teardown_file() {
    [[ $ASKED ]] || return 0
    exec {ASKED}>&-
    wait "$DRIVER"
}

setup() {
    common_setup
    need node
    [[ $CHROMIUM$FIREFOX ]] || skip "needs chromium or firefox"
    [[ $ASKED ]] || skip "needs the packages of npm ci"
}

# browse SCENARIO [ARGUMENT...]: runs it on page.html, in each browser.
browse() {
    local failure
    jq -cn '$ARGS.positional' --args "$PWD" "$@" >&"$ASKED"
    read -r -u "$ANSWERED" failure
    [[ $failure == '""' ]] || { jq -r . <<<"$failure" && return 1; }
}

known_page() {
    cat >known.folded <<'END'
app;main;parse 20
app;main;parse;alloc 25
app;main;parse;parse;parse 15
app;main;read 10
app;main;render 10
app;main;render;alloc 20
END
    oprep known.folded -o page.html
}

# Records the phases workload once, for all the tests that want it.
phases_page() {
    need_sampling
    DATA=$BATS_FILE_TMPDIR/oprec.data
    [[ -e $DATA ]] || (
        cd "$BATS_FILE_TMPDIR" && workload phases &&
            oprec -q -g -e cpu-clock:u,page-faults/period=10/u ./phases
    )
    oprep "$DATA" -o page.html
}

@test "the scenarios run in Chromium" {
    [[ $CHROMIUM ]] || skip "needs chromium"
    "$CHROMIUM" --version
}

@test "the scenarios run in Firefox" {
    [[ $FIREFOX ]] || skip "needs firefox"
    "$FIREFOX" --version
}

@test "the flame graph zooms and inverts" {
    known_page
    browse zoom
}

@test "a search lights up frames, narrows the table and sums its matches" {
    known_page
    browse search
}

@test "the table sorts, and callers and callees count recursion once" {
    known_page
    browse table
}

@test "the page works by keyboard" {
    known_page
    browse keyboard
}

@test "the page turns dark, and stays so" {
    known_page
    browse theme
}

@test "names stay text" {
    local names=('</script><b>&' '<!--<script>' '<img src=x onerror=alert(1)>' '=1+1' '[io 0]')
    printf '<b>app;%s 1\n' "${names[@]}" $'bad\xc2\x9b\xff' >'<b>.folded'
    oprep --format=html '<b>.folded' >page.html
    browse names "${names[@]}" 'bad\xc2\x9b\xff'
}

@test "the timeline narrows the page by time and by thread" {
    phases_page
    browse timeline
}

@test "source shows own lines and calls, and follows the timeline" {
    phases_page
    browse source
}

@test "the picker changes the event" {
    phases_page
    browse events
}

@test "inlined frames have their own colour, and rows agree with -l with and without them" {
    phases_page
    oprep "$DATA" -l --inline -o inline.json
    oprep "$DATA" -l -o plain.json
    browse inlines inline.json plain.json
}

@test "kernel and JIT frames have their own colours" {
    need_sampling kernel
    cat >jit.js <<'END'
require("node:fs").writeFileSync("pid", String(process.pid));
function spin(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x; }
const [fs, bytes] = [require("node:fs"), Buffer.alloc(1 << 20)];
const random = fs.openSync("/dev/urandom");
while (process.cpuUsage().user < 4e5) spin(1e6);
while (process.cpuUsage().system < 3e5) fs.readSync(random, bytes);
END
    oprec -q -e cpu-clock node --perf-basic-prof jit.js
    rm -f "/tmp/perf-$(<pid).map"
    oprep -o page.html
    browse kinds
}

@test "the page's totals and shares are the text report's" {
    phases_page
    oprep "$DATA" event:page-faults -l >report.txt
    oprep "$DATA" event:page-faults -o page.html
    browse totals report.txt
}

@test "a long name is short in lists and in a search, and never loses the function's own" {
    local name='void application::storage::detail::Table<std::string, long>::find_the_costliest'
    name+='<int>(std::basic_string<char, std::char_traits<char>, std::allocator<char> >&, Needle*)'
    printf 'app;main;%s\n' "$name 2" 'other 1' >cpp.folded
    oprep cpp.folded -o page.html
    browse shortNames "$name"
}

@test "Back, a reload and a link keep the zoom, the search and the selection" {
    known_page
    echo 'app;main;another 100' | cat - known.folded >more.folded
    oprep more.folded -o more.html
    browse address more.html
}

@test "a reload keeps the time, the threads, the event and the switches" {
    phases_page
    browse addressOfSelection
}

@test "the callers of a search are charged with all that the matches call" {
    printf 'app;main;%s\n' 'heavy;malloc;_int_malloc;page_fault 60' 'heavy;malloc;_int_malloc 10' \
        'light;malloc 10' 'other 20' >malloc.folded
    oprep malloc.folded -o page.html
    browse merged
}

@test "the Mine switch keeps a tool's package, and gathers a runtime's own work, as --mine does" {
    need_sampling
    need node
    mkdir -p node_modules/{tool,dep}
    echo 'exports.f = function grind(n) { const a = []; while (n--) a[n & 4095] = { n }; };' >node_modules/dep/index.js
    echo 'function run() { require("dep").f(2e7); require("../../plugin.js"); } run();' >node_modules/tool/cli.js
    echo 'function plugin() { require("dep").f(2e7); } plugin();' >plugin.js
    oprec -q -g -F 2000 node node_modules/tool/cli.js
    oprep -o page.html
    oprep -l --mine -o mine.json
    jq -e 'any(.rows[]; .symbol == "[runtime]")' mine.json
    # A recorder that falls behind cannot name every interpreted caller, and dep is then outermost.
    local ours='[.rows[].symbol | split(" ")[0] | select(IN("run", "plugin", "grind"))] | sort | join(" ")'
    contains "$(json "$ours" -l --focus='^(run|plugin) ')" grind
    equal "$(json "$ours" -l --focus='^(run|plugin) ' --mine)" "plugin run"
    browse mineAgrees mine.json
}

@test "the Mine switch and --hide give the rows of the text reports" {
    need_sampling
    need g++
    g++ -O2 -g -o word_count "$WORKLOADS/word_count.cpp"
    oprec -q -g -F 4000 -e cpu-clock:u ./word_count
    oprep -o page.html
    oprep --mine -o mine.html
    oprep -l --mine -o mine.json
    oprep -l --mine --inline -o inline.json
    browse mine mine.json inline.json mine.html
    oprep --hide='introsort|malloc' -o page.html
    oprep --hide='introsort|malloc' -l -o hidden.json
    browse hidden hidden.json
}

@test "a click picks only one thread, another event keeps it, and an empty view says why" {
    phases_page
    browse threads
}

@test "all panels are on the first screen of a small window" {
    phases_page
    browse smallWindow
}

@test "a deep zoom shows what is below the frame" {
    echo "app;$(seq -s ';' -f 'f%g' 100) 1" >deep.folded
    oprep deep.folded -o page.html
    browse deepZoom
}

@test "the keyboard's focus survives each action" {
    known_page
    browse focus
}

@test "a --wall page opens on its waits, selects spans, and is true to the millisecond" {
    need_sampling kernel
    workload slow_request
    oprec -q -g --wall ./slow_request
    oprep -o page.html
    oprep --waits -o waits.json
    browse wall waits.json
    local ends
    # A wait may be stored in pieces. Those of kind 1 are for a CPU.
    ends=$(oprep --dump | awk -F '[ =]' '$1 == "wait" && $9 != 1 {
            if (!$11) start = $5
            if ($5 + $7 - start > 1.9e8) ends = sprintf("%.9f %.9f", start / 1e9, ($5 + $7) / 1e9)
        } END { print ends }')
    browse millisecond "${ends% *}" "${ends#* }"
}

@test "a long recording is coarsened, keeps its total, and says so" {
    awk 'BEGIN { for (i = 0; i < 450000; i++)
        printf "app 7 %.6f: 1000 cpu-clock: 1%d f%d+0x1 (/app)\n", 1 + i / 1e4, i % 3, i % 3 }' >long.txt
    oprep long.txt -o page.html
    (($(stat -c %s page.html) < 1000000))
    browse coarsened 450000
}

@test "a page without source says that it was excluded" {
    phases_page
    oprep "$DATA" --exclude-file='*' -o page.html
    browse excluded
    run -1 grep -F 'burn(0.2)' page.html
}

@test "a flat recording is drawn by process, image and symbol" {
    need_sampling
    workload split
    oprec -q -e cpu-clock:u ./split
    oprep -o page.html
    oprep -l -o report.json
    browse flat report.json
}

@test "a cut recording shows its warning, even with no samples" {
    phases_page
    head -c 20 "$DATA" >cut.data
    oprep cut.data -o page.html
    oprep cut.data -l -o report.json
    browse warned report.json
}

@test "a diff colours frames by their change, whatever the programs are called" {
    printf 'before;main;%s\n' 'faster 4000' 'gone 1000' 'same 4000' 'slower 1000' >old.folded
    printf 'after;main;%s\n' 'faster 2000' 'same 4000' 'slower 2000' >new.folded
    oprep --diff=old.folded new.folded -o page.html
    browse diff
}

@test "100,000 distinct stacks open" {
    awk 'BEGIN { for (i = 0; i < 100000; i++) print "app;a" i % 7 ";b" i % 331 ";c" i % 997 " 1" }' \
        >large.folded
    oprep large.folded -o page.html
    browse large
}

@test "a stack deeper than any canvas scrolls to its end" {
    echo "app;$(seq -s ';' -f 'f%g' 5000) 1" >deep.folded
    oprep deep.folded -o page.html
    browse deep
}

# forged_page <SCRIPT
forged_page() {
    forge
    oprep -o page.html
}

@test "the diagnosis comes first, and a finding is a link to its view" {
    printf '%s\n' wall 'run 0 300000 main;my<b>crunch</b>' 'wait 300000 900000 main;poll_it poll' \
        'wait 900000 1000000 main;nap sleep' | forged_page
    browse diagnosis "$(json .verdict --why)"
}

@test "a long diagnosis wraps, and leaves room for the flame graph" {
    local i long=a_function_whose_name_is_as_long_as_real_ones
    for i in 0 1 2 3 4; do
        printf '%s\n' "thread t$i" "run ${i}00000 ${i}99000 main;${long}_1;${long}_2;${long}_3;work$i"
    done | forged_page
    browse longDiagnosis
}

@test "a diff opens with elapsed time, CPU time and peak RSS, and has no diagnosis" {
    printf '%s\n' wall 'wait 0 400000 main;nap sleep' 'tally peak_rss_bytes 1048576' | forge old.data
    printf '%s\n' wall 'wait 0 50000 main;nap sleep' | forge
    oprep --diff=old.data -o page.html
    browse costs
}

@test "a wait that was recorded in pieces counts once, and a range cuts it" {
    awk 'BEGIN { print "wall"; for (t = 0; t < 12 * 301000; t += 301000) {
        print "run", t, t + 1000, "main"
        print "wait", t + 1000, t + 194000, "main;nap sleep"
        print "more", t + 194000, t + 301000, "main;nap sleep" } }' | forged_page
    browse joinedWaits
}

@test "idle waits are last whichever event the page opens on, and a search leaves the waits" {
    printf '%s\n' wall 'meta default-event none' 'samples 9 main;work' 'wait 9000 20000 main;nap sleep' \
        'thread spare' 'wait 0 900000 serve;rest poll' | forged_page
    browse idleWaits
}

two_waiters() {
    forged_page <<END
wall
meta wakers $1
thread app
span 0 70000 first 50000
run 0 10000 main
wait 10000 20000 main;take lock other start;give
run 20000 30000 main
call flock /tmp/lock
wait 30000 70000 main;take lock other start;give
span 70000 93000 last
wait 70000 90000 main;take lock
wait 90000 91000 main runnable
wait 91000 93000 main;take runnable
thread other
span 0 50000 second 30000
run 0 20000 start
wait 20000 50000 start;fetch io ?
wait 50000 51125 start;nap sleep
END
}

@test "waits, their wakers and spans follow the chosen time and thread" {
    two_waiters yes
    browse waitsFollow
}

@test "no wait is ended from outside where wakers were not recorded" {
    two_waiters no
    browse noWakers
}

short_sleep() {
    forged_page <<'END'
wall
run 0 10000 main;before
wait 10500 11800 main;nap sleep
run 11000 20000 main;after
END
}

@test "a flame chart has the calls around a sleep in their order" {
    short_sleep
    browse chartOrder
}

@test "a flame chart and its axis line up with the lanes" {
    short_sleep
    browse chartAxis
}

@test "a typed time may have an exponent, and a wrong one gets a message" {
    short_sleep
    browse typedTimes
}

@test "a process has one lane, named by its work; lanes and the chart follow the chosen time" {
    forged_page <<'END'
thread app
exec 0 200 gcc -c -o parser.o src/parser.c
run 0 10000 drive
exec 10000 200 cc1 -quiet -imultiarch x86_64-linux-gnu src/parser.c -o /tmp/ccAb12.s
run 10000 60000 compile
exec 60000 300 ld -plugin /usr/lib/liblto_plugin.so -m elf_x86_64 -o app parser.o
run 60000 90000 link
exec 90000 400 make -j2 all
run 90000 100000 plan
END
    browse laterThread
}

@test "with Mine, a search finds the library's malloc beside the program's own" {
    printf 'app;main;%s\n' 'parse_rows;xmalloc 2' 'parse_rows;xmalloc;malloc;_int_malloc 25' \
        'parse_rows;malloc;_int_malloc 60' 'report;malloc 13' 'other;memcpy 100' >malloc.folded
    oprep malloc.folded -o page.html
    browse allocator
}

@test "workers that mostly wait are not idle under cpu-clock" {
    awk 'BEGIN { print "wall\nrun 0 6000 main"; for (i = 0; i < 200; i++)
        print "thread w" i "\nrun 0 1000 main;serve\nwait 1000 700000 main;rest poll" }' | forged_page
    browse pool
}

@test "idle threads come last in the table, and the graph says that it leaves them out" {
    forged_page <<'END'
wall
run 0 30000 main;work
wait 30000 50000 main sleep
thread watcher
wait 0 150000 watch sleep
END
    browse idleThreads
}

@test "a span's row leads to its longest finished span, with the children of that" {
    forged_page <<'END'
wall
thread sh
span 0 10000 step
run 0 10000 first
span 10000 40000 step 28000
run 10000 12000 second
wait 12000 40000 wait4 child
fork 12000 sort
span 12000 17000 inner
run 12000 47000 sort
thread sh
unfinished 40000 100000 step
run 40000 100000 third
thread beside
unfinished 0 30000 never
run 0 30000 unrelated
END
    browse spanRow
}

@test "cut stacks are counted once, although they are in two events" {
    printf '%s\n' wall 'samples 133 [truncated];cut' 'samples 867 main' \
        'wait 1000000 1001000 main sleep' | forged_page
    browse truncated
}

@test "own code, libraries and each kind of wait have colours of their own" {
    printf '%s\n' wall 'run 0 28000 main;work' 'run 28000 52000 main;memcpy' \
        'wait 52000 72000 main sleep' 'wait 72000 88000 main lock' 'wait 88000 100000 main io' |
        forged_page
    browse colours
}

@test "a search scrolls the graph to its match" {
    echo "app;$(seq -s ';' -f 'f%g' 100) 1" >deep.folded
    oprep deep.folded -o page.html
    browse searchScrolls
}

@test "the source opens at its costliest line, and a key leads there" {
    need gcc
    printf '%s\n' 'volatile int sink; int main(void) {' "$(seq -f 'sink = %g;' 2 70)" '}' >long.c
    gcc -O1 -g -o long long.c
    local line
    for line in 4 12 20 28 36 44 52 60 68; do
        echo "samples $((line == 60 ? 20 : 10)) $(address_of_line long main "long.c:$line")"
    done | cat <(echo 'program long') - | forged_page
    browse sourceKey 'sink = 60;' 20.00%
}

@test "a diff's source has inlined cost on the line that calls it, as the ordinary page does" {
    hot_lines
    mv oprec.data old.data
    printf '%s\n' 'program hot_lines' "samples 30 $OWN" "samples 170 $INNER" | forged_page
    browse costlyLine CALLS_MIDDLE 85.00%
    oprep --diff=old.data -o page.html
    browse costlyLine CALLS_MIDDLE 85.00%
}

@test "a span keeps its samples where there are too many of them and of spans, and the page says so" {
    awk 'BEGIN { print "span 0 420000000 outer"; for (i = 0; i < 420000; i++) {
        print "span", i * 1000 + (i < 20001), i * 1000 + 1000, "inner"
        print "run", i * 1000, i * 1000 + 1000, "main" } }' | forged_page
    browse mergedSpans
}

@test "the events of memory have the text report's bytes, for any time, threads and span" {
    held_script | forged_page
    browse memoryEvents "$(command -v oprep)"
    held_script | sed 's/30500 400K/30500 200K/; s/50000 70K/50000 170K/' | forge other.data
    oprep oprec.data other.data -o page.html
    browse memoryEvents "$(command -v oprep)" oprec.data other.data
}

@test "a moment on the curve shows what was live then, and is in the address" {
    held_script | forged_page
    browse moments "$(command -v oprep)"
    browse curvePixels
}

@test "a page of one event of memory, or of --memory, has the curve too" {
    held_script | forge
    oprep event:heap-allocated -o page.html
    browse oneMemoryEvent "$(command -v oprep)"
    oprep --memory -o page.html
    browse memoryOnly "$(command -v oprep)"
}

@test "a long run of memory makes a small page, whose peak and moments are still exact" {
    long_held_script | forged_page
    (($(stat -c %s page.html) < 1000000))
    browse mergedMoments "$(command -v oprep)"
}

@test "the diagnosis has the findings of memory, as links" {
    leak_script | forged_page
    browse memoryFinding
    oprep --memory -o page.html
    grep -q 'memory that grows steadily' page.html
}

@test "a diff of memory is in bytes" {
    held_script | forge old.data
    held_script | sed 's/30500 400K/30500 800K/' | forge
    oprep --diff=old.data event:heap-peak --mine -o page.html
    browse memoryDiff
}
