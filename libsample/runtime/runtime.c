#include "libsample/runtime/runtime.h"

#include <fnmatch.h>

const struct runtime runtimes[] = {
    {{NULL},
     "[jit]",
     "have its runtime write /tmp/perf-PID.map or a jitdump file",
     &perf_map_reader},
    {{"jit-[0-9]*.dump"}, .reader = &jitdump_reader},
    {{"node", "nodejs", "libnode.so*"},
     "[jit:node]",
     "restart it with NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'. All but "
     "regular expressions are also named if oprec starts it (with --runtimes=node if a shell does)",
     .rename = node_plain_name},
    {{"libjvm.so"},
     "[jit:java]",
     "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
     "`jcmd PID Compiler.perfmap` before the recording ends",
     .memory = &hotspot_reader},
    {{"libcoreclr.so"}, "[jit:dotnet]", "run it with DOTNET_PerfMapEnabled=1 in its environment"},
    {{"beam.smp"}, "[jit:erlang]", "run erl with +JPperf true"},
    {.tables_of = go_tables_of},
};

unsigned runtime_of_file(const char *path)
{
    const char *name = basename(path);
    for (unsigned i = 0; i < RUNTIMES; i++)
        for (size_t j = 0; j < COUNT_OF(runtimes[i].files) && runtimes[i].files[j]; j++)
            if (fnmatch(runtimes[i].files[j], name, 0) == 0)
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
