#!/usr/bin/env bats
# The rules of docs/architecture.md on which folder may use which.
load common

# uses_only FOLDER OTHER...: its files include only its own headers, base's, and the others'.
uses_only() {
    local allowed
    allowed=$(IFS='|' && echo "libsample/base|$*")
    cd "$TOP" && grep -rE --include='*.[ch]' '^#include "' "$1" >"$WORK/includes" || return
    ! grep -vE "#include \"($allowed)/" "$WORK/includes"
}

@test "dependencies run one way" {
    uses_only libsample/base
    uses_only libsample/format
    uses_only libsample/image
    uses_only events
    uses_only libsample/code libsample/{format,image}
    uses_only libsample/unwind libsample/image
    uses_only libsample/catalog libsample/{format,image}
    uses_only libsample/stream libsample/{catalog,format,image,unwind}
    uses_only libsample/import libsample/{catalog,format,image,stream,unwind}
    uses_only record events libsample
    uses_only report libsample
    uses_only report/symbols libsample
    uses_only report/source libsample report/symbols
    uses_only report/model libsample report/{source,symbols}
    uses_only report/view libsample/format report/model
    uses_only report/out libsample/format report/{model,view}
}

@test "no header of ours brings in a library's, and each program has only its own libraries" {
    cd "$TOP"
    run -1 grep -rE --include='*.h' --exclude='*.pb-c.h' \
        '^#include <(bfd|dis-asm|[a-z]*elf\.h|elfutils|dwarf|perfmon|popt|jansson|zlib|zstd|lzma|curses)' \
        libsample events record report
    lacks "$(readelf -d "$BUILD/oprep")" libpfm
    lacks "$(readelf -d "$BUILD/oprec")" libopcodes
}
