#!/usr/bin/env bats
# The page that --format=html writes, in a real browser. The scenarios are in tests/page.
load common

setup() {
    common_setup
    need node chromium
    [[ -d $TOP/node_modules/playwright-core ]] || skip "needs the packages of npm ci"
}

# browse SCENARIO [ARGUMENT...]
browse() {
    CHROMIUM=$(command -v chromium) node "$TOP/tests/page/drive.js" page.html "$@" 3>&-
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

@test "the page follows the system's light or dark, until told otherwise" {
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
    oprep "$DATA" event:page-faults -l --inline >report.txt
    oprep "$DATA" event:page-faults -o page.html
    browse totals report.txt
}

@test "a long name is abridged in lists, whole in the details, and found by any part" {
    local name='void ns::Table<std::string, long>::find<int>(std::string const&, Needle*)'
    printf 'app;main;%s\n' "$name 2" 'other 1' >cpp.folded
    oprep cpp.folded -o page.html
    browse abridged "$name" 'ns::Table<…>::find<int>(…)'
}

@test "a flat recording is drawn by process, image and symbol" {
    need_sampling
    workload split
    oprec -q -e cpu-clock:u ./split
    oprep -o page.html
    oprep -l --inline -o report.json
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
