/* Whole-file reads and writes. On failure errno says why. */
#pragma once

#include "libsample/base/buffer.h"

/* Opens a regular file for reading, or returns -1. A FIFO or device at the path is never opened,
 * so it can neither block us nor see an open; it gives EINVAL. */
int file_open_regular(const char *path);
/* Its two halves. The first finds a path as openat does with O_PATH and these flags. The second
 * checks and opens what was found, which the caller keeps. */
int file_find(int folder, const char *path, int flags);
int file_reopen_regular(int path_fd);
/* Whether /proc shows this process. In a bare chroot it does not. */
bool file_has_proc(void);
/* Appends what is left of the file to the buffer, stopping after `most` bytes. */
MUST_CHECK bool file_read(int fd, struct buffer *into, size_t most);
/* A /proc or /sys file as a string without its final newline, or NULL. The path is a format. */
char *file_text(const char *format, ...) PRINTF_LIKE(1, 2);
MUST_CHECK bool file_write(int fd, const void *bytes, size_t size);
