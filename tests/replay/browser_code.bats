#!/usr/bin/env bats
# The browser's source and assembly, for samples at known addresses of a real binary.
load ../common
load ../live/terminal
load hot_lines

setup() { terminal_setup; }

@test "Enter leads to the hottest line and instruction, and Esc back again" {
    hot_lines
    open 'oprep --browse'
    to_functions
    see '^>.* work$'
    press Enter
    see '100.00% +hot_lines +main$'
    press Enter
    see '^>.*OWN_LINE'
    equal "$(screen | awk '/^>/ { print $2 }')" 60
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
    printf '%s\n' flat 'program split' 'samples 75 hot' | forge
    open 'oprep --browse'
    to_functions
    see '^>.* hot$'
    press a
    see '^No source lines: build split with -g'
    see '^> +[0-9]+ +[0-9.]+% +[0-9a-f]+:  [a-z]'
    rm split
    terminal respawn-pane -k 'oprep --browse'
    to_functions
    see '^>.* hot$'
    press a
    see '^No assembly: .*--image-path'
}
