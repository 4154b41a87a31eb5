#!/usr/bin/env bats
# The five events of memory and oprep --memory, on scripts whose answers are exact.
load ../common

# held EVENT [OPREP-ARGUMENT...]: each function that a stack ends in, and its MiB.
held() { json '[.rows[] | "\(.symbol) \(.weight[0] / 1048576)"] | sort | join(", ")' --symbols "event:$1" "${@:2}"; }

# rows [OPREP-ARGUMENT...]: each row of --memory in order, with its MiB at the peak and at the end.
rows() { json '[.rows[] | "\(.symbol) \(.peak_bytes / 1048576) \(.end_bytes / 1048576)"] | join(", ")' --memory "$@"; }

growing() { json '[.rows[] | select(.growth_bytes_per_second) | .symbol] | "[\(join(" "))]"' --memory "$@"; }

# ramp KIND FROM-MS TO-MS STACK: a MiB more every 10 ms.
ramp() {
    local ms
    for ((ms = $2 + 10; ms <= $3; ms += 10)); do
        echo "$1 $((ms * 1000)) $(((ms - $2) / 10))M $4"
    done
}

story() {
    cat <<END
samples 100 main;work
heap 10000 10M main;keep 300
allocated 10000 10M main;keep 1000 300
heap 20000 50M main;buffer
allocated 20000 50M main;buffer 1
resident 20000 40M main;buffer
rss 20000 64M
heap 30000 0 main;buffer
resident 30000 0 main;buffer
rss 30000 14M
heap 60000 20M main;keep 400
allocated 60000 10M main;keep 1000 400
allocated 60000 300M main;churn 70000
resident 60000 18M main;keep
rss 60000 24M
END
}

@test "the five events are bytes at the peak, at the end and in all, whether it exits or is stopped" {
    for ending in "leave 90000" ""; do
        { story && echo "$ending"; } | forge
        equal "$(held heap-peak)" "buffer 50, keep 10"
        equal "$(held heap)" "buffer 50, keep 10"
        equal "$(held heap-end)" "keep 20"
        equal "$(held heap-allocated)" "buffer 50, churn 300, keep 20"
        equal "$(held resident-peak)" "[unexplained] 24, buffer 40"
        equal "$(held resident-end)" "[unexplained] 6, keep 18"
    done
    equal "$(json '[.events[] | "\(.name) \(.unit)"] | join(", ")' 'event:*-end')" "heap-end bytes, resident-end bytes"
}

@test "other reports show the CPU's event, and point to --memory" {
    story | forge
    equal "$(json '[.events[].name] | join(" ")')" cpu-clock
    contains "$(oprep --symbols)" "'oprep --memory' shows"
    contains "$(oprep --header)" "heap-peak: 60.0 MB"
}

@test "a recording without memory is refused with the remedy" {
    forge <<<"samples 10 main"
    for words in --memory event:heap-peak 'event:resident-*'; do
        run -1 oprep "$words"
        contains "$output" "record with 'oprec --memory"
    done
    story | forge
    run -1 oprep --memory event:cpu-clock
    contains "$output" "heap-allocated"
}

@test "--time has its own peak, end and allocations" {
    { story && echo "leave 90000"; } | forge
    equal "$(held heap-peak --time=35ms-80ms)" "keep 20"
    equal "$(held heap-peak --time=25ms-28ms)" "buffer 50, keep 10"
    equal "$(held heap-end --time=0-25ms)" "buffer 50, keep 10"
    equal "$(held heap-end --time=50ms-)" "keep 20"
    equal "$(held heap-allocated --time=15ms-50ms)" "buffer 50"
    equal "$(json .heap.peak_ns --memory --time=25ms-28ms)" 25000000
    run -1 oprep --memory --time=5s-6s
    contains "$output" "--time matches nothing"
}

