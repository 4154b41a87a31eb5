# Drives programs through a real terminal emulator: a tmux server of the test's own.
# shellcheck shell=bash

terminal_setup() {
    common_setup
    need tmux
    built_with HAVE_CURSES || skip "needs oprep built with ncursesw"
}

teardown() {
    if [[ -S $WORK/tmux ]]; then
        terminal kill-server || true
    fi
    common_teardown
}

terminal() { LC_ALL=C.UTF-8 SHELL=/bin/sh tmux -u -f /dev/null -S "$WORK/tmux" "$@" 3>&-; }

# open COMMAND [WIDTH HEIGHT]: runs it on a terminal, which stays open after it.
open() { terminal new-session -d -x "${2:-100}" -y "${3:-30}" "$1; echo \"status \$?\"; exec sleep 600"; }

press() { terminal send-keys "$@"; }
screen() { terminal capture-pane -p; }
shows() { screen | grep -qE -- "$1"; }
hides() { ! shows "$1"; }

# see REGEX: waits for it to be on the screen.
see() { eventually shows "$1" || { screen && false; }; }

# to_functions: leaves the diagnosis that the browser opens on.
to_functions() { see '^\[0 Why' && press 1 && see '\[1 Functions\]'; }

# see_rows <<<TEXT: waits for exactly these rows to be on the screen, one after another.
see_rows() { eventually has_rows "$(cat)" || { screen && false; }; }
has_rows() { [[ $'\n'$(screen)$'\n' == *$'\n'"$1"$'\n'* ]]; }

# samples: how many the heading counts.
samples() { screen | sed -n 's/,//g; s/.*: \([0-9]*\) samples.*/\1/p'; }
