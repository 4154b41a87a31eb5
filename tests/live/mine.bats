#!/usr/bin/env bats
# --mine and --inclusive on a C++ program that lives in std::map, std::sort and malloc.
load ../common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    can_sample && command -v g++ || return 0
    cat >app.cc <<'END'
#include <algorithm>
#include <map>
#include <string>
#include <vector>
__attribute__((noinline)) long fib(int n) { volatile long sum = n < 2 ? n : fib(n - 1) + fib(n - 2); return sum; }
__attribute__((noinline)) size_t count_words(int words)
{
    std::map<std::string, int> counts;
    for (int i = 0; i < words; i++)
        counts[std::to_string(i * 7919L % 50021)]++; // 10
    return counts.size();
}
int main()
{
    size_t words = count_words(400000); // 15
    return words + fib(29) == 0;
}
END
    g++ -O2 -g -o app app.cc
    oprec -q -g -e cpu-clock:u -F 4000 ./app
}

setup() {
    common_setup
    need_sampling
    need g++
    cp "$BATS_FILE_TMPDIR/oprec.data" .
}

@test "--mine leaves the user's function and line first, and loses no sample" {
    [[ $(json '.rows[0].symbol' --mine) == "count_words(int)" ]]
    [[ $(json '.rows[0] | "\(.file) \(.line)"' --mine --lines) == */app.cc\ 10 ]]
    equal "$(json '[.rows[].samples[0]] | add' --mine)" "$(json '.events[0].samples')"
    never_prints std:: oprep --mine --inline --format=folded --focus=count_words
    run -0 oprep --mine --source -n
    lacks "$output" /usr/include
    run -0 oprep -l -i count_words
    contains "$output" "--inline shows"
}

@test "--source --inclusive gives a call line the cost of the call, and recursion counts once" {
    local total
    total=$(json '.rows[0].total_samples[0]' --inclusive -i count_words)
    [[ $(oprep --source --inclusive -i main | awk '/\/\/ 15/ { print $3 }') == "$total" ]]
    [[ $(json '.rows[] | select(.line == 15).total_samples[0]' --lines --inclusive -i main) == "$total" ]]
    equal "$(oprep --source --inclusive -i fib | awk '/volatile/ { print $3 }')" "$(json '.rows[0].total_samples[0]' --inclusive -i fib)"
}
