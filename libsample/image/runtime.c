#include "libsample/image/runtime.h"

#include "libsample/base/alloc.h"

#include <string.h>

#define NODE "[jit:node]", "run node with --perf-basic-prof (or --perf-prof)"

static const struct runtime runtimes[] = {
    {"", "[jit]", "have its runtime write /tmp/perf-PID.map or a jitdump file"},
    {"node", NODE},
    {"nodejs", NODE},
    {"libnode.so*", NODE},
    {"libjvm.so", "[jit:java]",
     "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
     "`jcmd PID Compiler.perfmap` before the recording ends"},
    {"libcoreclr.so", "[jit:dotnet]", "run it with DOTNET_PerfMapEnabled=1 in its environment"},
    {"beam.smp", "[jit:erlang]", "run erl with +JPperf true"},
};

unsigned runtime_of_file(const char *path)
{
    const char *name = basename(path);
    for (unsigned i = 1; i < COUNT_OF(runtimes); i++) {
        size_t length = strcspn(runtimes[i].file, "*");
        if (!strncmp(name, runtimes[i].file, length + !runtimes[i].file[length]))
            return i;
    }
    return 0;
}

unsigned runtime_of_image(const char *image)
{
    for (unsigned i = 1; i < COUNT_OF(runtimes); i++)
        if (!strcmp(image, runtimes[i].image))
            return i;
    return 0;
}

const struct runtime *runtime_numbered(unsigned number)
{
    return &runtimes[number];
}
