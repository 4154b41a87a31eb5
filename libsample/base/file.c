#include "libsample/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

/* O_NONBLOCK: the file's owner could otherwise hold us up with a lease. */
#define FOR_READING (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

bool file_has_proc(void)
{
    static _Atomic int answer = -1;
    if (answer < 0)
        answer = access("/proc/self/fd", F_OK) == 0;
    return answer;
}

/* Only /proc can reopen a descriptor, so without it a regular file is opened at once. */
int file_find(int folder, const char *path, int flags)
{
    struct stat status;
    bool opens =
        !file_has_proc() &&
        fstatat(folder, path, &status, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) == 0 &&
        S_ISREG(status.st_mode);
    return openat(folder, path, flags | (opens ? FOR_READING : O_PATH | O_CLOEXEC));
}

int file_reopen_regular(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    if (!file_has_proc())
        return fcntl(path_fd, F_DUPFD_CLOEXEC, 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    return open(path, FOR_READING);
}

int file_open_regular(const char *path)
{
    AUTO_CLOSE int path_fd = file_find(AT_FDCWD, path, 0);
    return path_fd < 0 ? -1 : file_reopen_regular(path_fd);
}

bool file_read(int fd, struct buffer *into, size_t most)
{
    while (most) {
        vec_reserve(into, into->len + (most < 4096 ? most : 4096));
        size_t room = into->cap - into->len;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, into->at + into->len, room < most ? room : most));
        if (got <= 0)
            return got == 0;
        into->len += (size_t)got;
        most -= (size_t)got;
    }
    return true;
}

char *file_text(const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct buffer text = {0};
    if (fd < 0 || !file_read(fd, &text, SIZE_MAX)) {
        buffer_free(&text);
        return NULL;
    }
    if (text.len && *vec_last(&text) == '\n')
        text.len--;
    return buffer_text(&text);
}

bool file_write(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t done = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (done < 0)
            return false;
        next += done;
        size -= (size_t)done;
    }
    return true;
}
