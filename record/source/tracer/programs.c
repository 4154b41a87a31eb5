/* What the tracer needs to know of a program's files. Each is looked into once. */
#include "record/source/tracer/tracer.h"

#include "libsample/elf/function.h"
#include "libsample/proc/owner.h"

#include <fnmatch.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum {
    PIECE = 256 << 10,
    SEARCH_MAX = 256 << 20,
};

/* A program that is built again often has the inode of the last, so its time counts too. */
static struct known_file *file_of(struct tracer *tracer, const struct tracee *tracee,
                                  const struct proc_mapping *mapping)
{
    struct stat status = {0};
    if (mapping->is_program) {
        struct owner owner = owner_of((uint32_t)tracee->task.pid, (uint32_t)tracee->task.tid);
        AUTO_CLOSE int found = owner_find_link(&owner, "exe");
        fstat(found, &status);
    }
    AUTO_FREE char *key = must_asprintf("%ju %ju %s", (uintmax_t)mapping->inode,
                                        (uintmax_t)clock_ns(status.st_ctim), mapping->path);
    uint32_t row = intern_string(&tracer->files, key);
    vec_extend(&tracer->known_files, (size_t)row + 1);
    return &tracer->known_files.at[row];
}

static bool has_symbol(struct binary *binary, const char *name)
{
    return function_mentions(binary, name) &&
           (function_is_imported(binary, name) || function_address(binary, name, &(uint64_t){0}));
}

/* A sanitizer that is linked in starts before all else, and puts its own ptrace first. */
static bool is_stripped_sanitizer(struct binary *binary)
{
    return binary_has_section(binary, ".preinit_array") && function_is_exported(binary, "ptrace") &&
           !has_symbol(binary, "__tsan_init") && !has_symbol(binary, "__msan_init");
}

/* Libraries such as libdw use ptrace too, in programs that never trace. */
static unsigned traits_of_program(struct binary *binary)
{
    bool is_static = !binary_has_section(binary, ".interp");
    unsigned traits = is_static ? TRAIT_BLOCKS_SIGNALS : 0;
    if (is_static ? has_symbol(binary, "ptrace") : function_is_imported(binary, "ptrace"))
        traits |= TRAIT_TRACES;
    if (has_symbol(binary, "__asan_init") || has_symbol(binary, "__lsan_init") ||
        has_symbol(binary, "__hwasan_init") || is_stripped_sanitizer(binary))
        traits |= TRAIT_CHECKS_LEAKS;
    if (fgetxattr(binary_fd(binary), "security.capability", NULL, 0) > 0)
        traits |= TRAIT_CAPABLE;
    return traits;
}

static unsigned examine(const struct tracee *tracee, const struct proc_mapping *mapping)
{
    struct owner owner = owner_of((uint32_t)tracee->task.pid, (uint32_t)tracee->task.tid);
    int fd = owner_open_mapping(&owner, mapping);
    struct error ignored;
    binary_keep_apart(true); /* the thread that converts has the pool */
    struct binary *binary = fd < 0 ? NULL : binary_from_fd(fd, mapping->path, &ignored);
    unsigned traits = binary && mapping->is_program ? traits_of_program(binary) : 0;
    if (binary && function_is_imported(binary, "sigfillset"))
        traits |= TRAIT_BLOCKS_SIGNALS;
    binary_close(binary);
    binary_keep_apart(false);
    return traits;
}

unsigned programs_traits(struct tracer *tracer, const struct tracee *tracee,
                         const struct proc_mapping *mapping)
{
    const char *name = basename(mapping->path);
    if (!fnmatch("lib[al]san.so*", name, 0) || !fnmatch("libclang_rt.[al]san*", name, 0))
        return TRAIT_CHECKS_LEAKS;
    if (!mapping->is_program && tracee->process->traits & TRAIT_BLOCKS_SIGNALS)
        return 0;
    struct known_file *file = file_of(tracer, tracee, mapping);
    if (!file->is_examined)
        file->traits = examine(tracee, mapping);
    file->is_examined = true;
    return file->traits;
}

/* The address of the code in the mapping, or 0. */
static uint64_t search(pid_t tid, const struct proc_mapping *mapping, struct code_pattern code)
{
    AUTO_FREE char *piece = must_malloc(PIECE);
    uint64_t end = MIN(mapping->end, mapping->start + SEARCH_MAX);
    for (uint64_t at = mapping->start; at + code.size <= end; at += PIECE - code.size) {
        size_t size = proc_read(tid, at, piece, MIN(PIECE, end - at));
        const char *found = memmem(piece, size, code.bytes, code.size);
        if (found)
            return at + (uint64_t)(found - piece);
    }
    return 0;
}

static uint64_t find_signal_return(struct tracer *tracer, const struct tracee *tracee,
                                   const struct proc_mapping *mapping)
{
    struct code_pattern code = host_cpu.signal_return;
    struct known_file *file = file_of(tracer, tracee, mapping);
    uint64_t bias = mapping->start - mapping->offset;
    if (!file->is_searched) {
        uint64_t found = search(tracee->task.tid, mapping, code);
        file->gate = found ? found - bias : 0;
        file->is_searched = true;
    }
    uint64_t address = bias + file->gate, there = 0;
    return file->gate && address >= mapping->start && address + code.size <= mapping->end &&
                   proc_read(tracee->task.tid, address, &there, code.size) &&
                   memcmp(&there, code.bytes, code.size) == 0
               ? address
               : 0;
}

/* The code that returns from a signal is in the vDSO, the loader or a static program. A small
 * static program may lack it, and then any system call of the vDSO's has to do. */
void programs_find_gate(struct tracer *tracer, struct tracee *tracee, const struct proc_maps *maps)
{
    struct traced_process *process = tracee->process;
    const struct proc_mapping *places[3] = {0}; /* those three */
    vec_each (mapping, &maps->mappings) {
        if (!mapping->is_code)
            continue;
        if (strcmp(mapping->path, "[vdso]") == 0)
            places[0] = mapping;
        else if (strncmp(basename(mapping->path), "ld-", 3) == 0)
            places[1] = mapping;
        else if (mapping->is_program && !places[2])
            places[2] = mapping;
    }
    for (size_t i = 0; i < COUNT_OF(places) && !process->gate; i++)
        process->gate = places[i] ? find_signal_return(tracer, tracee, places[i]) : 0;
    process->gate_returns = process->gate;
    for (size_t i = 0; i < COUNT_OF(places) && !process->gate; i++)
        process->gate = places[i] ? search(tracee->task.tid, places[i], host_cpu.call) : 0;
}
