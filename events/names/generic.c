#include "events/names/generic.h"

#include "libsample/base/alloc.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <strings.h>

#define HW(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, "PERF_COUNT_HW_" #id
#define SW(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, "PERF_COUNT_SW_" #id

static const struct plain_event {
    uint32_t type;
    uint64_t config;
    const char *constant, *name, *alias, *description;
} plain[] = {
    {HW(CPU_CYCLES), "cycles", "cpu-cycles", "Clock cycles in which the core was not halted"},
    {HW(INSTRUCTIONS), "instructions", NULL, "Instructions completed"},
    {HW(CACHE_REFERENCES), "cache-references", NULL, "Cache accesses, usually of the last level"},
    {HW(CACHE_MISSES), "cache-misses", NULL, "Cache misses, usually of the last level"},
    {HW(BRANCH_INSTRUCTIONS), "branches", "branch-instructions", "Branches completed"},
    {HW(BRANCH_MISSES), "branch-misses", NULL, "Branches that were mispredicted"},
    {HW(BUS_CYCLES), "bus-cycles", NULL, "Cycles of the bus clock"},
    {HW(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
     "Cycles spent waiting for instructions"},
    {HW(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
     "Cycles spent waiting for data or execution units"},
    {HW(REF_CPU_CYCLES), "ref-cycles", NULL, "Unhalted cycles at a fixed reference speed"},
    {SW(CPU_CLOCK), "cpu-clock", NULL, "Nanoseconds, by a timer on each CPU"},
    {SW(TASK_CLOCK), "task-clock", NULL, "Nanoseconds for which the task ran"},
    {SW(PAGE_FAULTS), "page-faults", "faults", "Page faults of any kind"},
    {SW(CONTEXT_SWITCHES), "context-switches", "cs", "Times that a task left its CPU"},
    {SW(CPU_MIGRATIONS), "cpu-migrations", "migrations", "Times that a task changed CPUs"},
    {SW(PAGE_FAULTS_MIN), "minor-faults", NULL, "Page faults served from memory"},
    {SW(PAGE_FAULTS_MAJ), "major-faults", NULL, "Page faults that waited for storage"},
    {SW(ALIGNMENT_FAULTS), "alignment-faults", NULL, "Unaligned accesses that the kernel fixed up"},
    {SW(EMULATION_FAULTS), "emulation-faults", NULL, "Instructions that the kernel emulated"},
    {SW(DUMMY), "dummy", NULL, "Counts nothing"},
    {SW(CGROUP_SWITCHES), "cgroup-switches", NULL, "Context switches into another cgroup"},
};

/* Each table is in the order of the kernel's enum. */
static const struct {
    const char *constant, *name, *description;
} caches[] = {
    {"L1D", "L1-dcache", "level 1 data cache"}, {"L1I", "L1-icache", "level 1 instruction cache"},
    {"LL", "LLC", "last-level cache"},          {"DTLB", "dTLB", "data TLB"},
    {"ITLB", "iTLB", "instruction TLB"},        {"BPU", "branch", "branch predictor"},
    {"NODE", "node", "local memory node"},
};
static const struct {
    const char *constant, *one, *many, *description;
} operations[] = {
    {"READ", "load", "loads", "Loads"},
    {"WRITE", "store", "stores", "Stores"},
    {"PREFETCH", "prefetch", "prefetches", "Prefetches"},
};

static void fill_plain(const struct plain_event *from, struct generic_event *event)
{
    *event = (struct generic_event){from->type, from->config};
    snprintf(event->name, sizeof event->name, "%s", from->name);
    snprintf(event->constant, sizeof event->constant, "%s", from->constant);
    if (from->alias)
        snprintf(event->description, sizeof event->description, "%s (also: %s)", from->description,
                 from->alias);
    else
        snprintf(event->description, sizeof event->description, "%s", from->description);
}

static void fill_cache(size_t cache, size_t operation, bool miss, struct generic_event *event)
{
    *event =
        (struct generic_event){PERF_TYPE_HW_CACHE, cache | operation << 8 | (size_t)miss << 16};
    snprintf(event->name, sizeof event->name, "%s-%s%s", caches[cache].name,
             miss ? operations[operation].one : operations[operation].many, miss ? "-misses" : "");
    snprintf(event->constant, sizeof event->constant, "PERF_COUNT_HW_CACHE_%s:%s:%s",
             caches[cache].constant, operations[operation].constant, miss ? "MISS" : "ACCESS");
    snprintf(event->description, sizeof event->description, "%s that %s the %s",
             operations[operation].description, miss ? "missed" : "reached",
             caches[cache].description);
}

bool generic_at(size_t index, struct generic_event *event)
{
    if (index < COUNT_OF(plain)) {
        fill_plain(&plain[index], event);
        return true;
    }
    index -= COUNT_OF(plain);
    size_t cache = index / 2 / COUNT_OF(operations);
    if (cache >= COUNT_OF(caches))
        return false;
    fill_cache(cache, index / 2 % COUNT_OF(operations), index % 2, event);
    return true;
}

bool generic_find(const char *name, struct generic_event *event)
{
    for (size_t i = 0; generic_at(i, event); i++) {
        if (strcasecmp(name, event->name) == 0 || strcasecmp(name, event->constant) == 0)
            return true;
        if (i < COUNT_OF(plain) && plain[i].alias && strcasecmp(name, plain[i].alias) == 0) {
            snprintf(event->name, sizeof event->name, "%s", plain[i].alias);
            return true;
        }
    }
    return false;
}

bool generic_decode(uint32_t type, uint64_t config, struct generic_event *event)
{
    if (type != PERF_TYPE_SOFTWARE)
        config &= UINT32_MAX;
    for (size_t i = 0; generic_at(i, event); i++)
        if (event->type == type && event->config == config)
            return true;
    return false;
}
