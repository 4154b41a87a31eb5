/* A library to preload into oprec. Just before oprec first opens a path that matches $EXIT_AT, it
 * creates the file "leave", and waits until the main thread of process $LEADER has exited. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_exit(void)
{
    char root[64];
    snprintf(root, sizeof root, "/proc/%s/root", getenv("LEADER"));
    close(creat("leave", 0600));
    while (access(root, F_OK) == 0)
        usleep(1000);
}

int open(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
    va_end(args);
    if (fnmatch(getenv("EXIT_AT") ?: "", path, 0) == 0)
        await_exit();
    return openat(AT_FDCWD, path, flags, mode);
}
