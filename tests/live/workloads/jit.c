/* jit map|buffered|dump|none STEP...: a runtime in miniature, which prints its pid. A step is
 * SLOT:MS:NAME, which puts code of that name in one of 16 slots and runs it for that much CPU time,
 * or else a shell command, which sees the pid as $PPID. A NAME that starts with @ is also given to
 * the thread, so that each sample says which code it was in. */
#include "burn.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SLOTS = 16,
    SLOT_SIZE = 256
};

extern const char template_start[] __asm__("__start_template");
extern const char template_end[] __asm__("__stop_template");

__attribute__((section("template"), used, no_stack_protector)) static void spin(void)
{
    for (volatile int i = 0; i < 200000; i++) {
    }
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static FILE *open_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    struct {
        uint32_t magic, version, size, machine, pad, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, .pid = (uint32_t)getpid(), now()};
    if (!dump || !fwrite(&header, sizeof header, 1, dump) || fflush(dump) ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        abort();
    return dump;
}

static void add_to_dump(FILE *dump, const char *code, size_t size, const char *name)
{
    static uint64_t count;
    struct {
        uint32_t type, length;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t vma, address, size, index;
    } load = {0,
              (uint32_t)(sizeof load + strlen(name) + 1 + size),
              now(),
              .vma = (uintptr_t)code,
              (uintptr_t)code,
              size,
              count++};
    fwrite(&load, sizeof load, 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, size, 1, dump);
    fflush(dump);
}

static FILE *open_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    if (!map)
        abort();
    return map;
}

/* Without a `buffered` map, the line is written at once. */
static void add_to_map(FILE *buffered, const char *code, size_t size, const char *name)
{
    FILE *map = buffered ?: open_map();
    fprintf(map, "%" PRIxPTR " %zx %s\n", (uintptr_t)code, size, name);
    if (!buffered)
        fclose(map);
}

int main(int argc, char **argv)
{
    printf("%d\n", getpid());
    fflush(stdout);
    FILE *dump = strcmp(argv[1], "dump") ? NULL : open_dump();
    FILE *buffered = strcmp(argv[1], "buffered") ? NULL : open_map();
    static char buffer[512];
    if (buffered)
        setvbuf(buffered, buffer, _IOFBF, sizeof buffer);
    char *slots = mmap(NULL, (size_t)SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t size = (uintptr_t)template_end - (uintptr_t)template_start;
    for (int i = 2; i < argc; i++) {
        char *rest;
        char *code = slots + strtoul(argv[i], &rest, 10) % SLOTS * SLOT_SIZE;
        if (*rest != ':') {
            if (system(argv[i]) != 0) /* NOLINT(cert-env33-c) */
                return 1;
            continue;
        }
        double until = cpu_seconds() + strtod(rest + 1, &rest) / 1000;
        memcpy(code, template_start, size);
        __builtin___clear_cache(code, code + size);
        if (dump)
            add_to_dump(dump, code, size, rest + 1);
        else if (buffered || !strcmp(argv[1], "map"))
            add_to_map(buffered, code, size, rest + 1);
        if (rest[1] == '@')
            prctl(PR_SET_NAME, rest + 1);
        while (cpu_seconds() < until)
            ((void (*)(void))code)();
    }
    return 0;
}
