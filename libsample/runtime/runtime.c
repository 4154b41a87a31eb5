#include "libsample/runtime/runtime.h"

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
                      "--interpreted-frames-native-stack'. All but regular expressions are also "
                      "named if oprec starts it (with --runtimes=node if a shell does)",
            .rename = node_plain_name,
        },
    [RUNTIME_HOTSPOT] =
        {
            .name = "java",
            .files = {"libjvm.so"},
            .image = "[jit:java]",
            .remedy = "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
                      "`jcmd PID Compiler.perfmap` before the recording ends",
            .no_lines = "the JVM keeps lines only for the calls in compiled code; run java with "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints to have them all",
            .memory = &hotspot_reader,
        },
    [RUNTIME_DOTNET] =
        {
            .files = {"libcoreclr.so"},
            .image = "[jit:dotnet]",
            .remedy = "run it with DOTNET_PerfMapEnabled=1 in its environment",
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

unsigned runtime_of_image(const char *image)
{
    for (unsigned i = 0; i < RUNTIMES; i++)
        if (runtimes[i].image && !strcmp(image, runtimes[i].image))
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
