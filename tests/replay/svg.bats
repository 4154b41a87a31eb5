#!/usr/bin/env bats
# The static flame graph, read back by an XML parser.
load ../common
load hot_lines

setup() {
    common_setup
    need xmllint
    printf 'app;main;%s\n' 'parse 35' 'parse;alloc 25' 'render 20' 'render;alloc 20' >known.folded
}

# box TITLE ATTRIBUTE: of the first box in graph.svg whose title starts so.
box() {
    xmllint --xpath "string(//*[starts-with(*[1], '$1')]/*[local-name() = 'rect']/@$2)" graph.svg
}

text() { xmllint --xpath 'string(/)' graph.svg; }

@test "boxes are as wide as their share, in order of name, below their callers" {
    oprep known.folded -o graph.svg
    between 1179 "$(box 'all (100 samples, 100.00%)' width)" 1180
    between 707 "$(box 'parse (60 samples, 60.00%)' width)" 708
    between 471 "$(box 'render (40 samples, 40.00%)' width)" 472
    [[ $(box 'alloc (20 ' x) == 718.00 && $(box render x) == 718.00 ]]
    (($(box alloc y) > $(box parse y)))
}

@test "--invert hangs callers under the function that was sampled" {
    oprep known.folded --invert --format=svg >graph.svg
    between 530 "$(box 'alloc (45 samples' width)" 531
    equal "$(box 'parse (25 samples' x)" "$(box alloc x)"
    (($(box 'parse (25 samples' y) > $(box 'alloc (45' y)))
}

@test "names stay text, and long ones are cut between characters" {
    local long
    long=$(printf 'é%.0s' {1..200})
    printf 'app;%s 1\n' '</script><b>&' ']]>"' $'bad\xc2\x9b\xff' "$long" >names.folded
    oprep names.folded -o graph.svg
    contains "$(text)" '</script><b>& (1 sample'
    contains "$(text)" ']]>" (1 sample'
    contains "$(text)" 'bad\xc2\x9b\xff'
    contains "$(text)" "$long ("
    contains "$(text)" 'éé…'
}

@test "names are short unless -D is given, and a label keeps the function's own name" {
    local name='void ns::Table<std::string, long>::NAME<int>(std::string const&, unsigned long, Needle*)'
    printf 'app;%s %s\n' "${name/NAME/wide}" 70 "${name/NAME/middle}" 25 "${name/NAME/bare}" 5 >cpp.folded
    oprep cpp.folded -o graph.svg
    run -0 xmllint --xpath "//*[local-name() = 'g']/*[local-name() = 'text']/text()" graph.svg
    [[ $output == *$'\nbare\n'* && $output == *'::middle'* && $output == *'::wide'* ]]
    never_prints "${name/NAME/wide}" text
    oprep cpp.folded -D normal -o graph.svg
    contains "$(text)" "${name/NAME/bare} (5 samples"
}

@test "--hide gives a frame's cost to its caller" {
    oprep known.folded --hide=alloc --invert -o graph.svg
    between 707 "$(box 'parse (60 samples' width)" 708
    never_prints 'alloc (' text
}

@test "a diff is blue for less, grey for the same and red for more" {
    printf 'before;%s\n' 'faster 4000' 'same 4000' 'slower 1000' >old.folded
    printf 'after;%s\n' 'faster 2000' 'same 4000' 'slower 2000' >new.folded
    oprep --diff=old.folded new.folded -o graph.svg
    [[ $(box 'faster (4,000 samples → 2,000 samples per run, -50.0%)' fill) == '#64a4f7' ]]
    [[ $(box same fill) == '#e0e0e0' && $(box slower fill) == '#f77364' ]]
    contains "$(text)" '-11.1%, significant'
}

@test "a diff also draws the old profile, with the code that has gone" {
    printf 'app;main;%s\n' 'gone 1000' 'same 3000' >old.folded
    printf 'app;main;%s\n' 'added 3000' 'same 3000' >new.folded
    for invert in '' --invert; do
        oprep --diff=old.folded new.folded $invert -o graph.svg
        between 294 "$(box 'gone (1,000 samples per run, gone)' width)" 295
        between 589 "$(box 'added (3,000 samples per run, new)' width)" 590
        (($(box gone y) > $(box added y)))
    done
}

