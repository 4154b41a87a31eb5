# Compiling for a guest. CACHE is what tests/guests/fetch filled.
# shellcheck shell=bash

# use_arch ppc64el|arm64: sets ARCH, TRIPLET, SYSROOT and the array CROSS_CC.
use_arch() {
    ARCH=$1
    TRIPLET=aarch64-linux-gnu
    [[ $ARCH == arm64 ]] || TRIPLET=powerpc64le-linux-gnu
    SYSROOT=$CACHE/$ARCH/sysroot
    # shellcheck disable=SC2034 # for the callers
    CROSS_CC=("$TRIPLET-gcc" "--sysroot=$SYSROOT" "-B$SYSROOT/usr/lib/$TRIPLET"
        "-Wl,-rpath-link,$SYSROOT/lib/$TRIPLET:$SYSROOT/usr/lib/$TRIPLET")
}

# add_libraries ROOT PROGRAM...: copies the loader and all that the programs need from the sysroot.
add_libraries() {
    local root=$1 name folder
    for name in $(readelf -ld "${@:2}" | sed -nE 's/.*(interpreter: |Shared library: \[)(.*)\]/\2/p'); do
        for folder in "" "/lib/$TRIPLET/" "/usr/lib/$TRIPLET/"; do
            [[ -f $SYSROOT$folder$name && ! -e $root$folder$name ]] || continue
            install -D "$SYSROOT$folder$name" "$root$folder$name"
            add_libraries "$root" "$root$folder$name"
        done
    done
}
