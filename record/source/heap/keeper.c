#include "record/source/heap/keeper.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOADING_WAITS = 250, /* of 1 ms */
};

static void close_others(int channel, const int *fds, size_t count)
{
    int highest = channel;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, fds[i]);
    for (int fd = 0; fd < highest; fd++) {
        bool is_kept = fd == channel;
        for (size_t i = 0; i < count; i++)
            is_kept |= fd == fds[i];
        if (!is_kept)
            close(fd);
    }
#ifdef SYS_close_range
    syscall(SYS_close_range, highest + 1, ~0U, 0);
#endif
}

/* A daemon has the shared memory mapped for good, and should not keep its pages. */
static void drop_pages(struct heap_shared *shared)
{
    size_t first_page = (size_t)getpagesize();
    madvise((char *)shared + first_page, sizeof *shared - first_page, MADV_REMOVE);
}

/* A signal that is meant for oprec, by its name or its group, must not reach this process. */
static _Noreturn void keep(struct heap_keeper *keeper, struct heap_shared *shared)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "heap-keeper");
    ssize_t length = readlink("/proc/self", keeper->number, sizeof keeper->number - 1);
    if (length > 0 && send(keeper->channel, keeper->number, (size_t)length, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(keeper->channel, keeper->number, 1, 0));
    shared->is_closed = true;
    for (int waits = 0; waits < LOADING_WAITS && (int32_t)shared->loading > 0; waits++)
        usleep(1000);
    drop_pages(shared);
    _exit(0);
}

bool heap_keeper_start(struct heap_keeper *keeper, struct heap_shared *shared, const int *fds,
                       size_t count)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        close_others(ends[1], fds, count);
        keep(&(struct heap_keeper){.channel = ends[1]}, shared);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    *keeper = (struct heap_keeper){.pid = pid, .channel = ends[0]};
    return TEMP_FAILURE_RETRY(recv(ends[0], keeper->number, sizeof keeper->number - 1, 0)) > 0;
}

void heap_keeper_end(struct heap_keeper *keeper)
{
    if (!keeper->pid)
        return;
    shutdown(keeper->channel, SHUT_RDWR); /* a command that is held may have a copy */
    close(keeper->channel);
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    keeper->pid = 0;
}
