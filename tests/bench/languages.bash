# The benchmark's part for runtimes: a real program in each language, beside that language's own judge.
# shellcheck shell=bash disable=SC2154 # `run` sets the variables

# Each judge records $COMMAND, and prints its own profile as lines of a count and a function.
judge_python() {
    "$RUNTIMES/py-spy/bin/py-spy" record -r 997 -F -f raw -o judged -- "${COMMAND[@]}" >/dev/null 2>&1 || [[ -s judged ]]
    timed "${PREFIX[@]}" oprec -g "${COMMAND[@]}"
    sed -E 's/^(.*;)?([^ ;]+) [^;]* ([0-9]+)$/\3 \2/' judged
}

judge_go() {
    timed oprec -g "${COMMAND[0]}" -cpuprofile judged "${COMMAND[@]:1}"
    go tool pprof -top -nodefraction=0 -sample_index=samples judged | awk '$2 ~ /%$/ { print $1, $6 }'
}

judge_node() {
    timed oprec -g node --cpu-prof --cpu-prof-name=judged "${COMMAND[@]:1}"
    # Time in native code goes to the function that called it, as ours does below.
    jq -r '(.nodes | map({key: "\(.id)", value: .}) | from_entries) as $nodes | .nodes[] | select(.callFrame.url != "") |
        def own: .hitCount + ([.children[]? | $nodes["\(.)"] | select(.callFrame.url == "") | own] | add // 0);
        "\(own) \(.callFrame.url | sub(".*/"; "")):\(.callFrame.lineNumber + 1)"' judged
}

# The largest difference, in points, from the judge on standard input. Each of our stacks goes to its
# innermost function that the judge knows, since judges do not see native code. JavaScript's functions
# go by file and line, as many share a name. V8 gives no function the time of its collector or profiler.
disagreement() {
    awk 'function bare(name) {
            if (name ~ /:[0-9]+(:[0-9]+)?$/) { if (name ~ / /) sub(/:[0-9]+$/, "", name); sub(/.*[ \/]/, "", name); return name }
            sub(/ .*/, "", name); sub(/\.abi0$/, "", name); sub(/.*\./, "", name); return name }
        NR == FNR { if (NF > 1) { theirs[bare($2)] += $1; judged += $1 }; next }
        /Heap::CollectGarbage|node::profiler::/ { next }
        { count = $NF; sub(/ [0-9]+$/, ""); depth = split($0, frames, ";")
          while (depth > 1 && !(bare(frames[depth]) in theirs)) depth--
          if (depth > 1) { ours[bare(frames[depth])] += count; recorded += count } }
        END { for (name in theirs) {
                  gap = 100 * (theirs[name] / judged - ours[name] / recorded)
                  if (gap * gap > most * most) most = gap < 0 ? -gap : gap }
              print most }' - <(oprep --inline --format=folded 2>/dev/null)
}

# round_language NAME [JUDGE]: the slowdown is of the target's CPU time, over native stacks alone.
round_language() {
    local native figures
    timed "${PREFIX[@]}" oprec -g --runtimes=none "${COMMAND[@]}"
    native=$(jq -n "$CPU - $OWN")
    timed "${PREFIX[@]}" oprec -g "${COMMAND[@]}"
    figures=("$(jq -n "($CPU - $OWN) / $native")" "$(oprep --format=json 2>/dev/null | jq .whole_stacks_percent)"
        "$(oprep --format=folded 2>/dev/null | awk '{ all += $NF }
            !/(\+0x[0-9a-f]+|\[unknown\]|\[unmapped\]) [0-9]+$/ { named += $NF } END { print 100 * named / all }')")
    [[ ! ${2-} ]] || { "$2" >verdict && figures+=("$(disagreement <verdict)"); }
    note "$1" "${figures[@]}"
}

# choose_language NAME: sets COMMAND to a real program.
choose_language() {
    case $1 in
    python) COMMAND=(/usr/bin/python3 "$workloads/unparse.py" 200) ;;
    go)
        go build -ldflags='-s -w' -o gofmt cmd/gofmt
        COMMAND=(./gofmt -l "$(go env GOROOT)"/src/{net,runtime,syscall,crypto}/)
        ;;
    java) COMMAND=(jdeps -v -m java.desktop) ;;
    node)
        echo 'export const title: string = document.title;' >page.ts
        COMMAND=(node "$here/../page/node_modules/typescript/lib/tsc.js" --noEmit --lib 'esnext,dom' page.ts)
        ;;
    express)
        npm install --silent --no-audit --no-fund --prefix . express@5 && cp "$here/serve.js" .
        COMMAND=(node serve.js)
        ;;
    esac
}

part_languages() {
    local PREFIX=()
    choose_language python
    rounds round_language 'Python: ast.unparse, by BPF' judge_python
    PREFIX=(setpriv --bounding-set=-all --inh-caps=-all)
    rounds round_language 'Python: ast.unparse, by the tracer' judge_python
    PREFIX=()
    choose_language go
    rounds round_language 'Go: gofmt, stripped' judge_go
    choose_language java
    rounds round_language 'Java: jdeps'
    choose_language node
    rounds round_language 'Node: tsc' judge_node
    choose_language express
    rounds round_language 'Node: express' judge_node
    RATIOS=false table 'Program|CPU time over native stacks alone|Whole, %|Leaves named, %|Points from the judge'
}
