#include "libsample/format/guard.h"

#include "libsample/base/file.h"
#include "libsample/format/reader.h"

#include <errno.h>
#include <libgen.h>
#include <sys/file.h>

enum content {
    CONTENT_NONE,
    CONTENT_RECORDING,
    CONTENT_PERF,
    CONTENT_OTHER,
};

static enum content content_of(int fd)
{
    char start[READER_MAGIC_SIZE];
    ssize_t size = pread(fd, start, sizeof start, 0);
    if (size <= 0)
        return size ? CONTENT_OTHER : CONTENT_NONE;
    if (reader_recognises(start, (size_t)size))
        return CONTENT_RECORDING;
    bool perf =
        size == sizeof start && (!memcmp(start, "PERFILE2", 8) || !memcmp(start, "2ELIFREP", 8) ||
                                 !memcmp(start, "PERFFILE", 8));
    return perf ? CONTENT_PERF : CONTENT_OTHER;
}

bool guard_is_recording(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    return fd >= 0 && content_of(fd) == CONTENT_RECORDING;
}

bool guard_folder_is_shared(const struct stat *folder)
{
    return (folder->st_mode & (S_IWGRP | S_IWOTH)) ||
           (folder->st_uid != geteuid() && folder->st_uid != 0);
}

/* oprec often runs as root, so it follows nobody's link as the last step out of a shared folder. */
static bool check_links(const char *path, bool by_oprec, const char *option, struct error *error)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *prefix = must_memdup(path, (size_t)(end - path));
        AUTO_FREE char *parent = must_strdup(prefix);
        struct stat link, folder;
        if (lstat(prefix, &link) != 0 || !S_ISLNK(link.st_mode) ||
            stat(dirname(parent), &folder) != 0)
            continue;
        bool strangers = link.st_uid != geteuid() && link.st_uid != 0;
        if (guard_folder_is_shared(&folder) && (strangers || (by_oprec && !*end)))
            return error_set(error, ELOOP,
                             "%s is a symbolic link in a folder that others can write to, so it is "
                             "not followed; name the real path with %s",
                             prefix, option);
    }
    return true;
}

bool guard_output(const char *path, enum output_kind kind, const char *option, struct error *error)
{
    if (!check_links(path, kind == OUTPUT_RECORDING || kind == OUTPUT_COUNTS, option, error))
        return false;
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0 && errno == EACCES && access(path, F_OK) == 0)
        return error_set(error, EACCES,
                         "%s exists and cannot be read, so it may be a recording; choose another "
                         "name with %s",
                         path, option);
    if (fd < 0)
        return true;
    enum content content = content_of(fd);
    /* A recorder holds an exclusive lock on its file, from before the first byte. */
    if (content <= CONTENT_RECORDING && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, EBUSY,
                         "%s oprec is writing %s; wait for it, or choose another name with %s",
                         kind == OUTPUT_RECORDING ? "another" : "an", path, option);
    if (kind == OUTPUT_RECORDING && content > CONTENT_RECORDING)
        return error_set(
            error, EEXIST,
            "%s exists and is not a recording; move it, or choose another name with %s", path,
            option);
    if (content == CONTENT_PERF || (content == CONTENT_RECORDING && kind >= OUTPUT_COUNTS))
        return error_set(error, EEXIST,
                         "%s is a recording, and would be overwritten; choose another name with %s",
                         path, option);
    return true;
}
