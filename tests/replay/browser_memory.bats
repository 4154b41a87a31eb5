#!/usr/bin/env bats
# The browser's curve of memory. Sizes are whole KB below 1,000, so those on the screen are exact.
load ../common
load ../live/terminal
load held

setup() { terminal_setup; }

open_held() {
    held_script | forge
    open "oprep $*" 80 24
}

shown_sizes() { screen | awk '{ sub(/^>/, "") } $2 == "KB" && $3 ~ /%$/ { print $NF, $1 + 0 }' | sort; }

# agrees OPREP-ARGUMENT...: the rows have the sizes of that text report.
agrees() {
    local printed
    printed=$(json '.rows | group_by(.symbol)[] | "\(.[0].symbol) \(map(.weight[0]) | add / 1024)"' -l "$@" | sort)
    eventually has_sizes "$printed" || { screen && echo "$printed" && false; }
}
has_sizes() { [[ $1 && $(shown_sizes) == "$1" ]]; }

# agrees_now OPREP-ARGUMENT...: the same, for the moment in the heading.
agrees_now() {
    agrees --time="$(screen | awk 'NR == 2 { sub(/.* at /, ""); printf "0-%.6f", $1 + 1e-6 }')" "$@"
}

@test "the curve has the heap, the RSS and the peak, and opens on that" {
    open_held --browse --memory
    see '^heap-peak .* 549 KB'
    see '\[8 Memory\]'
    see_rows <<'END'
 64.0 ms wide   0.000 s                                                  0.064 s
                                              v
         665 KB                               ----------
                                              P
                                              #
                                              #
                                              #         ------------------------
                            ------------------#
                  ----------        ####################          ##############
              0 --##############################################################
# heap   - RSS, here 665 KB   P peak, 549 KB at 0.0305 s
       Size    Self  Symbol
     400 KB  72.86%  parse
END
    agrees event:heap-peak --mine
}

@test "the cursor chooses a moment, and every screen shows what was live then" {
    open_held --browse --mine
    see '^\[0 Why\] .* 8 Memory$'
    press 8 Right
    see '^heap at 0.031 s: .* 149 KB'
    agrees_now event:heap-end --mine
    press Left
    see '^heap at 0.0305 s: '
    agrees event:heap-peak --mine
    press '>' '>' Right
    see '^heap at 0.051 s: '
    agrees_now event:heap-end --mine
    press Enter
    see '\[1 Functions\]'
    see '^ +Size '
    agrees_now event:heap-end --mine
    press 2
    see ' 48.0 KB +34.78% .* queue$'
    press 5
    see '# running'
    press 8 Home
    see '^Nothing was live'
    press + + n
    see '^heap at 0.0305 s: '
    see '^ 16.0 ms wide'
    press Escape
    see '^heap-peak '
    see '^ 64.0 ms wide'
}

@test "the curve follows the event and the chosen task" {
    open_held --browse --memory
    see '^heap-peak '
    press e
    see '^heap-end '
    agrees event:heap-end --mine
    press e Right
    see '^heap at 0.031 s: '
    agrees_now event:heap-end --mine
    press e
    see '^resident-peak '
    agrees event:resident-peak --mine
    press Home '>' Right Right Right
    see '^resident pages at 0.013 s: '
    see ' 60.0 KB .* brief$'
    agrees_now event:resident-end --mine
    press e e t / h e l p e r Enter Enter
    see 'P peak, 48.0 KB at 0.045 s'
    agrees event:heap-peak tid:101 --mine
}

@test "one event of memory has the curve, if it can show a moment" {
    open_held --browse event:heap-peak
    see '\[8 Memory\]'
    hides Why
    press Right
    see '^heap at 0.031 s: '
    agrees_now event:heap-end
    terminal respawn-pane -k 'oprep --browse event:heap-allocated'
    see '^heap-allocated'
    press Right
    see '^A moment needs event:heap-peak'
}

@test "a long run keeps its peak, and offers only moments that are exact" {
    long_held_script | forge
    open 'oprep --browse event:heap-peak' 80 40
    see 'P peak, .* at 17.00031 s'
    see '^! Each .* highest and last'
    agrees event:heap-peak
    press '<'
    see '^heap at 12\.'
    agrees_now event:heap-end
}

@test "a moment stays while a live recording grows, and z forgets it with its time" {
    held_script | sed '1i part 7 0 0' | forge first.data
    printf '%s\n' 'part 7 1 64000' 'heap 64000 900K main;later' 'run 64000 128000 main' | forge second.data
    cp first.data oprec.data
    open 'oprep --live --memory' 80 24
    see 'P peak, 549 KB'
    press Right
    see '^heap at 0.031 s: .* 149 KB'
    cat second.data >>oprec.data
    see 'P peak, 900 KB at 0.064 s'
    see '^heap at 0.031 s: .* 149 KB'
    press z
    see '^heap-peak .* 900 KB'
    press Home
    see '^heap at 0.064 s: .* 900 KB'
}

@test "the diagnosis has the findings of memory, and Enter follows one" {
    leak_script | forge
    open 'oprep --browse' 80 24
    see '^ Memory: memory that grows steadily, in remember'
    press Down Enter
    see '^heap-end .* 100 MB'
    see '^Callers of remember'
}

@test "a recording without memory has no such screen" {
    echo 'samples 5 main' | forge
    open 'oprep --browse' 80 24
    see '7 Spans$'
    press 8 1
    see '\[1 Functions\]'
}
