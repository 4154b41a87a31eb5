#include "libsample/runtime/runtime.h"
#include "libsample/base/text.h"

#include <fnmatch.h>

const struct runtime runtimes[] = {
    [RUNTIME_UNKNOWN] =
        {
            .image = "[jit]",
            .remedy = "have its runtime write /tmp/perf-PID.map or a jitdump file",
            .reader = &perf_map_reader,
        },
    [RUNTIME_JITDUMP] = {.files = {"jit-[0-9]*.dump"}, .reader = &jitdump_reader},
    [RUNTIME_NODE] =
        {
            .name = "node",
            .programs = {"node", "nodejs"},
            .files = {"node", "nodejs", "libnode.so*"},
            .image = "[jit:node]",
            .remedy = "restart it with NODE_OPTIONS='--perf-basic-prof "
                      "--interpreted-frames-native-stack'",
            .has_deep_stacks = true,
            .memory = &v8_reader,
        },
    [RUNTIME_HOTSPOT] =
        {
            .name = "java",
            .files = {"libjvm.so"},
            .image = "[jit:java]",
            .remedy =
                "let oprec read the JVM as it runs, or give java -XX:+IgnoreUnrecognizedVMOptions "
                "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer. "
                "Either needs Java 17 or later",
            .no_lines = "the JVM keeps lines only for the calls and some loops in compiled code; "
                        "run java with "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints to have them all",
            .memory = &hotspot_reader,
        },
    [RUNTIME_DOTNET] =
        {
            .files = {"libcoreclr.so"},
            .image = "[jit:dotnet]",
            .remedy = "run it with DOTNET_PerfMapEnabled=3 DOTNET_ReadyToRun=0 in its environment, "
                      "and for whole stacks DOTNET_TC_QuickJitForLoops=0",
            .precompiled = "*.dll",
        },
    [RUNTIME_ERLANG] =
        {
            .files = {"beam.smp"},
            .image = "[jit:erlang]",
            .remedy = "run erl with +JPperf true",
        },
    [RUNTIME_GO] = {.tables_of = go_tables_of},
    [RUNTIME_PYTHON] = {.name = "python",
                        .programs = {"python", "python3*"},
                        .interpreter = &cpython},
    [RUNTIME_RUBY] =
        {
            .files = {"ruby", "ruby[0-9]*", "libruby*.so*"},
            .image = "[jit:ruby]",
            .remedy = "run Ruby 3.3 or later with --yjit-perf, which names those that it compiles",
            .language = "Ruby",
            .prefixes = {"vm_exec_core", "rb_vm_"},
        },
    [RUNTIME_PHP] =
        {
            .files = {"php", "php[0-9-]*", "libphp*.so*"},
            .image = "[jit:php]",
            .remedy =
                "have PHP 8 compile them: php -d opcache.enable_cli=1 -d opcache.jit=function "
                "-d opcache.jit_buffer_size=64M -d opcache.jit_debug=0x10",
            .language = "PHP",
            .prefixes = {"execute_ex", "ZEND_", "zend_"},
        },
    [RUNTIME_PERL] =
        {
            .files = {"perl", "perl5*", "libperl.so*"},
            .remedy = "use a profiler that runs inside Perl, such as perl -d:NYTProf",
            .language = "Perl",
            .prefixes = {"Perl_"},
        },
    [RUNTIME_LUAJIT] =
        {
            .files = {"luajit", "luajit-2*", "libluajit*.so*"},
            .image = "[jit:lua]",
            .remedy = "use its own profiler, luajit -jp",
            .language = "LuaJIT",
            .prefixes = {"lj_BC_", "lj_vm_"},
        },
    [RUNTIME_LUA] =
        {
            .files = {"lua", "lua5*", "liblua*.so*"},
            .remedy = "use a profiler that runs inside Lua",
            .language = "Lua",
            .prefixes = {"luaV_", "luaH_", "luaD_"},
        },
    [RUNTIME_PYPY] =
        {
            .files = {"libpypy*.so"},
            .image = "[jit:pypy]",
            .remedy = "run it on CPython, or use its own profiler, pypy3 -m cProfile",
            .language = "PyPy",
        },
    [RUNTIME_R] =
        {
            .files = {"libR.so"},
            .remedy = "use its own profiler, Rprof()",
            .language = "R",
        },
    [RUNTIME_DENO] =
        {
            .files = {"deno"},
            .image = "[jit:deno]",
            .remedy = "run deno with --v8-flags=--perf-basic-prof",
        },
    [RUNTIME_BUN] =
        {
            .files = {"bun"},
            .image = "[jit:bun]",
            .remedy = "use its own profiler, bun --cpu-prof",
        },
};

static bool matches(const char *const *patterns, size_t count, const char *path)
{
    for (size_t i = 0; i < count && patterns[i]; i++)
        if (fnmatch(patterns[i], basename(path), 0) == 0)
            return true;
    return false;
}

unsigned runtime_of_program(const char *path)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (matches(runtimes[i].programs, COUNT_OF(runtimes[i].programs), path))
            return i;
    return RUNTIME_UNKNOWN;
}

unsigned runtime_of_file(const char *path)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (matches(runtimes[i].files, COUNT_OF(runtimes[i].files), path))
            return i;
    return RUNTIME_UNKNOWN;
}

unsigned runtime_of_binary(struct binary *binary)
{
    const uint64_t least_size = 16 << 20; /* a smaller file has no room for a runtime's compilers */
    for (unsigned i = 0; i < RUNTIMES && binary && binary_size(binary) >= least_size; i++) {
        const struct memory_reader *memory = runtimes[i].memory;
        if (memory && memory->symbol && function_is_exported(binary, memory->symbol))
            return i;
    }
    return RUNTIME_UNKNOWN;
}

unsigned runtime_of_image(const char *image)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].image && !strcmp(image, runtimes[i].image))
            return i;
    return RUNTIME_UNKNOWN;
}

unsigned runtime_of_refusal(const char *warning)
{
    if (!starts_with(warning, RUNTIME_REFUSAL))
        return RUNTIME_UNKNOWN;
    const char *image = warning + strlen(RUNTIME_REFUSAL);
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].memory && starts_with(image, runtimes[i].image))
            return i;
    return RUNTIME_UNKNOWN;
}

struct runtime_tables *runtime_tables_of(struct binary *binary)
{
    struct runtime_tables *tables = NULL;
    for (unsigned i = 0; i < RUNTIMES && !tables; i++)
        tables = runtimes[i].tables_of ? runtimes[i].tables_of(binary) : NULL;
    return tables;
}
