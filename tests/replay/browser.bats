#!/usr/bin/env bats
# oprep --browse at 80 by 24, on input whose every number is known.
load ../common
load ../live/terminal

setup() {
    terminal_setup
    cat >app.folded <<END
app;main;parse;alloc 400
app;main;parse 100
app;main;eval;eval;alloc 200
app;main;eval;add 250
app;main;eval;rare;deep 2
app;main 48
END
}

diagnose() {
    open "${2:-} oprep --browse ${1:-app.folded}" 80 24
    see '^q quit'
}

# Goes on from the diagnosis to the functions.
browse() { diagnose "$@" && to_functions; }

# In 64 ms, the second of three requests waits 20 ms for a lock that another thread holds. At 80
# columns, each column of the timeline is a millisecond.
record_stall() {
    forge stall.data <<END
wall
meta wakers yes
thread holder
wait 0 10000 main;nap sleep
run 10000 40000 main;hog
wait 40000 64000 main;nap sleep
thread server
span 0 10000 request
run 0 10000 main;serve;parse
span 10000 50000 request
run 10000 20000 main;serve;parse
wait 20000 40000 main;serve;queue lock holder main;hog
wait 40000 40500 main;serve;queue runnable
wait 40500 44000 main;serve;fetch io
run 44000 50000 main;serve;rare
span 50000 54000 request
run 50000 54000 main;serve;parse
wait 54000 64000 main;accept poll
thread timer
wait 0 64000 main;tick sleep
END
}

