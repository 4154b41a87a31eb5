#!/usr/bin/env bats
# Code that is easily given the wrong name: namesakes, folded code, other languages.
# shellcheck disable=SC2030,SC2031
load ../common
load ../live/names

# sweep_names FILE [OPREP-ARGUMENT...]: sets $output to the rows for a sample at each byte of code.
sweep_names() {
    sweep "$1" .text 1
    run -0 symbols "${@:2}" sweep.data
}

# count_lines REGEX: how many different lines of $output match.
count_lines() { sort -u <<<"$output" | grep -cE "$1"; }

namesakes_differ() {
    need "$1"
    "$@" -O2 -g -c -DOTHER -o other.o "$WORKLOADS/namesakes.cpp"
    "$@" -O2 -g -Wl,--build-id -o namesakes "$WORKLOADS/namesakes.cpp" other.o
    sweep_names namesakes --inline
    echo "$output"
    contains "$output" '(anonymous namespace)::A::run'
    contains "$output" '(anonymous namespace)::B::run'
    [[ $(count_lines '^helper') == 2 ]]
    [[ $(count_lines '^overloaded') == 2 ]]
    [[ $(count_lines '^main::.*operator\(\)') == 2 ]]
    [[ $(count_lines '^(void )?apply<') == 2 ]]
}

@test "inlined methods, lambdas, overloads and static functions keep their own rows: g++" {
    namesakes_differ g++
    has_line "$output" 'main::{lambda#1}::operator()'
    has_line "$output" 'main::{lambda#2}::operator()'
}

@test "inlined namesakes keep their own rows: clang++" { namesakes_differ clang++; }

# fold LINKER [FLAG...]
fold() {
    need "ld.$1"
    workload twins -fno-ipa-icf -ffunction-sections "-fuse-ld=$1" -Wl,--icf=all,--build-id "${@:2}"
}

twins_are_marked() {
    fold "$1"
    sweep_names twins
    has_line "$output" 'twin_a [or twin_b]'
    has_line "$output" single
}

@test "folded functions show both names, and an alias does not: gold" { twins_are_marked gold; }
@test "folded functions show both names, and an alias does not: lld" { twins_are_marked lld; }
@test "folded functions show both names, and an alias does not: mold" { twins_are_marked mold; }

@test "the mark of folded code is stored, and explained" {
    fold gold
    nm twins | forge_functions twins
    rm twins
    run -0 oprep --symbols
    contains "$output" 'twin_a [or twin_b]'
    contains "$output" 'identical functions were folded'
}

@test "both names of folded C++ functions are demangled" {
    need g++ ld.gold
    g++ -O2 -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all,--build-id -o twins -x c++ "$WORKLOADS/twins.c"
    sweep_names twins
    has_line "$output" 'twin_a() [or twin_b()]'
}

@test "the aliases of libc are not marked, nor when a linker that can fold has linked it in" {
    need ld.lld
    cp "$(gcc -print-file-name=libc.so.6)" .
    workload libc_tour -static -fuse-ld=lld -Wl,--build-id
    for file in libc.so.6 libc_tour; do
        sweep "$file" .text 32
        run -0 symbols sweep.data
        has_line "$output" malloc || has_line "$output" __libc_malloc || has_line "$output" __malloc
        # Linked statically, timelocal is hidden, and so no longer shows that it was weak.
        [[ $file == libc.so.6 ]] || output=${output//'mktime [or timelocal]'/}
        run -1 grep -F '[or ' <<<"$output"
    done
}

@test "Ada's names are demangled, and a C name of the same shape is not" {
    need gnatmake
    gnatmake -q "$WORKLOADS/shapes.adb" -largs -Wl,--build-id
    sweep_names shapes
    contains "$output" shapes.area
    has_line "$output" shapes
    workload split -Dhot=evsel__open -Wl,--build-id
    sweep_names split
    has_line "$output" evsel__open
}

@test "OCaml's names are demangled" {
    need ocamlopt
    echo 'let[@inline never] area x = x * x let () = print_int (area 3)' >shapes.ml
    ocamlopt -ccopt -Wl,--build-id -o shapes shapes.ml
    sweep shapes .text 8
    run -0 symbols sweep.data
    contains "$output" $'\nShapes.area_'
    has_line "$output" caml_main
}

# An arm64 kernel has a header of 64 KB between _text and _stext.
make_arm64_vmlinux() {
    printf '%s\n' '.globl _text, _stext' '_text: .skip 0x10000' '_stext:' \
        '.type first, @function' 'first: .skip 0x2000' '.size first, 0x2000' \
        '.type second, @function' 'second: .skip 0x1000' '.size second, 0x1000' >vmlinux.s
    gcc -nostdlib -static -Wl,-e,_text,--build-id="0x$1" -o vmlinux vmlinux.s
}

@test "a kernel that is placed by _stext gets the right names from vmlinux, also in an archive" {
    local id=00112233445566778899aabbccddeeff00112233 rows='[.rows[] | .symbol, .samples[0]] | join(" ")'
    workload perf_sweep
    make_arm64_vmlinux $id
    ./perf_sweep '[kernel.kallsyms]_stext' $id 0 $((0x3000)) 64 >sweep.data
    [[ $(json "$rows" -l --vmlinux=vmlinux sweep.data) == "first 128 second 64" ]]
    oprep --archive=archive.data sweep.data
    [[ $(json "$rows" -l --vmlinux=vmlinux archive.data) == "first 128 second 64" ]]
    contains "$(warnings sweep.data)" "Give --vmlinux that kernel's file"
}

# two_helpers FOLDER A B FILE...: a recording in which the helpers of a.c and b.c have so many samples.
two_helpers() {
    mkdir "$1"
    echo 'static int helper(void) { return 1; } int b(void); int main(void) { return helper() + b(); }' >"$1/a.c"
    echo 'static int helper(void) { return 2; } int b(void) { return helper(); }' >"$1/b.c"
    (cd "$1" && cc -g -Wl,--build-id -o app "${@:4}")
    local file count=$2
    for file in a b; do
        nm -l "$1/app" | awk -v place="/$file.c:1" -v count="$count" \
            '$3 == "helper" && index($4, place) { print "samples", count, "0x" $1 }'
        count=$3
    done >"$1/script"
    cat <(echo "program $1/app") "$1/script" | forge "$1.data"
}

@test "static functions of one name are told apart by their files, or else by their order" {
    local rows='[.rows[] | "\(.label) \(.old / 1e6) \(.new / 1e6)"] | sort | join(", ")'
    two_helpers old 10 50 a.c b.c
    two_helpers new 50 11 a.c b.c
    two_helpers relinked 50 12 b.c a.c
    equal "$(oprep --format=folded old.data)" $'app;helper [b.c] 50\napp;helper [a.c] 10'
    equal "$(oprep --format=folded -i 'helper [a.c]' old.data)" 'app;helper [a.c] 10'
    equal "$(json "$rows" --diff=old.data relinked.data)" 'helper [a.c] 10 50, helper [b.c] 50 12'
    rm old/app
    equal "$(json "$rows" --diff=old.data new.data)" 'helper [a.c] 10 50, helper [b.c] 50 11'
}

@test "a merge of two builds keeps static functions of one name apart" {
    two_helpers app 10 50 a.c b.c
    mv app.data first.data
    rm -r app
    two_helpers app 1 2 a.c b.c -Wl,--build-id=0x1234
    cat <(echo "program app/app") <(tac app/script) | forge second.data
    equal "$(json '[.rows[].samples[0]] | join(" ")' --symbols first.data second.data)" '52 11'
}
