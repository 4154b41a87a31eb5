#!/usr/bin/env bats
# Java on arm64, with Debian's JDK.
load ../guest
load ../../live/folded

setup_file() {
    need javac
    machine arm64-quick
    guest_runtime java
    guest_files "usr/lib/jvm/$(readlink "$SYSROOT/usr/lib/jvm/default-java")"/lib/libmanagement{,_ext}.so
    javac -J-XX:TieredStopAtLevel=1 --release 17 -d "$ROOT/app" "$WORKLOADS"/{Again,Chain,Calls}.java
    boot <<'END'
# The JVM outlives each recording, since an emulated recorder may be seconds behind.
record() {
    name=$1
    shift
    mkfifo warm
    java -XX:CompileCommand=quiet -cp /app "$@" >warm &
    read -r _ <warm
    try "$name" oprec -q -o "$name.data" -g -e cpu-clock:u -F 299 --pid $! --duration=2s
    kill -9 $!
    rm warm
}
record compiled -Xbatch '-XX:CompileCommand=compileonly,Chain::*' -XX:CompileCommand=dontinline,Chain::leaf Again Chain
record interpreted -Xint Again Chain
record mixed -Xbatch -XX:CompileCommand=compileonly,Calls::middle '-XX:CompileCommand=dontinline,*::*' Again Calls
record short -Xbatch '-XX:CompileCommand=compileonly,Calls::*' '-XX:CompileCommand=dontinline,*::*' Again Calls
record entries -Xint Again Calls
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
