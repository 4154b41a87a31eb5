#!/usr/bin/env bats
# At a terminal, the shell treats a recorded command as it does the command alone.
load ../common
load terminal

setup() {
    common_setup
    need tmux
    open "env PS1='ready> ' bash --norc"
    see '^ready>'
}

@test "a command that stops itself gives the prompt back, and goes on after fg" {
    for sampler in auto timer; do
        press "clear; oprec -q --sampler=$sampler sh -c 'kill -TSTP \$\$; echo went on'" Enter
        see Stopped
        press 'fg; echo "status $?"' Enter
        see '^went on'
        see '^status 0'
    done
}

@test "Ctrl-C ends a loop of recordings" {
    press "for i in 1 2; do oprec -q sh -c 'echo begun; exec sleep 600'; touch again; done" Enter
    see '^begun'
    press C-c
    press 'echo "status $?"' Enter
    see 'status 130'
    [[ ! -e again ]]
}