@test "the peak is that of the chosen tasks at one time, and filters on code only pick from it" {
    forge <<END
heap 10000 30M main;first
heap 20000 5M main;first
heap 80000 0 main;first
fork 5000 child
heap 10000 1M main;second
heap 30000 20M main;second
rss 30000 21M
leave 50000
END
    equal "$(held heap-peak)" "first 30, second 1"
    equal "$(held heap-peak --by=process)" "first 30, second 1"
    equal "$(held heap-peak --focus=second)" "second 1"
    for words in comm:child tgid:101 tid:101; do
        equal "$(held heap-peak "$words")" "second 20"
    done
    equal "$(held heap-end)" "second 20"
    equal "$(json .rss.peak_bytes --memory comm:child)" $((21 << 20))
    contains "$(oprep --memory tid:101)" "only of whole processes"
    run -1 oprep --memory tgid:7
    contains "$output" "tgid:7 matches nothing"
}

@test "span: picks what was allocated in the span" {
    forge <<END
heap 1000 9M main;start
span 10000 20000 request
heap 15000 2M main;serve
END
    equal "$(held heap-end span:request)" "serve 2"
}

@test "one process's samples do not explain another's RSS" {
    forge <<END
resident 10000 12M main;fill
rss 10000 10M
fork 0 child
rss 10000 7M
END
    equal "$(held resident-peak --by=process)" "[unexplained] 7, fill 12"
}

@test "a part restates what is live, and does not add to it" {
    forge 0.data <<<$'part 7 0 0\nheap 10000 10M main;keep\nheap 10000 4M main;gone\nallocated 10000 10M main;keep 1'
    forge 1.data <<<$'part 7 1 20000\nheap 20000 10M main;keep\nheap 30000 12M main;keep\nallocated 30000 2M main;keep 1'
    forge 2.data <<<$'part 7 2 40000\ndeclare heap\nsamples 5 main'
    equal "$(held heap-peak 1.data 0.data)" "gone 4, keep 10"
    equal "$(held heap-end 1.data 0.data)" "keep 12"
    equal "$(held heap-allocated 0.data 1.data)" "keep 12"
    equal "$(held heap-peak 1.data)" "keep 12"
    equal "$(json .heap.end_bytes --memory 0.data 1.data 2.data)" 0
}

@test "the peaks of several runs are not added up" {
    forge 1.data <<<$'heap 1000 10M main;f\nallocated 1000 10M main;f 1'
    forge 2.data <<<$'heap 0 0 main;f\nheap 1000 30M main;g\nallocated 1000 30M main;g 1\nheap 2000 2M main;g'
    equal "$(held heap-peak 1.data 2.data)" "g 30"
    equal "$(held heap-end 1.data 2.data)" "f 10"
    equal "$(held heap-allocated 1.data 2.data)" "f 10, g 30"
    equal "$(held heap-peak 1.data 2.data --by=run)" "f 10, g 30"
    contains "$(oprep --memory 1.data 2.data)" "run 2, the highest of 2"
}

@test "a brief peak and the end are exact after the changes of a long run are merged" {
    awk 'BEGIN {
        for (i = 1; i <= 450000; i++) printf "heap %d %dK main;f%d\n", 10 * i, 1024 * (1 + int(i / 10) % 2), i % 10
        print "heap 1234561 100M main;spike\nheap 1234562 0 main;spike\nrss 3000001 500M\nrss 3000002 1M"
    }' | forge
    equal "$(json '[.heap.peak_bytes / 1048576, .heap.peak_ns, .heap.end_bytes / 1048576, .rss.peak_ns] | join(" ")' --memory)" \
        "117 1234561000 19 3000001000"
    equal "$(json '[.curve[].heap_bytes] | max / 1048576' --memory)" 117
    equal "$(json '.curve | length <= 500' --memory)" true
}

@test "absurd amounts neither wrap nor crash" {
    forge <<END
heap 1000 18446744073709551615 main;f 18446744073709551615
heap 1000 18446744073709551615 main;g
allocated 1000 18446744073709551615 main;f 18446744073709551615
rss 18446744073709551 18446744073709551615
END
    equal "$(json '.heap.peak_bytes == pow(2; 56)' --memory)" true
    contains "$(oprep --memory)" "Peak heap"
}

