#!/usr/bin/env bats
# The rules of docs/architecture.md on what lies where, and on which folder may use which.
load ../common

PRODUCT=(libsample events record report)

setup() { cd "$TOP" || return; }
teardown() { :; }

# uses_only FOLDER OTHER...: its files include only its own headers, base's, and the others'.
uses_only() {
    local allowed includes
    allowed=$(IFS='|' && echo "libsample/base|$*")
    includes=$(grep -rE --include='*.[ch]' '^#include "' "$1") || return
    ! grep -vE "#include \"($allowed)[/.]" <<<"$includes"
}

@test "the library's dependencies run one way" {
    uses_only libsample/base
    uses_only libsample/format
    uses_only libsample/cfi
    uses_only libsample/proc libsample/format
    uses_only libsample/elf libsample/cfi
    uses_only libsample/kernel libsample/elf
    uses_only libsample/unwind libsample/{cfi,elf}
    uses_only libsample/runtime libsample/{cfi,elf,format,proc,unwind}
    uses_only libsample/perf libsample/{format,unwind} libsample/stream/source
    uses_only libsample/catalog libsample/{elf,format,kernel,proc,runtime}
    uses_only libsample/stream libsample/{catalog,elf,format,proc,runtime,unwind}
    uses_only libsample/import libsample/{catalog,elf,format,kernel,perf,stream,unwind}
}

@test "oprec's dependencies run one way" {
    uses_only events libsample/proc
    uses_only events/list events/{names,open,spec}
    uses_only events/open events/{names,spec} libsample/proc
    uses_only events/names events/spec
    uses_only record events libsample
    uses_only record/target events/open libsample/{proc,runtime}
    uses_only record/output libsample/format record/target/process
    uses_only record/source events libsample record/target
    uses_only record/count events libsample record/{source,target}
    uses_only record/pipeline events libsample record/{output,source/source,target}
}

@test "a source knows another only through source.h" {
    local shared=(events libsample record/{target,source/source,source/queue})
    uses_only record/source/perf "${shared[@]}"
    uses_only record/source/spans "${shared[@]}" record/source/perf/ring
    uses_only record/source/resident "${shared[@]}" record/source/perf/{reader,samplers}
    uses_only record/source/instant "${shared[@]}" record/source/bpf/loader
    uses_only record/source/bpf "${shared[@]}"
    uses_only record/source/tracer "${shared[@]}"
    uses_only record/source/heap "${shared[@]}"
    uses_only record/source/sleepers.c "${shared[@]}"
    uses_only record/source/cpu_time.c "${shared[@]}"
    uses_only record/source/limits.c "${shared[@]}"
    uses_only record/source/usage.c "${shared[@]}"
}

@test "no runtime is named in the code that all of them share" {
    run -1 grep -rE --include='*.[ch]' '\b(Go|Node|V8)\b|"runtime\.|go_|node_[a-z]+\(' \
        libsample/{stream,unwind} record/{pipeline,source/queue.*}
    run -1 grep -riE --include='*.[ch]' 'python|java|hotspot|jvm|goroutine|ruby' \
        libsample/{stream,unwind} record/{pipeline,source/queue.*}
}

@test "one module reads other processes, and one loop runs the threads" {
    same <(grep -rlE --include='*.c' '"/proc/%|process_vm_readv\(' libsample events record | LC_ALL=C sort | xargs) - \
        <<<"libsample/proc/cgroup.c libsample/proc/memory.c libsample/proc/owner.c libsample/proc/proc.c libsample/proc/sockets.c libsample/proc/targets.c"
    same <(grep -rl --include='*.c' 'pthread_create(' libsample record | LC_ALL=C sort | xargs) - \
        <<<"record/target/worker.c"
}

@test "oprep's dependencies run one way" {
    uses_only report libsample
    uses_only report/symbols libsample
    uses_only report/model libsample report/symbols
    uses_only report/query libsample/{format,runtime} report/{model,symbols}
    uses_only report/view libsample/{elf,format} report/{model,query,symbols}
    uses_only report/out libsample report/{model,query,symbols,view}
    uses_only report/tui libsample report/{model,out,query,symbols,view}
}

@test "the tree has the folders of the design, and no others" {
    git rev-parse --git-dir >/dev/null 2>&1 && [[ -e .git ]] || skip "needs a git checkout"
    tracked() { git ls-files "$1" | sed "s|^$1/||; s|/.*||" | grep -vE '^\.|^local\.mk$' | LC_ALL=C sort -u | xargs; }
    same <(tracked .) - <<<"COPYING Makefile.am README.md bootstrap configure.ac contrib docs events libsample man record report tests"
    same <(tracked events) - <<<"list names open spec"
    same <(tracked libsample) - <<<"base catalog cfi elf format import kernel perf proc runtime stream unwind"
    same <(tracked record) - <<<"cli count output pipeline source target"
    same <(tracked report) - <<<"cli model out query symbols tui view"
}

@test "a struct tag means one thing in the whole product" {
    local tags
    tags=$(grep -rhoE --include='*.[ch]' --exclude='*.pb-c.*' \
        'struct [a-z_0-9]+ \{' "${PRODUCT[@]}")
    diff /dev/null <(sort <<<"$tags" | uniq -d)
}

@test "no header of ours brings in a library's, and each program has only its own libraries" {
    run -1 grep -rE --include='*.h' --exclude='*.pb-c.h' \
        '^#include <(bfd|dis-asm|[a-z]*elf\.h|elfutils|dwarf|perfmon|popt|jansson|zlib|zstd|lzma|libdeflate|curses)' \
        "${PRODUCT[@]}"
    run -0 readelf -d "$BUILD/oprep"
    lacks "$output" libpfm
    lacks "$output" libopcodes
    run -0 readelf -d "$BUILD/oprec"
    lacks "$output" libopcodes
    lacks "$output" libbfd
    lacks "$output" libdeflate
}
