/* The rows of the table of runtimes. This file uses no library, as BPF includes it too. */
#pragma once

/* Where two runtimes name the same address, the later one is believed. A recording's frame offsets
 * depend on the numbers of those that have a reader, which must be below 14. */
enum runtime_id {
    RUNTIME_UNKNOWN, /* any that writes a perf map */
    RUNTIME_JITDUMP,
    RUNTIME_NODE,
    RUNTIME_HOTSPOT,
    RUNTIME_DOTNET,
    RUNTIME_ERLANG,
    RUNTIME_GO,
    RUNTIME_PYTHON,
    /* These have only advice. */
    RUNTIME_RUBY,
    RUNTIME_PHP,
    RUNTIME_PERL,
    RUNTIME_LUAJIT,
    RUNTIME_LUA,
    RUNTIME_PYPY,
    RUNTIME_R,
    RUNTIME_DENO,
    RUNTIME_BUN,
    RUNTIMES
};