@test "--memory has a row for each function, its errors, the totals and the curve" {
    story | forge
    equal "$(rows)" "buffer 50 0, keep 10 20, churn 0 0"
    equal "$(json '.rows[1] | [.image, .allocated_bytes, .calls, .peak_error_bytes, .end_error_bytes, .allocated_error_bytes] | join(" ")' --memory)" \
        "/nowhere/app $((20 << 20)) 2000 $((300 << 10)) $((400 << 10)) $((500 << 10))"
    equal "$(json '[.shown, .heap.peak_ns, .heap.unexplained_bytes, .resident.unexplained_bytes] | join(" ")' --memory)" \
        "heap 20000000 $((4 << 20)) $((24 << 20))"
    equal "$(json '[.curve[] | "\(.time_ns / 1e6):\(.heap_bytes / 1048576):\(.rss_bytes / 1048576)"] | join(" ")' --memory)" \
        "0:0:0 10:10:0 20:60:64 30:10:14 60:20:24"
}

@test "--memory opens with the peak and what is unexplained, in ASCII where the locale needs it" {
    story | forge
    LC_ALL=C run -0 oprep --memory
    equal "${lines[0]}" "Peak heap: 60.0 MB at 20.0 ms. Still live at the end: 20.0 MB."
    equal "${lines[1]}" "Peak anonymous RSS: 64.0 MB, of which the heap leaves 4.00 MB (6%) unexplained."
    contains "$output" "10.0 MB +-6%"
    contains "$output" "####"
    equal "$(LC_ALL=C grep -c '[^ -~]' <<<"$output")" 0
    contains "$(LC_ALL=C.UTF-8 oprep --memory)" "████"
    contains "$(oprep --memory --format=markdown)" $'```\n    heap '
    equal "$(oprep --memory --format=csv | cut -d, -f1-6 | head -n 2)" \
        $'symbol,image,peak_bytes,end_bytes,allocated_bytes,calls\nbuffer,/nowhere/app,52428800,0,52428800,1'
}

@test "--memory takes the options on rows" {
    story | forge
    equal "$(rows --top=1)" "buffer 50 0"
    equal "$(rows --sort=symbol)" "buffer 50 0, churn 0 0, keep 10 20"
    equal "$(rows --threshold=50)" "buffer 50 0, churn 0 0"
    equal "$(rows -e buffer)" "keep 10 20, churn 0 0"
    equal "$(rows --hide='keep|churn')" "buffer 50 0, main 10 20"
    equal "$(rows event:heap-end --top=1)" "keep 10 20"
    equal "$(rows event:heap-allocated --top=1)" "churn 0 0"
    equal "$(rows event:resident)" "buffer 40 0, [unexplained] 24 6, keep 0 18"
    equal "$(json '.rows[0].tid' --memory --by=thread)" 100
    contains "$(oprep --memory --focus=keep)" "The filters pick 10.0 MB of the heap peak"
}

@test "allocators and their wrappers are passed over, but not a function that only sounds like one" {
    forge <<END
heap 1000 9M main;parse;xmalloc;malloc
heap 1000 8M main;load;db_malloc;db_raw_malloc;malloc
heap 1000 7M main;store;db_malloc;db_raw_malloc;malloc
heap 1000 6M main;try_calloc;calloc
heap 1000 5M main;make;_Znwm;malloc
END
    equal "$(rows)" "parse 9 9, load 8 8, store 7 7, try_calloc 6 6, make 5 5"
    equal "$(held heap-peak --mine)" "load 8, make 5, parse 9, store 7, try_calloc 6"
}

@test "pages are shown where the heap explains little, and a wrapper's heap does not count" {
    forge <<END
heap 1000 300K main;read_script
rss 1000 400K
exec 2000 200 server
heap 10000 1M main;resolve
resident 10000 90M main;cache
rss 10000 100M
END
    equal "$(json .shown --memory)" resident
    equal "$(rows --top=2)" "cache 90 90, [unexplained] 10.390625 10.390625"
    contains "$(oprep --memory)" "The heap explains little"
    equal "$(json .shown --memory event:heap)" heap
}

