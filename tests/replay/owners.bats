#!/usr/bin/env bats
# What --mine and --own leave of stacks, and which warnings a report shows.
load ../common

TSC=/p/node_modules/typescript/tsc.js
DEP=/p/node_modules/dep/i.js

# The stacks of a tool, of a program that the tool calls back, and of the runtime alone.
write_tool() {
    cat >tool.folded <<END
node;load node:internal/main:1:1;run $TSC:1:1;check $TSC:9:1;glob $DEP:1:1;Builtins_Sort 600
node;load node:internal/main:1:1;run $TSC:1:1;plugin /p/a.js:1:1;check $TSC:9:1;glob $DEP:1:1 300
node;v8::internal::Mark();v8::internal::Sweep() 100
END
}

# The folded stacks, without the places of their functions.
stacks() { oprep --format=folded "$@" | sed -E 's/ [^ ;]+:1\b//g' | LC_ALL=C sort; }

@test "--mine keeps the outermost package in a stack that has no code of the user's" {
    write_tool
    same <(stacks --mine tool.folded) - <<END
node;plugin 300
node;run;check 600
node;v8::internal::Sweep() 100
END
}

@test "--own makes a package the user's" {
    write_tool
    same <(stacks --mine --own=dep tool.folded) - <<END
node;glob 600
node;plugin;glob 300
node;v8::internal::Sweep() 100
END
}

@test "a wait is charged to the user's function, or else to the tool's" {
    forge <<END
wall
thread main
wait 0 5000 Prog.wants;java.util.concurrent.locks.LockSupport.park;jdk.internal.misc.Unsafe.park lock
wait 5000 8000 java.lang.Thread.run;io.netty.Loop.run;io.netty.Loop.select;sun.nio.ch.EPoll.wait poll
END
    equal "$(json '[.rows[].symbol] | join(" ")' --waits)" "Prog.wants io.netty.Loop.select"
    equal "$(json '.rows[0].symbol' --waits --own=java.util.concurrent)" java.util.concurrent.locks.LockSupport.park
}

@test "Python's start and end are [runtime], in samples and in waits" {
    echo 'void Py_FinalizeEx(void) {} void collect(void) {} void eval(void) {} int main(void) {}' >python.c
    $CC -o python3.12 python.c
    forge <<END
wall
program ./python3.12
thread main
wait 0 5000 main;Py_FinalizeEx;collect lock
wait 5000 8000 main;eval lock
samples 200 main;Py_FinalizeEx;collect
samples 100 main;eval
END
    equal "$(json '[.rows[].symbol] | join(" ")' -l --mine event:cpu-clock)" "[runtime] eval"
    equal "$(json '[.rows[].symbol] | join(" ")' --waits)" "[runtime] eval"
    equal "$(json '[.rows[].symbol] | join(" ")' --waits --mine -i '[runtime]')" "[runtime]"
}

@test "the share of whole stacks follows the filters on code" {
    forge <<END
thread main
samples 300 main;parse
samples 100 [truncated];parse
samples 100 [truncated];print
END
    contains "$(oprep --header 2>&1)" "60.0% of stacks are whole"
    contains "$(oprep -l -i parse 2>&1)" "Stacks: 75.0% whole"
    contains "$(oprep --focus=print 2>&1)" "Stacks: 0.0% whole"
    contains "$(oprep --focus=main 2>&1)" "Stacks: 100.0% whole"
}

@test "every output has the three weightiest warnings, and -V has the rest" {
    forge <<END
thread main
samples 10 main;parse
samples 40 [truncated];parse
END
    many=(--image-path=none --root=nothing --focus=parse)
    equal "$(json '[.warnings, .more_warnings] | map(map(.[:9])) | tostring' "${many[@]}")" \
        '[["--root: n","--image-p","20.0% of "],["too few s"]]'
    equal "$(json '.warnings | length' -V "${many[@]}")" 4
    run -0 oprep "${many[@]}"
    equal "$(grep -c warning <<<"$output")" 3
    contains "$output" "-V shows 1 more"
    run -0 oprep --diff=oprec.data "${many[@]}"
    equal "$(grep -c warning <<<"$output")" 3
    for format in markdown svg; do
        run -0 --separate-stderr oprep --format=$format "${many[@]}"
        equal "$(grep -c Warning: <<<"$output")" 3
        contains "$output" "more)"
        contains "$(oprep -V --format=$format "${many[@]}" 2>/dev/null)" "too few samples"
    done
}

@test "only the user's own binary is to be built with -g" {
    echo 'void inner(void) {}' >dep.c
    echo 'int main(void) { return 0; }' >app.c
    for flag in -g -g0; do
        mkdir -p "./$flag/site-packages"
        $CC $flag -shared -fPIC -o "./$flag/site-packages/dep.so" dep.c
        $CC $flag -o "./$flag/app" app.c
        forge "side$flag.data" <<END
program ./$flag/app
library ./$flag/site-packages/dep.so
thread main
samples 200 main
samples 200 main;inner
END
    done
    run -0 oprep -V --lines side-g0.data
    contains "$(grep 'warning.*/app ' <<<"$output")" "build it with -g"
    contains "$(grep 'warning.*dep.so' <<<"$output")" "installed without debug information"
    run -0 oprep --mine --diff=side-g.data side-g0.data
    contains "$output" "app has no source lines"
    lacks "$output" "dep.so has"
}

@test "an item of --own that matches nothing gets a warning" {
    write_tool
    run -0 oprep --mine --own=dep,typo tool.folded
    contains "$output" "--own: typo matches no code"
    lacks "$output" "--own: dep"
}

@test "a program of the user's may be called node" {
    echo 'void work(void) {} int main(void) { return 0; }' >node.c
    $CC -o node node.c
    forge <<END
program ./node
thread main
samples 200 main;work
END
    equal "$(oprep --mine --format=folded)" "node;main;work 200"
}
