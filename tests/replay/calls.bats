#!/usr/bin/env bats
# How --waits shows system calls, their targets, and timeouts.
load ../common

# remarks [ARGUMENT...]: the lines under the rows.
remarks() { oprep --waits "$@" | sed -n 's/^ \{12,\}//p'; }

@test "a function that waits in several calls is one row, with a line for each" {
    forge <<'END'
wall
call read pipe:[7]
wait 0 30000 main;copy io
call write /tmp/a b
wait 30000 80000 main;copy io
call read pipe:[7]
wait 80000 90000 main;copy io
wait 90000 95000 main;copy runnable
END
    [[ $(remarks) == $'50.0 ms in write /tmp/a b\n40.0 ms in read pipe:[7]' ]]
    [[ $(json '.rows[] | [.kind, (.calls[] | .call, .target, .count, .total_ns)] | join(",")' --waits) == \
        $'io,write,/tmp/a b,1,50000000,read,pipe:[7],2,40000000\nrunnable' ]]
    oprep --waits --format=csv | grep -x 'io,copy,.*,write,/tmp/a b'
    contains "$(oprep --waits --format=markdown)" 'in write /tmp/a b'
    [[ $(remarks --time=0.085-0.09) == '5.00 ms in read pipe:[7]' ]]
}

@test "a wait has the call of its last piece" {
    printf '%s\n' wall 'wait 0 1000 main;f io' 'call flock /a' 'more 1000 9000 main;f lock' | forge
    [[ $(remarks) == '9.00 ms in flock /a' ]]
}

@test "people see the small targets of a call as one line, and scripts see them all" {
    {
        printf '%s\n' wall 'call recvfrom [::1]:80' 'wait 0 100000 main;serve io'
        for ((i = 100; i < 400; i++)); do
            printf '%s\n' "call recvfrom 127.0.0.1:$i" "wait ${i}000 $((i + 1))000 main;serve io"
        done
    } | forge
    [[ $(remarks) == $'300 ms in recvfrom, 300 targets\n100 ms in recvfrom [::1]:80' ]]
    [[ $(json '.rows[0].calls | length' --waits) == 301 ]]
}

@test "a target cannot write to the terminal" {
    printf '%s\n' wall $'call read /tmp/\e[2J' 'wait 0 1000 main;f io' | forge
    contains "$(remarks)" 'in read /tmp/'
    [[ $(oprep --waits) != *$'\e'* ]]
}

@test "a timeout is shown as one, whether or not wakers were recorded" {
    local waits=('wait 0 30000 main;f lock !' 'wait 30000 40000 main;f lock')
    printf '%s\n' wall "${waits[@]}" | forge
    [[ $(remarks) == '30.0 ms timed out' ]]
    printf '%s\n' wall 'meta wakers yes' "${waits[@]}" | forge
    [[ $(remarks) == $'30.0 ms timed out\n10.0 ms ended from outside' ]]
    [[ $(json '[.rows[0].wakers[].symbol] | join(" ")' --waits) == 'timeout outside' ]]
}

@test "where no call was recorded, the C library's wrapper tells it" {
    forge <<'END'
wall
wait 0 9000 main;a;__GI___libc_read io
wait 9000 17000 main;b;__libc_recv;__syscall_cancel_arch io
wait 17000 24000 main;c;__futex_abstimed_wait_common lock
wait 24000 30000 main;read;__memcpy_avx_unaligned blocked
wait 30000 35000 main;write blocked
END
    [[ $(json '[.rows[].calls[].call] | join(" ")' --waits) == 'read recvfrom futex' ]]
}

@test "a released recording has the calls that its kernel frames show" {
    json '.rows[] | select(.kind == "sleep") | .calls[].call' --waits "$TOP/tests/data/frozen/wall.data" >calls
    [[ $(sort -u calls) == clock_nanosleep ]]
}
