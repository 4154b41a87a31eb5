#!/usr/bin/env bats
# oprec --memory sees Python's objects, under its own functions. holders.py keeps known amounts.
load ../common
load python

HOLDERS=$WORKLOADS/holders.py

# holds LOW PATTERN HIGH [EVENT]: the KB of the stacks that match, at the end unless an event is given.
holds() { between $(($1 << 10)) "$(stacks "$2" "event:heap-${4:-end}")" $(($3 << 10)); }

# Large blocks are all sampled. Small ones may stand for 256 KB each, and are 8 bytes in 9 of what
# their loop allocates, which makes a deviation of 0.7 MB in 16. Their list takes another 32nd.
assert_mixed() {
    holds 13000 ';mixed;Cache.fill;small[; ]' 21000
    holds 5800 ';Thread.run;in_thread;small[; ]' 11200
    holds 8192 ';mixed;large[; ]' 8800
    holds 4096 ';mixed;grown[; ]' 5200
    holds 4096 ';mixed;without_gil;.*ffi' 4700
    holds 4096 ';in_thread;without_gil;.*ffi' 4700
    holds 0 ';dropped[; ]' 600
    holds 13000 ';mixed;dropped;small[; ]' 21000 peak
    # Nothing is counted twice. Python's start keeps up to 7 MB.
    holds 40000 . 60000
}

check_version() {
    use_python "python-$1"
    oprec -q --memory "$PYTHON" "$HOLDERS" mixed
    assert_mixed
    without_bpf oprec -q --memory --sampler=timer "$PYTHON" -X dev "$HOLDERS" mixed
    holds 13000 ';mixed;Cache.fill;small[; ]' 21000
    holds 40000 . 60000
}

@test "what a script kept is live at its end, by function and line" {
    run -0 oprec --memory "$PYTHON" "$HOLDERS" mixed
    lacks "$output" "show the interpreter"
    assert_mixed
    equal "$(json '.rows[0].symbol' --memory)" small
    run -0 oprep --lines --format=csv event:heap-end
    contains "$(grep -m1 holders.py <<<"$output")" ",$(grep -n 'the small line' "$HOLDERS" | cut -d: -f1)"
}

@test "Python 3.9" { check_version 3.9; }
@test "Python 3.10" { check_version 3.10; }
@test "Python 3.12" { check_version 3.12; }
@test "Python 3.13" { check_version 3.13; }
@test "Python 3.14" { check_version 3.14; }
@test "Python 3.14, free-threaded" { check_version 3.14t; }
@test "Python 3.15" { check_version 3.15; }

@test "without privilege or perf events, behind a shell, a #! line and a virtual environment" {
    "$PYTHON" -m venv --without-pip venv
    { echo '#!/usr/bin/env python3' && cat "$HOLDERS"; } >script
    chmod +x script
    workload without_perf
    unprivileged ./without_perf oprec -q --memory sh -c '. venv/bin/activate; ./script mixed; :'
    assert_mixed
}

@test "a script that is killed loses nothing" {
    run -137 oprec -q --memory "$PYTHON" "$HOLDERS" killed
    assert_mixed
}

@test "whichever allocator Python is told to use, each object counts once" {
    for allocator in malloc pymalloc_debug; do
        PYTHONMALLOC=$allocator oprec -q --memory "$PYTHON" "$HOLDERS" mixed
        holds 13000 ';mixed;Cache.fill;small[; ]' 21000
        holds 40000 . 60000
    done
}

@test "tracemalloc still works, and hides nothing" {
    oprec -q --memory "$PYTHON" "$HOLDERS" traced
    holds 8192 ';traced;mixed;large[; ]' 8800
    holds 10000 ';traced;mixed;Cache.fill;small[; ]' 26000
}

@test "multiprocessing's workers hold their own, forked or spawned" {
    oprec -q --memory "$PYTHON" "$HOLDERS" processes
    holds 5800 ';Popen._launch;.*;worker;small[; ]' 11200
    holds 5800 ';spawn_main;.*;worker;small[; ]' 11200
}

# The two lines make the same native call, for blocks of one size. At 256 KB the deviation is 2 MB.
@test "a leak is not thinned out together with another line's fleeting objects" {
    oprec -q --memory "$PYTHON" "$HOLDERS" hidden
    holds 6500 ';hidden;leak[; ]' 27500
    holds 0 ';hidden;churn[; ]' 0
}

@test "a program that loads Python, and ends it, has really freed its objects" {
    local library
    library=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_config_var("INSTSONAME"))')
    "$PYTHON" -c "import ctypes; ctypes.CDLL('$library')" || skip "needs libpython"
    workload python_host
    for preload in '' "$library"; do
        PYTHONPATH=$WORKLOADS oprec -q --memory env ${preload:+"LD_PRELOAD=$preload"} \
            ./python_host "$library" 'import holders; holders.Cache().fill()'
        holds 29000 ';main;.*Cache.fill;small[; ]' 48000 allocated
        holds 0 ';small[; ]' 0
        holds 4096 ';main;after_python[; ]' 4096
    done
}

@test "threads that allocate without the GIL come to no harm as Python ends" {
    for _ in 1 2 3; do oprec -q --memory "$PYTHON" "$HOLDERS" daemons; done
    holds 1024 ';allocate_for_ever;.*ffi' $((1 << 40)) allocated
}

@test "resident pages have Python's functions by BPF, and never our hooks in their place" {
    need_bpf
    oprec -q --memory "$PYTHON" "$HOLDERS" killed || (($? == 137))
    between $((8 << 20)) "$(stacks ';Cache.fill;small [0-9]' event:resident-peak)" $((26 << 20))
    run -0 oprep --symbols event:resident-peak
    lacks "$output" "show the interpreter"
}

@test "without BPF, a report of resident pages says where Python's functions are" {
    without_bpf oprec -q --memory "$PYTHON" "$HOLDERS" mixed
    run -0 oprep --symbols event:resident-peak
    contains "$output" "The heap has them"
    run -0 oprep --memory
    lacks "$output" "show the interpreter"
}

@test "numpy's arrays count, and the room that its libraries reserve does not" {
    use_python pandas
    oprec -q --memory "$PYTHON" -c 'import numpy; kept = numpy.ones(4 << 20)'
    holds 32768 ';ones[; ]' 33500
    holds 32768 . 65536
}

@test "--runtimes=none leaves Python alone" {
    oprec -q --memory --runtimes=none "$PYTHON" "$HOLDERS" killed || (($? == 137))
    holds 0 ';(mixed|small)[; ]' 0 allocated
    holds 16384 . 60000
}
