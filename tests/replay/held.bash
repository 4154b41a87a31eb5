# Recordings of memory for the page and the browser.
# shellcheck shell=bash

# The script of a run of 64 ms, so that a column of the browser is a millisecond. The heap's peak
# lasts for 10 us, `brief` is in no event of resident pages, and the child leaves what it holds.
held_script() {
    cat <<'END'
thread app
run 0 64000 main;work
rss 0 40K
heap 2000 100K main;load;malloc
allocated 2000 100K main;load;malloc 10
resident 2000 90K main;load
rss 2000 150K
resident 12000 60K main;brief
rss 12000 220K
resident 16000 0 main;brief
heap 20000 30K main;cache;malloc
allocated 20000 30K main;cache;malloc 3
heap 30500 400K main;parse;malloc
allocated 30500 450K main;parse;malloc 40
resident 30500 380K main;parse
rss 30500 640K
heap 30510 0 main;parse;malloc
resident 40000 0 main;parse
rss 40000 300K
heap 40000 20K main;load;malloc
heap 50000 70K main;cache;malloc
allocated 50000 40K main;cache;malloc 4
leave 63999
thread helper
span 9000 11000 request
heap 10000 8K start;queue;malloc
allocated 10000 8K start;queue;malloc 1
heap 45000 40K start;queue;malloc
allocated 45000 40K start;queue;malloc 1
fork 5000 child
rss 5000 25K
heap 6000 11K main;spawned;malloc
allocated 6000 11K main;spawned;malloc 1
leave 35000
END
}

# The script of a run of 30 s with more changes than a report keeps, and one spike at 17.0003 s.
long_held_script() {
    awk 'BEGIN { for (i = 0; i < 300000; i++) print "heap", i * 100, i * 7919 % 23 "K main;f" i % 11
        print "heap 17000310 700K main;spike\nheap 17000320 0 main;spike" }'
}

# The script of a run of 10 s in which `remember` gains a megabyte ten times a second.
leak_script() {
    echo 'run 0 10000000 main;work'
    for i in {1..100}; do
        printf '%s\n' "heap ${i}00000 ${i}M main;remember;malloc" "allocated ${i}00000 1M main;remember;malloc 16"
    done
}
