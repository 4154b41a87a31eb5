#!/usr/bin/env bats
# The formats that compilers, linkers and gprof read, each judged by its own tool.
# shellcheck disable=SC2016 # awk has its own dollars
load ../common

PATH=$PATH$(printf ':%s' /usr/lib/llvm-*/bin)

setup() {
    common_setup
    need_sampling
    need clang
    cp "$WORKLOADS/feedback.c" myapp.c
}

# follow HEADING: runs the commands under that heading of the guide.
follow() {
    awk -v heading="## $1" '/^## / { here = $0 == heading } /^```/ { code = !code; next } here && code' \
        "$TOP/docs/feedback.md" >commands
    [[ -s commands ]] && bash -e commands >said
}

own_samples() { SYMBOL=$1 json '[.rows[] | select(.symbol == env.SYMBOL).samples[0]] | add' --symbols; }
line_of() { grep -n "$1" myapp.c | tail -n 1 | cut -d: -f1; }

@test "clang takes the lines, the inlined call and the branch's weights from --format=llvm" {
    need llvm-profdata
    follow clang
    equal "$(./myapp-tuned)" "$(./myapp)"
    llvm-profdata show --sample --function=hot myapp.prof >shown
    grep -E "^ *$(($(line_of CALLS) - $(line_of 'void hot')))(\.[0-9]+)?: inlined callee: mix" shown
    grep -E "^ +$(($(line_of INLINED) - $(line_of 'void mix'))): [1-9]" shown
    clang -O2 -gline-tables-only -fdebug-info-for-profiling -fprofile-sample-use=myapp.prof \
        -mllvm -sample-profile-use-profi -S -emit-llvm -o myapp.ll myapp.c
    grep branch_weights myapp.ll
    grep -E 'function_entry_count", i64 [1-9]' myapp.ll
    oprep --format=llvm -i warm >only
    [[ $(grep -o '^[a-z]\+' only) == warm ]]
}

@test "BOLT finds every sample's function, static ones too" {
    need llvm-bolt
    follow BOLT
    equal "$(./myapp-tuned)" "$(./myapp)"
    # With a fixed period all samples weigh the same, and so count for one each.
    oprec -e cpu-clock:100000 ./myapp
    oprep --format=bolt -o myapp.fdata
    equal "$(awk '$2 == "hot/1" { n += $4 } END { print n }' myapp.fdata)" "$(own_samples hot)"
    run -0 llvm-bolt myapp -data=myapp.fdata -print-cfg -print-only='hot.*' -o again
    contains "$output" "normalizing samples by instruction count"
    contains "$output" "Exec Count"
    lacks "$output" "could not be optimized"
    lacks "$output" "not found"
    # In the source, never lies between the two.
    [[ $(nm -n myapp-tuned | awk '$3 ~ /^(hot|warm|never)$/ { print $3 }' | xargs) =~ hot\ warm|warm\ hot ]]
}

@test "lld puts the hottest function first" {
    need ld.lld
    follow "The order of functions"
    [[ $(nm -n myapp-tuned | awk '$3 ~ /^(hot|warm|main|never)$/ { print $3 }' | xargs) == 'hot warm main never' ]]
}

@test "gprof gives our times and callers" {
    need gprof
    follow gprof
    for name in hot warm; do
        seconds=$(SYMBOL=$name json '.rows[] | select(.symbol == env.SYMBOL).weight[0] / 1e9' --symbols)
        between -0.006 "$(awk -v name=$name -v ours="$seconds" '$NF == name { print $3 - ours; exit }' said)" 0.006
        grep -E "[0-9]+/[0-9]+ +$name \[" said
    done
    oprec -e page-faults:1 ./myapp
    oprep --format=gmon -o gmon.out --mine
    gprof myapp gmon.out | grep 'Each sample counts as 1 samples'
}

@test "a binary that lacks what a format needs gets the flags to build with" {
    clang -O2 -o myapp myapp.c
    oprec ./myapp
    run -1 oprep --format=llvm -o myapp.prof
    contains "$output" -gline-tables-only
    [[ ! -e myapp.prof ]]
    run -0 oprep --format=bolt -o myapp.fdata
    contains "$output" -Wl,-q
    clang -O1 -o myapp myapp.c
    run -1 oprep --format=bolt
    contains "$output" "needs the build of"
}

@test "image: picks a library in place of the program" {
    clang -O2 -fPIC -shared -Dmain=work -o libwork.so myapp.c
    echo 'int work(void); int main(void) { for (volatile int i = 0; i < 30000000; i++) {} return work(); }' >main.c
    clang -O2 -o myapp main.c -L. -lwork "-Wl,-rpath,$PWD"
    oprec ./myapp
    # A stray sample can add the code that the compiler links into every program.
    local runtime='_start|_init|_fini|frame_dummy|(de)?register_tm_clones|__do_global_dtors_aux'
    equal "$(oprep --format=order | grep -vxE "$runtime")" main
    [[ $(oprep --format=order image:libwork.so | head -n 2 | xargs) == 'hot warm' ]]
}

@test "branch records give BOLT the branches, and LLVM the calls and the lines that ran" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    need llvm-bolt llvm-profdata
    clang -O2 -gline-tables-only -fdebug-info-for-profiling -fPIE -pie -Wl,-q,--build-id -o myapp myapp.c
    at() { objdump -d myapp | awk -v wanted="$1" '$0 ~ wanted { sub(":", "", $1); print "0x" $1; exit }'; }
    workload perf_branches
    ./perf_branches "$PWD/myapp" "$(readelf -n myapp | awk '/Build ID/ { print $3 }')" 70 \
        "$(at 'call.*<hot>')" "$(at '<hot>:')" "$(at 'call.*<never>')" "$(at '<never>:')" >perf.data
    oprep --format=bolt -o myapp.fdata perf.data
    grep -x "1 main $(printf %x $(($(at 'call.*<hot>') - $(at '<main>:')))) 1 hot/1 0 0 70" myapp.fdata
    run -0 llvm-bolt myapp -data=myapp.fdata -infer-fall-throughs -print-cfg -print-only='hot.*' -o tuned
    [[ $output =~ Exec\ Count\ +:\ 70 ]]
    oprep --format=llvm -o myapp.prof perf.data
    llvm-profdata show --sample --function=hot myapp.prof >shown
    grep -E '^Function: hot: [0-9]+, 70,' shown
    grep -E "^ +$(($(line_of '    never()') - $(line_of 'void hot')))(\.[0-9]+)?: 70$" shown
}
