#include "libsample/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

int file_reopen_regular(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    /* O_NONBLOCK: the file's owner could otherwise hold us up with a lease. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open_regular(const char *path)
{
    AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC);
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