@test "a recording's graph has its shares, its total and inlined frames on request" {
    hot_lines
    oprep --inline -o graph.svg
    between 1179 "$(box 'work (100' width)" 1180
    between 471 "$(box 'inner (40' width)" 472
    contains "$(text)" 'Own, inlined'
}

@test "a cut recording without samples gives a picture with its warning" {
    forge <<<'samples 1 main'
    head -c 20 oprec.data >cut.data
    oprep cut.data -o graph.svg
    contains "$(text)" 'Warning: '
}

@test "the hot paths are on the first screen, beside a thin and deep one" {
    echo "app;main;$(seq -s ';' -f 'f%g' 200) 1" >>known.folded
    oprep known.folded -o graph.svg
    (($(box 'alloc (25 ' y) < 200 && $(box f200 y) > 3000))
}

@test "deep recursion is drawn once, with the totals of its functions" {
    awk 'BEGIN { for (i = 0; i < 900; i++) {
        walk = walk ";walk"; both = both (i % 2 ? ";term" : ";expr")
        print "app;main" walk ";leaf 3"; print "app;main" both, 1 } }' >deep.folded
    oprep deep.folded -o graph.svg
    equal "$(xmllint --xpath "//*[local-name() = 'title']/text()" graph.svg | tail -n +4)" "$(
        printf '%s\n' 'expr (900 samples, 25.00%)' 'term (899 samples, 24.97%) ↻' \
            'expr (449 samples, 12.47%)' 'walk (2,700 samples, 75.00%) ↻' 'leaf (2,700 samples, 75.00%)'
    )"
    contains "$(text)" 'Recursion is folded'
    oprep deep.folded --invert -o graph.svg
    between 146 "$(box 'term (450 ' width)" 147
}

@test "recursion without a pattern gives a small file, where a box stands for what is left out" {
    awk 'BEGIN { srand(1); for (i = 0; i < 600; i++) {
        printf "app"; for (j = 0; j < 900; j++) printf ";f%d", rand() * 8; print " 1" } }' >deep.folded
    for invert in '' --invert; do
        oprep deep.folded $invert -o graph.svg
        (($(stat -c %s graph.svg) < 1000000))
        # No stack ends in sight, so the boxes for the rest hold all of the samples.
        equal "$(text | sed -n 's/^frames too narrow or too deep to draw (\([0-9]*\) .*/\1/p' |
            awk '{ sum += $1 } END { print sum }')" 600
    done
}

@test "own code, libraries and each kind of wait have colours of their own, and a key" {
    printf '%s\n' wall 'run 0 28000 main;work' 'run 28000 52000 main;memcpy' \
        'wait 52000 72000 main sleep' 'wait 72000 88000 main lock' | forge
    oprep -o graph.svg
    equal "$(box work fill) $(box memcpy fill)" '#fcc37c #c0d7bc'
    equal "$(box '[sleep' fill) $(box '[lock' fill)" '#4fc4b9 #bf83e2'
    contains "$(text)" $'Own code\nLibrary\nsleep\nlock\n'
}

@test "threads that only idled are left out of wall time, with a note" {
    printf '%s\n' wall 'run 0 50000 main' 'thread watcher' 'wait 0 150000 watch poll' | forge
    oprep -o graph.svg
    between 1179 "$(box 'main (50.0 ms, 25.00%)' width)" 1180
    contains "$(text)" 'Not drawn: 150 ms in threads that only idled'
    oprep tid:101 -o graph.svg
    between 1179 "$(box 'watch (150 ms, 100.00%)' width)" 1180
}

@test "without --inline, a function is hidden with what is inlined into it, as in text" {
    hot_lines
    oprep --hide=work --invert -o graph.svg
    between 1179 "$(box 'main (100' width)" 1180
    never_prints 'middle (' text
}
