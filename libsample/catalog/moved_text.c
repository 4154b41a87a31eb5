/* To run on huge pages, some programs copy their code to anonymous memory and put that at the same
 * address. The kernel then reports a mapping with no file, which would pass for JIT code. */
#include "libsample/base/file.h"
#include "libsample/catalog/private.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    COMPARED_BYTES = 512,
    HUGE_PAGE = 2 << 20,
    STAT_START_CODE = 26, /* the number of that field in /proc/PID/stat */
};

enum likeness {
    CODE_UNKNOWN,
    CODE_SAME,
    CODE_DIFFERENT,
};

bool read_process_memory(uint32_t pid, uint64_t address, void *into, size_t size)
{
    AUTO_FREE char *path = must_asprintf("/proc/%" PRIu32 "/mem", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && pread(fd, into, size, (off_t)address) == (ssize_t)size;
}

/* Compares the start of the text with its file. A few bytes may differ, because of breakpoints and
 * relocations. Memory that is all zeros has not been filled yet. */
static enum likeness compare_code(struct catalog *catalog, uint32_t pid,
                                  const struct catalog_text *text)
{
    uint8_t running[COMPARED_BYTES], stored[COMPARED_BYTES];
    const struct binary *binary = catalog->entries.at[text->handle]->binary;
    if (!catalog->config.live || !binary ||
        !binary_read(binary, text->offset, stored, sizeof stored) ||
        !read_process_memory(pid, text->start, running, sizeof running))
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
    AUTO_FREE char *status = file_text("/proc/%" PRIu32 "/stat", mapping->pid);
    char *field = status ? strrchr(status, ')') : NULL;
    for (int number = 2; field && number < STAT_START_CODE; number++)
        field = strchr(field + 1, ' ');
    if (!field)
        return false;
    text->start = strtoull(field, &field, 10);
    text->end = strtoull(field, NULL, 10);

    AUTO_FREE char *link = must_asprintf("/proc/%" PRIu32 "/exe", mapping->pid);
    AUTO_CLOSE int exe = overlaps(text, mapping) ? open(link, O_PATH | O_CLOEXEC) : -1;
    char path[PATH_MAX] = "";
    struct statx file;
    if (exe < 0 || readlink(link, path, sizeof path - 1) <= 0 ||
        statx(exe, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &file) != 0)
        return false;
    text->handle =
        catalog_map(catalog, &(struct catalog_mapping){mapping->pid, mapping->tid, .path = path,
                                                       .inode = file.stx_ino});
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