# The terminal is as a shell wants it: cooked, on its main screen, with a cursor.
is_restored() {
    [[ $(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}') == '0 1 0' ]] &&
        [[ $(stty -F "$(terminal display -p '#{pane_tty}')" -a | xargs) == *' icanon '*' echo '* ]]
}

@test "functions are listed by self, or by total when inclusive" {
    browse
    see_rows <<END
  Samples    Selfv  Total  Image       Symbol
>     600  60.00%  60.00%  [imported]  alloc
      250  25.00%  25.00%  [imported]  add
      100  10.00%  50.00%  [imported]  parse
       48   4.80% 100.00%  [imported]  main
        2   0.20%   0.20%  [imported]  deep
        0   0.00%  45.20%  [imported]  eval
END
    press i
    see '^oprep \[inclusive\]'
    see '^> +1,000 +4.80% 100.00% .* main$'
    terminal respawn-pane -k 'oprep --browse --inclusive --hide=alloc -t 46 app.folded'
    to_functions
    see '^ +500 +50.00% +50.00% .* parse$'
    hides 'alloc|eval'
}

@test "the call graph is walked, and Esc retraces the steps" {
    browse
    press Enter
    see '^Callers of alloc'
    see '^ +400 +66.67% .* parse$'
    see '^ +200 +33.33% .* eval$'
    press Tab Down Enter
    see '^Callees of eval'
    see '^> +452 100.00% .* main$'
    see '^ +250 +55.31% .* add$'
    press Tab End Enter
    see '^Callees of rare'
    press Escape
    see '^> +2 +0.44% .* rare$'
    press BSpace
    see '^> +200 +33.33% .* eval$'
    press BSpace
    see '^>.* alloc$'
    hides Callers
}

@test "the top-down tree opens on what is heavy, and a search opens the rest" {
    browse
    press 2
    see_rows <<END
>   1,000 100.00%   4.80%  - main
      500  50.00%  10.00%   - parse
      400  40.00%  40.00%      alloc
      452  45.20%   0.00%   - eval
      250  25.00%  25.00%      add
      200  20.00%  20.00%      alloc
        2   0.20%   0.00%    + rare
END
    press Down Left
    see '^>.*\+ parse$'
    press / D E E P Enter
    see '^> +2 +0.20% +0.20% +deep$'
    press / C-u a l l Enter
    see '2 found, in 60.00% of stacks'
    see '^> +400 .* alloc$'
    press n
    see '^> +200 .* alloc$'
    press c
    see '^Callers of alloc'
}

@test "the bottom-up tree leads to callers, and keeps the selected function" {
    browse
    press Down 3
    see '^> +250 +25.00% +\+ add$'
    press Up Right
    see_rows <<END
>     600  60.00%  - alloc
      400  40.00%   - parse
      400  40.00%      main
      200  20.00%   + eval
      250  25.00%  + add
END
    terminal respawn-pane -k 'oprep --browse --invert --ignore=add app.folded'
    see '^> +600 +80.00% +\+ alloc$'
    see '^Only 75.00% of what was recorded'
}

@test "the flame graph's widths are weights, and zooming shows what was too narrow" {
    browse
    press 4
    see_rows <<END
>all                                                                           <
[main                                                                          ]
[parse                                 ][eval                              ]
[alloc                         ]        [add               ][alloc         ]
END
    press Down Down Right
    see '^Total 45.20%  Self 0.00% .* eval$'
    press Enter
    see_rows <<END
>eval                                                                          <
[add                                       ][alloc                             ]
END
    press / r a r e Enter
    see '^>rare +<$'
    see '^\[deep +\]$'
    press BSpace BSpace r
    see '^\[alloc {41}\]\[add {15}\]\[parse \]\[.{2}\]$'
}

@test "a tree of any depth keeps its names in sight" {
    seq -f 'f%g' 0 3000 | paste -sd ';' | sed 's/$/ 5/' >deep.folded
    browse deep.folded
    press 2 End
    see '^> +5 100.00% 100.00% +f3000$'
    press 4
    see '^>f3000 +<$'
    press Home
    see '^>all +<$'
}

@test "it needs neither colour nor UTF-8, and names stay text" {
    printf 'app;main;é\033]0x\a\033[2J%%n%%s 7\n' >odd.folded
    browse odd.folded 'LC_ALL=C TERM=vt100'
    local key
    for key in 0 1 2 3 4 d; do
        press Down "$key" End
        see '\?\?\\x1b\]0x\\x07\\x1b\[2J%n%s'
    done
    terminal respawn-pane -k 'NO_COLOR=1 oprep --browse odd.folded'
    to_functions
    see '^>.*é\\x1b'
    [[ $(terminal capture-pane -pe) != *$'\e[31m'* ]]
    terminal respawn-pane -k 'oprep --browse app.folded'
    to_functions
    see '^>.* alloc$'
    [[ $(terminal capture-pane -pe) == *$'\e[31m'* ]]
}

@test "every screen survives every key at any size" {
    record_stall
    browse stall.data 'LINES=24 COLUMNS=80'
    local size screen keys=(Down Enter Tab Enter Right Left NPage End Enter n r s + + '>' PPage Home / a Enter n BSpace m x i e)
    for size in '1 1' '7 3' '30 6' '200 60'; do
        terminal resize-window -x "${size% *}" -y "${size#* }"
        for screen in 0 1 2 3 4 5 6 t w '?' a c d; do
            press "$screen" "${keys[@]}"
        done
    done
    press '?'
    eventually eval 'screen | sed -n 60p | grep -q "q quit"'
    press q
    see '^status 0'
    is_restored
}

@test "whatever signal ends it, the terminal is given back" {
    local signal
    open true
    for signal in INT TERM QUIT HUP ABRT USR1; do
        # shellcheck disable=SC2016 # for the inner shell
        terminal respawn-pane -k 'ulimit -c 0; sh -c "echo \$\$ >pid; exec oprep --browse app.folded"; echo status $?; exec sleep 600'
        see '^q quit'
        run ! is_restored
        kill -"$signal" "$(<pid)"
        see "^status $((128 + $(kill -l "$signal")))"
        is_restored
    done
}

@test "Ctrl-Z gives the terminal back, and fg takes it again" {
    open 'PS1=ready sh -i' 80 24
    press 'oprep --browse app.folded' Enter
    see '^q quit'
    press C-z
    see Stopped
    is_restored
    press fg Enter
    see '^q quit'
    press 1 Down
    see '^>.* add$'
}

@test "it ends when its terminal goes away" {
    # shellcheck disable=SC2016 # for the inner shell
    open 'trap "" HUP; sh -c "echo \$\$ >pid; exec oprep --browse app.folded"; touch ended; exit'
    see '^q quit'
    terminal kill-server
    eventually test -e ended
}

@test "a pipe is read to its end, and errors come before the screen does" {
    browse - 'cat app.folded |'
    press m x
    see '^oprep \[inlines\] \[mine\]'
    see '^> +600 .* alloc$'
    run -1 oprep --browse missing.data
    contains "$output" missing.data
    run -1 setsid -w oprep --browse app.folded
    contains "$output" 'needs a terminal'
    # shellcheck disable=SC2016 # for the inner shell
    terminal respawn-pane -k 'TERM=dumb oprep --browse app.folded; echo status $?; exec sleep 600'
    see '^status 1'
    shows 'set TERM'
    is_restored
}

@test "it opens on the diagnosis, where a finding leads to its view and back" {
    printf '%s\n' wall 'run 0 300000 main;crunch' 'wait 300000 900000 main;poll_it poll' \
        'wait 900000 1000000 main;nap sleep' | forge
    diagnose oprec.data
    see '^\[0 Why\] 1 Functions .* 7 Spans$'
    see "^$(json .verdict --why)"
    see '^>1\. At most 60% \(600 ms\): .* poll_it'
    press Down Enter
    see '^elapsed '
    see '^Callers of crunch'
    press Escape
    see '^>2\. At most 30% .* crunch'
    see '^wall '
    press Down Enter
    see '^> +100 ms .* sleep +nap$'
    press 0
    see '^>1\. '
    hides inclusive
}

@test "the waits are listed with who ended them" {
    record_stall
    browse stall.data
    press 6
    see '\[6 Waits\]'
    see '^> +34.0 ms +2 .* sleep +nap$'
    see '^ +20.0 ms +1 .* lock +queue$'
    see '^ +20.0 ms +ended by hog in thread holder$'
    see '^ -- threads that only idled$'
    see '^ +64.0 ms +1 .* sleep +tick$'
    press Down Enter
    see '^Callers of queue'
    see '^ +20.5 ms 100.00% .* serve$'
    press Escape 1 / t i c k Enter
    see '^>-- threads that only idled$'
    see '^ +64.0 ms .* tick$'
}

@test "every wait is listed, and Enter goes to its own row even in other people's code" {
    printf '%s\n' wall 'samples 9 main' 'wait 9000 909000 std::run;std::take lock' \
        'wait 909000 909100 main;peek io' 'thread spare' 'wait 0 5000000 std::rest;std::take lock' |
        forge locks.data
    browse locks.data
    press 6
    see '^ +100 us +1 .* io +peek$'
    press Enter
    see '^Callers of std::take'
    see '^ +900 ms 100.00% .* std::run$'
}

@test "idle threads are last in the trees, and the flame graph opens on the others" {
    record_stall
    browse stall.data
    press 2
    see '^> +128 ms +66.67% .* threads that did work$'
    see '^ +64.0 ms +33.33% .* threads that only idled$'
    press 4
    see '^>threads that did work +<$'
}

@test "a row of the spans leads to the longest of that name" {
    record_stall
    browse stall.data
    press 7
    see '^> +54.0 ms +3 .* 40.0 ms .* request$'
    press Enter
    see '^Only .*: span request of 40.0 ms$'
    see '^> +20.0 ms +50.00% .* \[lock\]$'
}

@test "lanes tell running from each wait, and stay true when zoomed" {
    record_stall
    browse stall.data
    press 5
    see_rows <<END
>100 holder     ..........##############################........................
 101 server     ####################LLLLLLLLLLLLLLLLLLLL+III##########..........
   spans        [request ][request                               ][r…]
 102 timer      ................................................................
END
    press Down '>' '>' '>' '>'
    see '^At 0.040 s:  io 500 us  runnable 500 us'
    press + + + + + +
    see '^ 1.00 ms wide +0.03987 s +0.04087 s'
    see '^>101 server {5}L{8}\+{32}I{24}$'
}

@test "a span is selected for every screen, with its flame chart in time order" {
    record_stall
    browse stall.data
    press 5 Down Enter
    see '^ {16}\[parse {13}\]\[queue {13} ?\]\[f.*\]\[rare\]\[p…\]'
    press Down '>' '>' Enter
    see '^Only .*: span request of 40.0 ms$'
    see ' 100 holder '
    press 1
    see '^> +20.0 ms +50.00% .* \[lock\]$'
    see '^ +10.0 ms +25.00% .* parse$'
    see '^ +6.00 ms +15.00% .* rare$'
    press 6
    see '^> +20.0 ms +1 .* lock +queue$'
    hides 'nap|accept'
    press BSpace BSpace n
    see 'span request of 10.0 ms'

    # Only the part of a wait that is in sight counts.
    press BSpace + + s 6
    see '^Only .*: 16.0 ms from '
    see '^ +16.0 ms +1 .*tick$'
}

@test "without waits, lanes show where samples fell, and the table says how to get them" {
    printf 'thread main\nrun 1 17001 main;early\nrun 49001 64001 main;late\n' |
        forge cpu.data
    browse cpu.data
    press 5
    see '^>100 main +#{17} {32}#{15}$'
    press 6
    see 'use oprec --wall'
}

@test "the flame chart shows a thread that ran only now and then" {
    local ms
    for ((ms = 0; ms < 640; ms += 5)); do
        echo "run ${ms}001 $((ms + 1))001 main;$( ((ms < 320)) && echo early || echo late)"
    done | sed '1i thread main' | forge sparse.data
    browse sparse.data
    press 5 Enter
    see '^>100 main +:{64}$'
    see '^ {16}\[early {25,26}\]\[late {25,26}\]$'
}

@test "a column is as wide as its names are once escaped" {
    printf 'app 1 1.0: 1000 cpu-clock: 401000 hot+0x0 (/bin/s\e[2J)\n' >escape.txt
    browse escape.txt
    see ' s\\x1b\[2J +hot$'
}

@test "the diagnosis is of the task that is picked" {
    printf '%s\n' 'thread one' 'run 0 300000 main;crunch' 'thread two' 'run 0 100000 main;print' | forge
    diagnose oprec.data
    see '^>1\. .* crunch'
    press t / two Enter Enter
    see '^>1\. .* print'
    hides crunch
    press Escape
    see '1\. .* crunch'
}
