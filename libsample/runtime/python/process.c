#include "libsample/runtime/python/process.h"

#include "libsample/proc/owner.h"

#include <sys/stat.h>

/* Takes the descriptor over. */
static struct python_file examine(struct python_finder *finder, int fd, const char *path)
{
    struct stat status = {0};
    fstat(fd, &status);
    const uint64_t key[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctime};
    uint32_t index = intern(&finder->files, key, sizeof key);
    if (index < finder->known.len) {
        close(fd);
        return finder->known.at[index];
    }
    struct error ignored;
    struct python_file file = {.support = INTERPRETER_ABSENT};
    struct binary *binary = binary_from_fd(fd, path, &ignored);
    if (binary && binary_vaddr(binary, 0, &file.base))
        file.support = python_examine(binary, &file.interpreter);
    binary_close(binary);
    vec_push(&finder->known, file);
    return file;
}

/* A program that links to libpython may have taken a variable into its own data. */
static void follow_copies(const struct owner *owner, uint64_t start,
                          struct python_interpreter *interpreter)
{
    struct error ignored;
    int fd = owner_open(owner, owner_find_link(owner, "exe"));
    struct binary *program = fd < 0 ? NULL : binary_from_fd(fd, "", &ignored);
    uint64_t base, address;
    if (program && binary_vaddr(program, 0, &base)) {
        if (function_address(program, "_PyRuntime", &address))
            interpreter->runtime = address - base + start;
        if (function_address(program, "PyCode_Type", &address))
            interpreter->code_type = address - base + start;
    }
    binary_close(program);
}

bool python_locate(struct python_finder *finder, pid_t pid, struct python_interpreter *interpreter)
{
    AUTO(proc_maps_free) struct proc_maps maps;
    if (!proc_maps(main_thread(pid), &maps))
        return false;
    struct owner owner = owner_of((uint32_t)pid, 0);
    uint64_t program_start = 0;
    vec_each (mapping, &maps.mappings) {
        const char *path = mapping->path;
        uint64_t start = mapping->start;
        bool is_program = mapping->is_program;
        bool is_library = python_is_named(path) && strstr(basename(path), ".so");
        if (mapping->offset || !(is_program || is_library))
            continue;
        int fd = owner_open_mapping(&owner, mapping);
        struct python_file file = fd < 0 ? (struct python_file){0} : examine(finder, fd, path);
        program_start = program_start ?: is_program ? start : 0;
        if (file.support == INTERPRETER_ABSENT)
            continue;
        *interpreter = file.interpreter;
        interpreter->runtime += start - file.base;
        interpreter->code_type += start - file.base;
        if (!is_program && program_start)
            follow_copies(&owner, program_start, interpreter);
        return file.support == INTERPRETER_KNOWN;
    }
    return false;
}

void python_finder_free(struct python_finder *finder)
{
    interner_free(&finder->files);
    vec_free(&finder->known);
}
