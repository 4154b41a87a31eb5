#include "record/source/heap/program.h"

#include "record/source/heap/system.h"
#include "record/source/heap/texts.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    TEXT_MAX = 256, /* as much as the kernel reads of a #! line */
    SCRIPTS_MAX = 5,
    ENTRIES_MAX = 1024, /* of any list in a file that are looked at */
};

/* What cannot be read is zeros. */
struct program_file {
    long fd;
    uint64_t cached_at, cached;
    uint8_t cache[512];
    Elf64_Ehdr header;
    uint64_t loader, dynamic, names, names_size, symbols, hashes, versions; /* offsets, or 0 */
};

static void read_at(struct program_file *file, uint64_t offset, void *into, size_t size)
{
    if (offset < file->cached_at || offset - file->cached_at + size > file->cached) {
        long got = RAW_CALL(pread64, file->fd, (long)file->cache, sizeof file->cache, (long)offset);
        file->cached_at = offset;
        file->cached = got < 0 ? 0 : (uint64_t)got;
    }
    for (uint64_t i = 0, at = offset - file->cached_at; i < size; i++, at++)
        ((uint8_t *)into)[i] = at < file->cached ? file->cache[at] : 0;
}

#define READ(type, file, offset)                                                                   \
    ({                                                                                             \
        type value;                                                                                \
        read_at(file, offset, &value, sizeof value);                                               \
        value;                                                                                     \
    })

static const char *read_text(struct program_file *file, uint64_t offset, char text[TEXT_MAX])
{
    read_at(file, offset, text, TEXT_MAX - 1);
    text[TEXT_MAX - 1] = 0;
    return text;
}

static Elf64_Phdr segment(struct program_file *file, size_t i)
{
    return READ(Elf64_Phdr, file, file->header.e_phoff + i * sizeof(Elf64_Phdr));
}

static Elf64_Dyn dynamic_entry(struct program_file *file, size_t i)
{
    return file->dynamic && i < ENTRIES_MAX
               ? READ(Elf64_Dyn, file, file->dynamic + i * sizeof(Elf64_Dyn))
               : (Elf64_Dyn){DT_NULL};
}

static void read_tables(struct program_file *file)
{
    uint64_t *const tables[] = {&file->names, &file->symbols, &file->hashes, &file->versions};
    static const int64_t tags[] = {DT_STRTAB, DT_SYMTAB, DT_GNU_HASH, DT_VERDEF};
    uint64_t addresses[4] = {0};
    file->loader = file->dynamic = file->names = file->symbols = file->hashes = file->versions = 0;
    for (size_t i = 0; i < file->header.e_phnum && i < ENTRIES_MAX; i++) {
        Elf64_Phdr part = segment(file, i);
        if (part.p_type == PT_INTERP || part.p_type == PT_DYNAMIC)
            *(part.p_type == PT_INTERP ? &file->loader : &file->dynamic) = part.p_offset;
    }
    Elf64_Dyn entry;
    for (size_t i = 0; (entry = dynamic_entry(file, i)).d_tag != DT_NULL; i++)
        for (size_t table = 0; table < 4; table++)
            if (entry.d_tag == tags[table])
                addresses[table] = entry.d_un.d_ptr;
    for (size_t i = 0; i < file->header.e_phnum && i < ENTRIES_MAX; i++) {
        Elf64_Phdr part = segment(file, i);
        for (size_t table = 0; table < 4 && part.p_type == PT_LOAD; table++)
            if (addresses[table] && addresses[table] - part.p_vaddr < part.p_filesz)
                *tables[table] = addresses[table] - part.p_vaddr + part.p_offset;
    }
}

static bool is_named(struct program_file *file, uint64_t name, const char *wanted)
{
    char text[TEXT_MAX];
    const char *rest = after_prefix(read_text(file, file->names + name, text), wanted);
    return rest && !*rest;
}

