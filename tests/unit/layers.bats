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
    includes=$(grep -rE --include='*.[ch]' --exclude-dir=node_modules '^#include "' "$1") || return
    ! grep -vE "#include \"($allowed)[/.]" <<<"$includes"
}

@test "the library's dependencies run one way" {
    uses_only libsample/base
    uses_only libsample/format
    uses_only libsample/cfi
    uses_only libsample/proc
    uses_only libsample/elf libsample/cfi
    uses_only libsample/kernel libsample/elf
    uses_only libsample/unwind libsample/{cfi,elf}
    uses_only libsample/runtime libsample/{cfi,elf,format,unwind}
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
}

@test "oprep's dependencies run one way" {
    uses_only report libsample
    uses_only report/symbols libsample
    uses_only report/model libsample report/symbols
    uses_only report/view libsample/{elf,format} report/{model,symbols}
    uses_only report/out libsample report/{model,symbols,view}
    uses_only report/tui libsample report/{model,out,symbols,view}
}

@test "the tree has the folders of the design, and no others" {
    git rev-parse --git-dir >/dev/null 2>&1 && [[ -e .git ]] || skip "needs a git checkout"
    tracked() { git ls-files "$1" | sed "s|^$1/||; s|/.*||" | grep -vE '^\.|^local\.mk$' | LC_ALL=C sort -u | xargs; }
    same <(tracked .) - <<<"COPYING Makefile.am README.md bootstrap configure.ac contrib docs events libsample man record report tests"
    same <(tracked events) - <<<"list names open spec"
    same <(tracked libsample) - <<<"base catalog cfi elf format import kernel perf proc runtime stream unwind"
    same <(tracked record) - <<<"cli count output pipeline source target"
    same <(tracked report) - <<<"cli model out symbols tui view"
}

@test "a struct tag means one thing in the whole product" {
    local tags
    tags=$(grep -rhoE --include='*.[ch]' --exclude='*.pb-c.*' --exclude-dir=node_modules \
        'struct [a-z_0-9]+ \{' "${PRODUCT[@]}")
    diff /dev/null <(sort <<<"$tags" | uniq -d)
}

@test "no header of ours brings in a library's, and each program has only its own libraries" {
    run -1 grep -rE --include='*.h' --exclude='*.pb-c.h' \
        '^#include <(bfd|dis-asm|[a-z]*elf\.h|elfutils|dwarf|perfmon|popt|jansson|zlib|zstd|lzma|curses)' \
        "${PRODUCT[@]}"
    run -0 readelf -d "$BUILD/oprep"
    lacks "$output" libpfm
    run -0 readelf -d "$BUILD/oprec"
    lacks "$output" libopcodes
    lacks "$output" libbfd
}
