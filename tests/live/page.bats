#!/usr/bin/env bats
# The page that --format=html writes, in Chromium and in Firefox. The scenarios are in
# report/out/page/tests.
load ../common

# One driver holds both browsers for the whole file. It ends when nothing has its input open.
setup_file() {
    # Either may be set beforehand, to a path or to nothing. Chromium's headless shell is the lighter.
    : "${CHROMIUM=$(command -v chromium-headless-shell || command -v chromium || true)}"
    : "${FIREFOX=$(command -v firefox-esr || command -v firefox || true)}"
    export CHROMIUM FIREFOX
    [[ $CHROMIUM$FIREFOX ]] && command -v node >/dev/null && [[ -d $TOP/report/out/page/node_modules/puppeteer-core ]] || return 0
    mkfifo "$BATS_FILE_TMPDIR"/{asked,answered}
    HOME=$BATS_FILE_TMPDIR node "$TOP/report/out/page/tests/drive.js" \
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