@test "a small heap is shown, though the stack and data are larger" {
    forge <<<$'heap 1000 200K main;f\nresident 1000 1M main;g\nrss 1000 1M'
    equal "$(json .shown --memory)" heap
}

@test "where one process needs its heap and another its pages, each is shown at its own peak" {
    forge <<END
heap 10000 200M main;index
resident 10000 200M main;touch
rss 10000 210M
leave 20000
exec 30000 200 server
resident 40000 8M main;cache
rss 40000 8M
END
    # Forged processes share one program, and are otherwise judged as one.
    equal "$(json .shown --memory --by=process)" both
    equal "$(json '[.rows[] | "\(.symbol) \(.kind) \(.peak_bytes / 1048576)"] | join(", ")' --memory --by=process)" \
        "index heap 200, cache resident 8"
    contains "$(oprep --memory --by=process)" "Peak resident memory of server: 8.00 MB at 40.0 ms"
}

@test "steady growth is pointed out, and neither a table that is built once nor a buffer is" {
    {
        ramp heap 0 1000 'main;serve;remember'
        ramp heap 0 200 'main;build_table'
        ramp heap 300 600 'main;buffer'
        echo "heap 610000 0 main;buffer"
        echo "heap 900000 40M main;late"
        echo "leave 1000000"
    } | forge
    equal "$(growing)" "[remember]"
    run -0 oprep --memory
    contains "$output" "remember grows steadily (100 MB/s) and hardly frees; 100 MB is still live."
    contains "$output" "called from serve < main"
    lacks "$output" leak
    run -0 eval "$(sed -n 's/^  next: //p' <<<"$output")"
    contains "$output" serve
    equal "$(growing --time=0-200ms)" "[build_table remember]"
}

@test "an array that keeps doubling grows, and one that has stopped does not" {
    forge <<END
heap 10000 1M main;sized
heap 20000 2M main;sized
heap 50000 1M main;append
heap 100000 2M main;append
heap 200000 4M main;append
heap 210000 4M main;sized
heap 400000 8M main;append
heap 410000 8M main;sized
heap 800000 16M main;append
leave 1000000
END
    equal "$(growing)" "[append]"
}

@test "growth is judged by the life of its own process, and is told from what is freed at the exit" {
    { echo "samples 2000 main" && echo "fork 0 child" && ramp heap 1000 1400 'main;remember' && echo "leave 1400000"; } | forge
    equal "$(growing)" "[remember]"
    { ramp heap 0 400 'main;collect' && echo "heap 420000 0 main;collect"; } | forge
    equal "$(growing)" "[]"
    contains "$(oprep --memory)" "let its 40.0 MB go only near the end"
}

@test "without pages, what the heap leaves out has a remedy" {
    forge <<<$'declare heap\nrss 1000 100M'
    run -0 oprep --memory
    contains "$output" "100 MB (100%) unexplained"
    contains "$output" "record where perf events are allowed"
    equal "$(json '"\(.rows | length) \(.heap.unexplained_bytes / 1048576)"' --memory)" "0 100"
}

@test "what processes left at their exits adds up, even above the peak" {
    forge <<<$'samples 1 main\nfork 0 one\nheap 1000 3M main;f\nleave 2000\nfork 3000 two\nheap 4000 4M main;f\nleave 5000'
    equal "$(rows)" "f 4 7"
    contains "$(oprep --memory)" $'Still live at the end: 7.00 MB.\nThat exceeds the peak because it adds up'
}

@test "dropped records are told once, and only where memory is shown" {
    { story && echo "tally memory_dropped 1234"; } | forge
    equal "$(oprep --memory 2>&1 | grep -c 1,234)" 1
    equal "$(json .dropped --memory)" 1234
    run -0 oprep --symbols
    lacks "$output" 1,234
}

@test "an archive keeps the memory" {
    story | forge
    oprep --archive=kept.data 2>/dev/null
    equal "$(rows kept.data)" "$(rows)"
}

