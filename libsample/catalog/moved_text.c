/* To run on huge pages, some programs copy their code to anonymous memory and put that at the same
 * address. The kernel then reports a mapping with no file, which would pass for JIT code. */
#include "libsample/catalog/private.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
    COMPARED_BYTES = 512,
    HUGE_PAGE = 2 << 20,
};

enum likeness {
    CODE_UNKNOWN,
    CODE_SAME,
    CODE_DIFFERENT,
};

/* Compares the start of the text with its file. A few bytes may differ, because of breakpoints and
 * relocations. Memory that is all zeros has not been filled yet. */
static enum likeness compare_code(struct catalog *catalog, uint32_t pid,
                                  const struct catalog_text *text)
{
    uint8_t running[COMPARED_BYTES], stored[COMPARED_BYTES];
    const struct binary *binary = catalog->entries.at[text->handle]->binary;
    if (!catalog->config.live || !binary ||
        !binary_read(binary, text->offset, stored, sizeof stored) ||
        proc_read((pid_t)pid, text->start, running, sizeof running) != sizeof running)
        return CODE_UNKNOWN;
    size_t filled = 0, different = 0;
    for (size_t i = 0; i < COMPARED_BYTES; i++) {
        filled += running[i] != 0;
        different += running[i] && running[i] != stored[i];
    }
    return !filled ? CODE_UNKNOWN : different <= filled / 8 ? CODE_SAME : CODE_DIFFERENT;
}

static bool overlaps(const struct catalog_text *text, const struct catalog_mapping *mapping)
{
    return text->start < mapping->start + mapping->size && mapping->start < text->end;
}

/* Where the kernel loaded the program's code, for when we never saw that mapping. */
static bool find_program_text(struct catalog *catalog, const struct catalog_mapping *mapping,
                              struct catalog_text *text)
{
    struct task_id task = main_thread((pid_t)mapping->pid);
    struct proc_stat stat;
    if (!proc_stat(task, &stat))
        return false;
    text->start = stat.code_start;
    text->end = stat.code_end;
    if (!overlaps(text, mapping))
        return false;

    struct owner owner = owner_of(mapping->pid, 0);
    AUTO_CLOSE int exe = owner_find_link(&owner, "exe");
    AUTO_FREE char *path = proc_program(task);
    struct stat file;
    if (!path || fstat(exe, &file) != 0)
        return false;
    struct catalog_mapping program = {
        .pid = mapping->pid, .tid = mapping->tid, .path = path, .inode = file.st_ino};
    text->handle = catalog_map(catalog, &program);
    const struct binary *binary = catalog->entries.at[text->handle]->binary;
    return text->is_program = binary && binary_code_offset(binary, &text->offset);
}

bool catalog_moved_text(struct catalog *catalog, const struct catalog_mapping *mapping,
                        uint32_t program, struct catalog_text *text)
{
    text->is_program = text->end && text->handle == program;
    if (!text->end && (!catalog->config.live || (mapping->time && mapping->size < HUGE_PAGE) ||
                       !find_program_text(catalog, mapping, text)))
        return false;
    if (catalog->entries.at[text->handle]->kind != IMAGE_FILE || !overlaps(text, mapping))
        return false;
    uint64_t start = MAX(text->start, mapping->start);
    text->offset += start - text->start;
    text->start = start;
    text->end = MIN(text->end, mapping->start + mapping->size);

    /* A library may have been unloaded, unannounced, and its place taken by real JIT code. A
     * program cannot be unloaded, so it counts as moved unless its memory shows otherwise. */
    enum likeness likeness = compare_code(catalog, mapping->pid, text);
    return likeness == CODE_SAME || (likeness == CODE_UNKNOWN && text->is_program);
}
