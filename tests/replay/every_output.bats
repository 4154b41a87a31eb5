#!/usr/bin/env bats
# Every output gives the same tables of functions, waits and spans for the same random queries: in
# every cell, what every_output/count.mjs counts in the script of the recording. SEED=N picks others.
load ../common
load ../live/terminal

# agree OUTPUT...
agree() {
    local PROGRAM
    need node gcc objdump addr2line
    workload layers -no-pie
    # As a package, the library is not the user's own.
    compile layers -DLIBRARY -shared -fPIC
    install -D "$PROGRAM" site-packages/liblayers.so
    BUILD=$BUILD HOME=$WORK SHELL=/bin/sh node "$BATS_TEST_DIRNAME/every_output/main.mjs" "$@" 3>&-
}

@test "text, Markdown, JSON, CSV and the Firefox export agree with the script in every cell" {
    agree json csv text markdown firefox
}

@test "so do they and the formats of stacks, in the bytes of each event of memory" {
    MEMORY=1 agree json csv text markdown firefox folded jsonl perfScript
}

@test "so does the terminal browser" {
    need tmux
    built_with HAVE_CURSES || skip "needs oprep built with ncursesw"
    agree terminal
}

@test "so does the page" {
    : "${CHROMIUM=$(command -v chromium-headless-shell || command -v chromium || true)}"
    [[ $CHROMIUM ]] || skip "needs chromium"
    [[ -d $TOP/tests/page/node_modules/puppeteer-core ]] || skip "needs the packages of npm ci"
    CHROMIUM=$CHROMIUM FIREFOX='' agree page
}