static bool exports(struct program_file *file, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words;
    } table = READ(__typeof__(table), file, file->hashes);
    if (!file->hashes || !table.buckets)
        return false;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t buckets = file->hashes + 16 + 8 * (uint64_t)table.filter_words;
    uint64_t first = READ(uint32_t, file, buckets + 4 * (uint64_t)(hash % table.buckets));
    for (uint64_t i = first, link = 0; first && !(link & 1) && i < first + ENTRIES_MAX; i++) {
        link = READ(uint32_t, file, buckets + 4 * (table.buckets + i - table.first_symbol));
        if ((link | 1) != (hash | 1))
            continue;
        Elf64_Sym symbol = READ(Elf64_Sym, file, file->symbols + i * sizeof(Elf64_Sym));
        if (symbol.st_shndx != SHN_UNDEF && is_named(file, symbol.st_name, name))
            return true;
    }
    return false;
}

static bool defines_version(struct program_file *file, const char *name)
{
    uint64_t at = file->versions;
    for (size_t i = 0; at && i < ENTRIES_MAX; i++) {
        Elf64_Verdef version = READ(Elf64_Verdef, file, at);
        if (is_named(file, READ(Elf64_Verdaux, file, at + version.vd_aux).vda_name, name))
            return true;
        at = version.vd_next ? at + version.vd_next : 0;
    }
    return false;
}

static void note_libraries(struct heap_verdict *verdict, const char *names)
{
    static const char sanitizers[][12] = {"libasan",   "libtsan",     "liblsan",
                                          "libhwasan", "libclang_rt", "vgpreload"};
    static const char allocators[ALLOCATORS][12] = {[ALLOCATOR_JEMALLOC] = "libjemalloc",
                                                    [ALLOCATOR_MIMALLOC] = "libmimalloc",
                                                    [ALLOCATOR_TCMALLOC] = "libtcmalloc"};
    for (size_t i = 0; i < sizeof sanitizers / sizeof *sanitizers; i++)
        if (has_part(names, sanitizers[i]))
            verdict->obstacle = OBSTACLE_SANITIZER;
    for (enum heap_allocator i = ALLOCATOR_JEMALLOC; i < ALLOCATORS && !verdict->allocator; i++)
        if (has_part(names, allocators[i]))
            verdict->allocator = i;
}

static bool may_execute(const char *path, struct stat *status)
{
    return RAW_CALL(newfstatat, AT_FDCWD, (long)path, (long)status) == 0 &&
           S_ISREG(status->st_mode) && RAW_CALL(faccessat, AT_FDCWD, (long)path, X_OK) == 0;
}

static void close_file(struct program_file *file)
{
    if (file->fd >= 0)
        RAW_CALL(close, file->fd);
    file->fd = -1;
}

/* Opens it in place of the last one. */
static enum heap_obstacle open_file(struct program_file *file, const char *path, mode_t *mode)
{
    struct stat status = {0};
    close_file(file);
    if (!may_execute(path, &status))
        return OBSTACLE_NO_PROGRAM;
    *mode = status.st_mode;
    file->fd = RAW_CALL(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    file->cached = 0;
    read_at(file, 0, &file->header, sizeof file->header);
    return file->fd < 0 ? OBSTACLE_UNREADABLE : OBSTACLE_NONE;
}

static bool is_elf(const struct program_file *file)
{
    return after_prefix((const char *)file->header.e_ident, ELFMAG);
}

/* The program that runs a script, or NULL. execvp gives a text without #! to the shell. */
static const char *interpreter_of(struct program_file *file, char line[TEXT_MAX])
{
    if (!after_prefix(read_text(file, 0, line), "#!"))
        return span_until(line, 0) >= (file->cached < 64 ? file->cached : 64) ? "/bin/sh" : NULL;
    char *start = line + 2, *end;
    while (*start == ' ' || *start == '\t')
        start++;
    for (end = start; *end && *end != ' ' && *end != '\t' && *end != '\n';)
        end++;
    *end = 0;
    return start;
}

static enum heap_obstacle open_program(struct program_file *file, const char *path)
{
    char line[TEXT_MAX];
    mode_t mode = 0;
    for (int scripts = 0;; scripts++) {
        enum heap_obstacle obstacle = open_file(file, path, &mode);
        if (obstacle)
            return obstacle;
        if (is_elf(file))
            break;
        if (scripts == SCRIPTS_MAX || !(path = interpreter_of(file, line)))
            return OBSTACLE_FOREIGN;
    }
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || file->header.e_machine != OWN_MACHINE)
        return OBSTACLE_FOREIGN;
    read_tables(file);
    return mode & (S_ISUID | S_ISGID) ? OBSTACLE_PRIVILEGED
           : file->loader             ? OBSTACLE_NONE
                                      : OBSTACLE_STATIC;
}

