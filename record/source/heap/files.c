#include "record/source/heap/files.h"

#include "libsample/base/file.h"
#include "libsample/catalog/catalog.h"
#include "record/source/heap/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

/* It is empty on a machine that the library is not written for. */
__asm__(".pushsection .rodata\n.balign 16\n.globl heap_library, heap_library_end\n"
        "heap_library:\n.incbin \"record/source/heap/library.so\"\n"
        "heap_library_end:\n.popsection");
extern const char heap_library[] __attribute__((visibility("hidden")));
extern const char heap_library_end[] __attribute__((visibility("hidden")));

/* The loader passes over a local symbol. */
static void hide_symbols(uint8_t *library, enum heap_allocator allocator)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)library;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(library + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        Elf64_Sym *symbols = (Elf64_Sym *)(library + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols;
             i++) {
            const char *names = (const char *)library + sections[table->sh_link].sh_offset;
            if (!heap_exports(names + symbols[i].st_name, allocator))
                symbols[i].st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
        }
    }
}

static bool write_library(const struct heap_files *files, enum heap_allocator allocator)
{
    AUTO(buffer_free) struct buffer copy = {0};
    buffer_add(&copy, heap_library, (size_t)(heap_library_end - heap_library));
    hide_symbols(copy.at, allocator);
    struct heap_setup setup = files->setup;
    setup.allocator = allocator;
    memcpy(memmem(copy.at, copy.len, HEAP_SETUP_MARK, sizeof HEAP_SETUP_MARK), &setup,
           sizeof setup);
    int fd = files->library_fds[allocator];
    return file_write(fd, copy.at, copy.len) &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0;
}

static int create(const char *name)
{
    return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static bool may_run(int fd)
{
    void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    return code != MAP_FAILED && munmap(code, 1) == 0;
}

static bool map_shared(struct heap_files *files)
{
    if (files->shared_fd < 0 || ftruncate(files->shared_fd, sizeof *files->shared) != 0 ||
        fcntl(files->shared_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *shared =
        mmap(NULL, sizeof *files->shared, PROT_READ | PROT_WRITE, MAP_SHARED, files->shared_fd, 0);
    if (shared == MAP_FAILED)
        return false;
    files->shared = shared;
    /* We make the pages that are always used, so that the program need not. */
    memset(files->shared->slots, 0, HEAP_SLOTS * sizeof *files->shared->slots);
    memset(files->shared->pool, 0, sizeof files->shared->pool / 4);
    return true;
}

static bool give_paths(struct heap_files *files)
{
    int fds[ALLOCATORS + 1] = {[ALLOCATORS] = files->shared_fd};
    memcpy(fds, files->library_fds, sizeof files->library_fds);
    if (!heap_keeper_start(&files->keeper, files->shared, fds, ALLOCATORS + 1))
        return false;
    for (size_t i = 0; i <= ALLOCATORS; i++)
        snprintf(i < ALLOCATORS ? files->setup.libraries[i] : files->setup.shared, HEAP_PATH_SIZE,
                 "%s/%s/fd/%d", "/proc", files->keeper.number, fds[i]);
    return true;
}

static bool fill(struct heap_files *files)
{
    struct stat status;
    if (!map_shared(files) || !give_paths(files) || stat(files->setup.shared, &status) != 0)
        return false;
    files->setup.device = status.st_dev;
    files->setup.inode = status.st_ino;
    for (enum heap_allocator allocator = 0; allocator < ALLOCATORS; allocator++)
        if (!write_library(files, allocator))
            return false;
    return may_run(files->library_fds[0]);
}

bool heap_files_open(struct heap_files *files, struct heap_setup setup, struct error *error)
{
    *files = (struct heap_files){.setup = setup};
    if (&heap_library_end[0] - &heap_library[0] == 0)
        return error_set(error, ENOSYS, "oprec samples heaps only on x86-64 and arm64");
    if (!file_has_proc())
        return error_set(error, ENOENT, "/proc is not mounted");
    if (geteuid() && prctl(PR_GET_DUMPABLE) != 1)
        return error_set(error, EPERM,
                         "oprec has capabilities, so programs may not open its library");
    files->shared_fd = create("oprec-samples");
    for (size_t i = 0; i < ALLOCATORS; i++)
        files->library_fds[i] = create(OWN_LIBRARY);
    if (fill(files))
        return true;
    error_errno(error, "oprec could not put its library in memory");
    heap_files_close(files);
    return false;
}

void heap_files_close(struct heap_files *files)
{
    heap_keeper_end(&files->keeper);
    if (files->shared)
        munmap(files->shared, sizeof *files->shared);
    auto_close(&files->shared_fd);
    for (size_t i = 0; i < ALLOCATORS; i++)
        auto_close(&files->library_fds[i]);
}