@test "a reserve that the RSS has no room for is marked as untouched, and named" {
    forge <<END
heap 1000 256M main;start_up;pool_alloc
heap 1000 1M main;work;pool_alloc
heap 1000 40M main;load
rss 1000 50M
END
    run -0 oprep --memory
    contains "$output" "So at least 247 MB of that heap is untouched, and takes no RAM."
    contains "$output" "start_up (partly untouched)"
    lacks "$output" "load (partly"
    contains "$output" "reserved 257 MB of the peak"
    equal "$(rows)" "start_up 256 256, load 40 40, work 1 1"
    forge <<<$'heap 1000 60M main;load\nrss 1000 50M'
    run -0 oprep --memory
    lacks "$output" untouched
}

@test "a lost chunk is told of, and what was freed in it goes with its process" {
    forge <<END
samples 1 main
exec 500 200 server
heap 1000 8M main;buffer
heap 1000 2M main;keep
chunk 2000
heap 3000 0 main;buffer
chunk 4000
heap 5000 3M main;keep
leave 6000
exit 6000
END
    equal "$(held heap-end)" "keep 3"
    local second=$((16 + 20 + $(od -An -tu4 --endian=little -j20 -N4 oprec.data)))
    printf '\xff\xff' | dd of=oprec.data bs=1 seek=$((second + 22)) conv=notrunc status=none
    run -0 oprep --memory
    contains "$output" "may seem to have stayed live"
    equal "$(held heap-end)" "keep 3"
}

@test "a nameless function is shown with the library's function that it calls, or as perhaps a wrapper" {
    echo 'int parse(void) { return 1; }' | $CC -shared -fPIC -x c -o libparse.so -
    echo 'static int f(void) { return 2; } int main(void) { return f(); }' | $CC -x c -o tool -
    local at
    at=0x$(address tool f)
    strip tool
    mv libparse.so libstdc++.so.6
    printf '%s\n' "program $PWD/tool" "heap 1000 9M $at" | forge
    contains "$(oprep --memory)" "tool+$at has no name, and may be only a wrapper of malloc."
    printf '%s\n' "library $PWD/libstdc++.so.6" "program $PWD/tool" "heap 1000 9M $at;parse" | forge
    contains "$(oprep --memory | tr -s ' ')" "parse tool+$at"
    run -0 oprep --memory
    lacks "$output" wrapper
}

@test "the functions of oprec's own library say whose they are, and --why sets their time apart" {
    echo 'int sample_send(void) { return 1; }' | $CC -shared -fPIC -x c -o memfd:oprec-heap.so -
    echo 'int main(void) { return 0; }' | $CC -x c -o tool -
    printf '%s\n' "program $PWD/tool" "library $PWD/memfd:oprec-heap.so" 'samples 700 main' \
        'samples 300 main;sample_send' | forge
    equal "$(json '.rows[1].symbol' --symbols)" "sample_send [oprec --memory]"
    equal "$(json '[.rows[] | "\(.cause) \(.percent)"] | join(", ")' --why)" "hot-code 70, profiler 30"
    echo 'int grow(void) { return 1; }' | $CC -shared -fPIC -x c -o libm.so.6 -
    printf '%s\n' "program $PWD/tool" "library $PWD/memfd:oprec-heap.so" "library $PWD/libm.so.6" \
        'resident 1000 9M grow;sample_send' | forge
    equal "$(rows)" "grow 9 9"
}

@test "pages that lack Python's functions are told of, when --memory is asked for them" {
    echo 'int main(void) { return 0; }' | $CC -x c -o python3.12 -
    echo 'int fill(void) { return 1; }' | $CC -shared -fPIC -x c -o array.so -
    printf '%s\n' "program $PWD/python3.12" "library $PWD/array.so" 'heap 1000 9M main' \
        'resident 1000 9M main;fill' | forge
    run -0 oprep --memory
    lacks "$output" "of the pages show"
    run -0 oprep --memory event:resident-peak
    contains "$output" "100% of the pages show the interpreter"
}