/* Of the loaders, only glibc's gives its symbols versions. */
static enum heap_obstacle check_loader(struct program_file *file, struct heap_verdict *verdict)
{
    char path[TEXT_MAX];
    enum heap_obstacle obstacle =
        open_file(file, read_text(file, file->loader, path), &(mode_t){0});
    if (obstacle)
        return obstacle;
    read_tables(file);
    verdict->needs_libdl = !defines_version(file, "GLIBC_2.34");
    return defines_version(file, "GLIBC_PRIVATE") ? OBSTACLE_NONE : OBSTACLE_OTHER_LIBC;
}

static void check_libraries(struct program_file *file, struct heap_verdict *verdict)
{
    char name[TEXT_MAX];
    Elf64_Dyn entry;
    for (size_t i = 0; (entry = dynamic_entry(file, i)).d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_NEEDED)
            note_libraries(verdict, read_text(file, file->names + entry.d_un.d_val, name));
    /* A sanitizer that is linked in replaces much else besides malloc. */
    if (!verdict->obstacle && exports(file, "malloc"))
        verdict->obstacle =
            exports(file, "pthread_create") ? OBSTACLE_SANITIZER : OBSTACLE_OWN_MALLOC;
}

/* The library takes some 60 MB of addresses, which such a program would miss. */
static bool is_cramped(void)
{
    uint64_t limits[2] = {UINT64_MAX};
    RAW_CALL(prlimit64, 0, RLIMIT_AS, 0, (long)limits);
    return limits[0] < 512 << 20;
}

struct heap_verdict heap_check_file(const char *path, const char *preload)
{
    struct program_file file = {.fd = -1};
    struct heap_verdict verdict = {.obstacle = open_program(&file, path)};
    if (!verdict.obstacle && preload && after_prefix(preload, "/proc/"))
        verdict.obstacle = OBSTACLE_RECORDED;
    if (!verdict.obstacle && is_cramped())
        verdict.obstacle = OBSTACLE_CRAMPED;
    if (!verdict.obstacle) {
        note_libraries(&verdict, preload ?: "");
        check_libraries(&file, &verdict);
        verdict.obstacle = check_loader(&file, &verdict) ?: verdict.obstacle;
    }
    close_file(&file);
    return verdict;
}

struct heap_verdict heap_check_command(const char *name, const char *folders, const char *preload)
{
    size_t length = span_until(name, 0);
    if (span_until(name, '/') < length)
        return heap_check_file(name, preload);
    for (const char *folder = folders ?: "/bin:/usr/bin";; folder++) {
        size_t folder_length = span_until(folder, ':');
        if (folder_length + length < PATH_MAX) {
            char path[folder_length + length + 2];
            append(append(append_until(path, folder, ':'), folder_length ? "/" : ""), name);
            if (may_execute(path, &(struct stat){0}))
                return heap_check_file(path, preload);
        }
        folder += folder_length;
        if (!*folder)
            return (struct heap_verdict){.obstacle = OBSTACLE_NO_PROGRAM};
    }
}

/* The loader takes both spaces and colons as separators. All before the first colon is ours. */
void heap_write_preload(char *into, const struct heap_setup *setup, struct heap_verdict verdict,
                        const char *preload)
{
    into = append(append(into, HEAP_PRELOAD), setup->libraries[verdict.allocator]);
    into = append(into, verdict.needs_libdl ? " libdl.so.2" : "");
    if (preload)
        append(append(into, ":"), preload);
}

bool heap_exports(const char *name, enum heap_allocator allocator)
{
    if (after_prefix(name, "_Z"))
        return allocator != ALLOCATOR_LIBC;
    if (after_prefix(name, "mi_"))
        return allocator == ALLOCATOR_MIMALLOC;
    if (after_prefix(name, "tc_"))
        return allocator == ALLOCATOR_TCMALLOC;
    return !has_part(name, "allocx") || allocator == ALLOCATOR_JEMALLOC;
}
