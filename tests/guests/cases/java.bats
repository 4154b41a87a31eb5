#!/usr/bin/env bats
# Java on arm64, with Debian's JDK. Only the guest that counts instructions can be interrupted at any
# of them, as in the middle of a prologue.
load ../guest
load ../../live/folded

setup_file() {
    need javac
    machine arm64
    guest_runtime java
    guest_files "usr/lib/jvm/$(readlink "$SYSROOT/usr/lib/jvm/default-java")"/lib/libmanagement{,_ext}.so
    javac -J-XX:TieredStopAtLevel=1 --release 17 -d "$ROOT/app" "$WORKLOADS"/{Chain,Calls}.java
    boot <<'END'
record() {
    name=$1
    shift
    try "$name" as_user oprec -q -o "$name.data" -g -e cpu-clock:u -F 1999 java -XX:CompileCommand=quiet -cp /app "$@"
}
record compiled -Xbatch '-XX:CompileCommand=compileonly,Chain::*' -XX:CompileCommand=dontinline,Chain::leaf Chain 200
record interpreted -Xint Chain 200
record mixed -Xbatch -XX:CompileCommand=compileonly,Calls::middle '-XX:CompileCommand=dontinline,*::*' Calls 200
record short -Xbatch '-XX:CompileCommand=compileonly,Calls::*' '-XX:CompileCommand=dontinline,*::*' Calls 200
record entries -Xint Calls 200
END
}

TO_MAIN='^java;[^[].*;JavaMain;.*;(Chain|Calls)\.main'

fold() { oprep --inline --format=folded "$1.data" >all 2>warnings && grep -E 'Chain\.|Calls\.|truncated' all >folded; }

@test "compiled Java has its methods and inlined calls, through JNI too" {
    fold compiled
    expect 30 "$TO_MAIN;Chain\.outer;Chain\.inner;Chain\.leaf$"
    expect 5 "$TO_MAIN;Chain\.compress;java\.util\.zip\.Deflater\.deflate.*;Java_java_util_zip_Deflater"
    matching 0 2 'truncated'
}

@test "interpreted Java has its methods and lines" {
    fold interpreted
    expect 30 "$TO_MAIN;Chain\.outer;Chain\.inner;Chain\.leaf$"
    matching 0 2 'truncated'
    oprep --lines interpreted.data | grep -E "Chain\.java:$(grep -n 'sum \* 31' "$WORKLOADS/Chain.java" | cut -d: -f1) .*Chain\.leaf"
}

@test "short methods keep their callers while their frames are built and removed" {
    for name in entries short mixed; do
        fold $name
        whenever "$TO_MAIN;.*Calls\.(middle|leaf)$" "$TO_MAIN;Calls\.outer;Calls\.middle(;Calls\.leaf)?$"
        matching 0 2 'truncated'
    done
}
