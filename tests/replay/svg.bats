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

@test "boxes are as wide as their share, in order of name, above their callers" {
    oprep known.folded -o graph.svg
    between 1179 "$(box 'all (100 samples, 100.00%)' width)" 1180
    between 707 "$(box 'parse (60 samples, 60.00%)' width)" 708
    between 471 "$(box 'render (40 samples, 40.00%)' width)" 472
    [[ $(box 'alloc (20 ' x) == 718.00 && $(box render x) == 718.00 ]]
    (($(box alloc y) < $(box parse y)))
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
    contains "$(text)" Inlined
}

@test "a cut recording without samples gives a picture with its warning" {
    forge <<<'samples 1 main'
    head -c 20 oprec.data >cut.data
    oprep cut.data -o graph.svg
    contains "$(text)" 'Warning: '
}
