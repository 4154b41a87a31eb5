#!/usr/bin/env bats
# The browser beside a recorder that runs. All else about it is in tests/replay.
load ../common
load terminal

setup() {
    terminal_setup
    need_sampling
}

more_samples_than() { (($(samples) + 0 > $1)); }
self_share() { screen | awk -v name="$1" '$NF == name && /%/ { print substr($0, 13, 6) + 0; exit }'; }
size_over() { (($(stat -c %s "$1") > $2)); }

@test "a pipe is shown as it comes, and its end totals what the recording does" {
    workload split
    open 'oprec -q -e cpu-clock:u -o - ./split 1.5 | tee copy.data | oprep --live'
    see '^>.* hot$'
    see '\[ended\]'
    equal "$(samples)" "$(json '.events[0].samples' copy.data)"
    timed 72 "$(self_share hot)" 78
    press q
    see '^status 0'
    hides Samples
}

@test "a growing file is followed, and a pause holds the screen but not the reading" {
    workload split
    start oprec -q -e cpu-clock:u ./split 100
    local recorder=$! held
    eventually test -s oprec.data
    open 'oprep --live oprec.data'
    see '^>.* hot$'
    shows '\[live\]'
    press p
    see PAUSED
    held=$(samples)
    eventually size_over oprec.data "$(stat -c %s oprec.data)"
    eventually size_over oprec.data "$(stat -c %s oprec.data)"
    press r
    see 'Self\^'
    [[ $(samples) == "$held" ]]
    press p
    eventually more_samples_than "$held"
    kill "$recorder"
    see '\[ended\]'
    equal "$(samples)" "$(json '.events[0].samples')"
}

@test "events take turns, and z forgets the samples" {
    workload phases
    oprec -q -e cpu-clock:u,page-faults/period=10/u ./phases
    open 'oprep --live'
    see 'cpu-clock.*\(1 of 2\)'
    press e
    see '^>.* touch$'
    press z
    see ': 0 samples'
}

@test "a process is picked, and every screen shows only it" {
    workload tasks
    oprec -q -g -e cpu-clock:u ./tasks children
    local pid
    pid=$(json '.rows[] | select(.symbol == "third") | .pid' -l --by=process)
    open 'oprep --browse'
    to_functions
    see ' third$'
    press t / "$pid" Enter Enter
    see "^Only .*: process $pid "
    see '^>.* third$'
    equal "$(samples)" "$(json '.events[0].samples' "tgid:$pid")"
    press 2
    see '[- ] third$'
    hides 'first|second|fourth'
    press BSpace BSpace
    see ' fourth$'
}

@test "m charges the library's work to the user's function and line" {
    need g++
    cat >words.cpp <<END
#include <map>
#include <string>
__attribute__((noipa)) size_t count_words() {
    std::map<std::string, int> words;
    for (long i = 0; i < 300000; i++)
        words["a rather long word " + std::to_string(i * 7919 % 20011)]++; // MY_LINE
    return words.size();
}
int main() { return !count_words(); }
END
    g++ -O2 -g -o words words.cpp
    oprec -q -g -e cpu-clock:u ./words
    open 'oprep --browse'
    to_functions
    see '% +libc\.so'
    press m
    see '\[mine\]'
    see '^>.* count_words\(\)$'
    equal "$(screen | awk '/^>/ { print $2 }')" "$(json '.rows[0].samples[0]' -l --mine)"
    press a
    see '^>.* words\["a rather'
    press BSpace m
    see '% +libc\.so'
}
