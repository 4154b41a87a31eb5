#!/usr/bin/env bats
# oprep --live, in a tmux server of its own.
load common

setup() {
    common_setup
    need tmux
    need_sampling
    grep -q 'define HAVE_CURSES' "$BUILD/config.h" || skip "needs oprep built with ncursesw"
}

teardown() {
    if [[ -S $WORK/tmux ]]; then
        terminal kill-server || true
    fi
    common_teardown
}

terminal() { LC_ALL=C.UTF-8 SHELL=/bin/sh tmux -u -f /dev/null -S "$WORK/tmux" "$@" 3>&-; }

# open COMMAND: runs it on a terminal, which stays open after it.
open() { terminal new-session -d -x 100 -y 30 "$1; echo \"status \$?\"; exec sleep 600"; }

press() { terminal send-keys "$@"; }
screen() { terminal capture-pane -p; }
shows() { screen | grep -qE -- "$1"; }
hides() { ! shows "$1"; }

# see REGEX: waits for it to be on the screen.
see() { eventually shows "$1" || { screen && false; }; }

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
    between 72 "$(self_share hot)" 78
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
    see '^>.* spin<…>\(\)$'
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
