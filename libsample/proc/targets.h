/* The file, pipe or socket that a sleeping thread's system call waits for. */
#pragma once

#include "libsample/proc/sockets.h"
#include "libsample/proc/syscalls.h"

enum {
    CROWDED_SETS = 64
};

/* What is kept between calls, to make them cheap. All zeros is empty. */
struct target_finder {
    struct socket_names sockets;
    /* An epoll set with many descriptors takes long to list, and is left alone for a while. */
    struct crowded_set {
        uint64_t key, until;
    } crowded[CROWDED_SETS];
};

struct call_target {
    char *text;     /* NULL if the call has none, or more than one */
    uint32_t inode; /* if it is a socket, whose address sockets_name gives; else 0 */
    int fd;
    struct syscall_timeout timeout;
};

static inline void call_target_free(struct call_target *target)
{
    free(target->text);
}

/* The answer holds only if the thread turns out not to have run since `call` was read. */
struct call_target targets_find(struct target_finder *finder, struct task_id task,
                                const struct proc_syscall *call);
