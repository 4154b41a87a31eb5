#!/usr/bin/env bats
# oprep --live on recordings that have ended, or that a test replaces or adds to.
load ../common
load ../live/terminal

setup() { terminal_setup; }

# split [flat]: the script of a program with 75 samples in hot and 25 in cold.
split() {
    workload split
    if (($#)); then
        printf '%s\n' flat 'program split' 'samples 75 hot' 'samples 25 cold'
    else
        printf '%s\n' 'program split' 'samples 75 main;hot' 'samples 25 main;cold'
    fi
}

# phases: the script of another program.
phases() {
    workload phases
    printf '%s\n' flat 'program phases' 'samples 50 early' 'samples 30 late'
}

open_split() {
    split "$@" | forge
    open 'oprep --live'
    see '\[ended\] +\./split'
}

@test "rows are filtered and sorted" {
    open_split flat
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
    open_split
    press Down Enter
    see 'Callers of cold'
    see '100.00% +split +main$'
    press Up
    see 'Callers of hot'
}

@test "a flat recording says how to get callers" {
    open_split flat
    press c
    see 'use oprec -g'
}

@test "the screen follows a resize, down to one cell and back" {
    open_split flat
    terminal resize-window -x 1 -y 1
    press c w '?' Escape
    terminal resize-window -x 60 -y 6
    see '^>.* hot$'
    eventually eval 'screen | sed -n 6p | grep -q "q quit"'
    terminal resize-window -x 120 -y 40
    eventually eval 'screen | sed -n 40p | grep -q "q quit"'
}

@test "a new recording takes the place of the old" {
    open_split flat
    phases | forge next.data
    mv next.data oprec.data
    see '\[ended\] +\./phases'
    hides ' hot$'
}

@test "warnings are shown, and names cannot drive the terminal" {
    workload split
    mv split $'s\e[2Jé'
    printf '%s\n' flat $'program s\e[2Jé' 'samples 75 hot' | forge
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
    local type=a_type_whose_name_is_longer_than_the_screen_has_room_for_in_a_row
    echo "samples 10 _Z4spinIJ${#type}${type}EEvv" | forge
    open 'oprep --live'
    see '^>.* spin<\.\.\.>\(\)$'
    press d
    see 'spin<a_type_whose_name_is_longer_than_the_screen_has_room_for_in_a_row>'
    terminal respawn-pane -k 'LC_ALL=C oprep --live'
    see '^>.* spin<\.\.\.>\(\)$'
}

@test "Now is the last update's share, and Ctrl-C gives the terminal back" {
    split flat | forge
    phases | forge next.data
    open 'trap : INT; oprep --live oprec.data; stty -a'
    see '^>.* hot$'
    cat next.data >>oprec.data
    see ' 0\.00% +split +hot$'
    see ' early$'
    press C-c
    see '^status 0'
    shows ' icanon .* echo '
}

@test "what cannot be followed is a clear error" {
    run -1 oprep --live missing.data
    contains "$output" missing.data
    split | forge
    run -1 setsid -w oprep --live oprec.data
    contains "$output" 'needs a terminal'
    open 'echo "this is no recording at all" | oprep --live'
    see '^status 1'
    shows 'recording'
}
