#!/usr/bin/env bats
# The browser on real programs, and --live. What exact input can show is in replay/browser.bats.
load ../common
load terminal

setup() {
    terminal_setup
    need_sampling
}

samples() { screen | sed -n 's/,//g; s/.*: \([0-9]*\) samples.*/\1/p'; }
more_samples_than() { (($(samples) + 0 > $1)); }
self_share() { screen | awk -v name="$1" '$NF == name && /%/ { print substr($0, 13, 6) + 0; exit }'; }
size_over() { (($(stat -c %s "$1") > $2)); }

# Opens a finished recording of the split workload.
open_split() {
    workload split
    oprec -q -e cpu-clock:u "$@" ./split
    open 'oprep --live'
    see '\[ended\] +\./split'
}

@test "a pipe is shown as it comes, and its end totals what the recording does" {
    workload split
    open 'oprec -q -e cpu-clock:u -o - ./split 2.5 | tee copy.data | oprep --live'
    see '^>.* hot$'
    see '\[ended\]'
    [[ $(samples) == "$(json '.events[0].samples' copy.data)" ]]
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
    [[ $(samples) == "$(json '.events[0].samples')" ]]
}

@test "rows are filtered and sorted" {
    open_split
    press / C O L X BSpace Enter
    see 'Filter: COL .*1 shown'
    hides ' hot$'
    press Escape
    see '^>.* hot$'
    press / s p l i t Enter Left
    see 'Symbol\^'
    [[ $(screen | grep -oE ' (hot|cold)$' | xargs) == 'cold hot' ]]
    press r
    see Symbolv
    [[ $(screen | grep -oE ' (hot|cold)$' | xargs) == 'hot cold' ]]
}

@test "the selected row shows its callers" {
    open_split -g
    press Down Enter
    see 'Callers of cold'
    see '100.00% +split +main$'
    press Up
    see 'Callers of hot'
}

@test "a flat recording says how to get callers" {
    open_split
    press c
    see 'use oprec -g'
}

@test "the screen follows a resize, down to one cell and back" {
    open_split
    terminal resize-window -x 1 -y 1
    press c w '?' Escape
    terminal resize-window -x 60 -y 6
    see '^>.* hot$'
    eventually eval 'screen | sed -n 6p | grep -q "q quit"'
    terminal resize-window -x 120 -y 40
    eventually eval 'screen | sed -n 40p | grep -q "q quit"'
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

@test "a new recording takes the place of the old" {
    open_split
    workload phases
    oprec -q ./phases
    see '\[ended\] +\./phases'
    hides ' hot$'
}

@test "warnings are shown, and names cannot drive the terminal" {
    workload split
    mv split $'s\e[2Jé'
    oprec -q -e cpu-clock:u ./$'s\e[2Jé'
    open 'head -c -3 oprec.data | oprep --live'
    see '^! '
    press w
    see '^Warnings'
    see 'unfinished|cut'
    press w
    cp oprec.data whole.data
    terminal respawn-pane -k 'oprep --live whole.data'
    see 's\\x1b\[2Jé +hot$'
}

@test "a long name is abridged to fit, in any locale" {
    need g++
    cat >long.cpp <<END
#include "$WORKLOADS/burn.h"
template <class... T> __attribute__((noipa)) void spin() { burn(0.1); }
struct a_type_whose_name_is_longer_than_the_screen_has_room_for_in_a_row;
int main() { spin<a_type_whose_name_is_longer_than_the_screen_has_room_for_in_a_row>(); }
END
    g++ -O2 -o long long.cpp
    oprec -q -e cpu-clock:u ./long
    open 'oprep --live'
    see '^>.* spin<\.\.\.>\(\)$'
    press d
    see 'spin<a_type_whose_name_is_longer_than_the_screen_has_room_for_in_a_row>'
    terminal respawn-pane -k 'LC_ALL=C oprep --live'
    see '^>.* spin<\.\.\.>\(\)$'
}

@test "Now is the last update's share, and Ctrl-C gives the terminal back" {
    workload split
    workload phases
    oprec -q -e cpu-clock:u ./split 0.3
    open 'trap : INT; oprep --live oprec.data; stty -a'
    see '^>.* hot$'
    oprec -q --append -e cpu-clock:u ./phases
    see ' 0\.00% +split +hot$'
    see ' early$'
    press C-c
    see '^status 0'
    shows ' icanon .* echo '
}

@test "what cannot be followed is a clear error" {
    run -1 oprep --live missing.data
    contains "$output" missing.data
    oprec -q true
    run -1 setsid -w oprep --live oprec.data
    contains "$output" 'needs a terminal'
    open 'echo "this is no recording at all" | oprep --live'
    see '^status 1'
    shows 'recording'
}

@test "Enter leads to the hottest line and instruction, and Esc back again" {
    workload hot_lines
    oprec -q -g -e cpu-clock:u ./hot_lines
    open 'oprep --browse'
    see '^>.* work$'
    press Enter
    see '100.00% +hot_lines +main$'
    press Enter
    see '^>.*OWN_LINE'
    [[ $(screen | awk '/^>/ { print $2 }') == "$(json '.rows[0].samples[0]' --lines)" ]]
    press n
    see '^>.*INNER_LINE'
    press Enter
    see '^Assembly of work'
    see '^> +[0-9]+ +[0-9.]+% +[0-9.]+% +[0-9a-f]+:  [a-z]'
    press a
    see '^>.*INNER_LINE'
    press BSpace BSpace BSpace
    see '^Callers of work'
    press BSpace
    eventually hides 'Callers of'

    # A function without samples of its own opens at its costliest call, which can be followed.
    press Tab a
    see '^>.* work\(cpu_seconds\(\)\);'
    press Enter
    see '^>.*<work>$'
    press Enter
    see '^Assembly of work'

    press 1 x
    see '\[inlines\]'
    press / i n n e r Enter a
    see '^>.*INNER_LINE'
}

@test "without source the assembly is shown, and without the binary the reason" {
    workload split -g0
    oprec -q -e cpu-clock:u ./split 0.1
    open 'oprep --browse'
    see '^>.* hot$'
    press a
    see '^No source lines: build split with -g'
    see '^> +[0-9]+ +[0-9.]+% +[0-9a-f]+:  [a-z]'
    rm split
    terminal respawn-pane -k 'oprep --browse'
    see '^>.* hot$'
    press a
    see '^No assembly: .*--image-path'
}

@test "a process is picked, and every screen shows only it" {
    workload tasks
    oprec -q -g -e cpu-clock:u ./tasks children
    local pid
    pid=$(json '.rows[] | select(.symbol == "third") | .pid' -l --by=process)
    open 'oprep --browse'
    see ' third$'
    press t / "$pid" Enter Enter
    see "^Only .*: process $pid "
    see '^>.* third$'
    [[ $(samples) == "$(json '.events[0].samples' "tgid:$pid")" ]]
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
    see 'libc\.so.* [a-z_]*mem'
    press m
    see '\[mine\]'
    see '^>.* count_words\(\)$'
    [[ $(screen | awk '/^>/ { print $2 }') == "$(json '.rows[0].samples[0]' -l --mine)" ]]
    press a
    see '^>.* words\["a rather'
    press BSpace m
    see 'libc\.so.* [a-z_]*mem'
}
