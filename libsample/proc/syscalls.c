#include "libsample/proc/syscalls.h"

#include "libsample/format/waits.h"

#include <sys/syscall.h>

/* Calls that may be newer than our headers. They have one number on every architecture but Alpha
 * and MIPS. */
enum {
    CALL_IO_URING_ENTER = 426,
    CALL_OPENAT2 = 437,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

/* Newer architectures have only the later forms of some calls. */
enum wait_kind wait_kind_of_syscall(int64_t number)
{
    switch (number) {
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return WAIT_SLEEP;
#ifdef SYS_semop
    case SYS_semop:
#endif
#ifdef SYS_semtimedop
    case SYS_semtimedop:
#endif
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
        return WAIT_LOCK;
#ifdef SYS_recv
    case SYS_recv:
    case SYS_send:
#endif
#ifdef SYS_open
    case SYS_open:
    case SYS_creat:
#endif
#ifdef SYS_msgrcv
    case SYS_msgrcv:
    case SYS_msgsnd:
#endif
#ifdef SYS_io_pgetevents
    case SYS_io_pgetevents:
#endif
#ifdef SYS_sync_file_range
    case SYS_sync_file_range:
#endif
    case CALL_IO_URING_ENTER:
    case CALL_OPENAT2:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_preadv2:
    case SYS_pwritev2:
    case SYS_copy_file_range:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_syncfs:
    case SYS_io_submit:
    case SYS_getdents64:
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_openat:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
    case SYS_sync:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_io_getevents:
        return WAIT_IO;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case CALL_EPOLL_PWAIT2:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
        return WAIT_POLL;
#ifdef SYS_vfork
    case SYS_vfork:
#endif
    case SYS_wait4:
    case SYS_waitid:
        return WAIT_CHILD;
    default:
        return WAIT_BLOCKED;
    }
}

enum wait_kind wait_kind_of_sleeper(struct task_id task, int64_t number)
{
    enum wait_kind kind = wait_kind_of_syscall(number);
    if (kind != WAIT_BLOCKED)
        return kind;
    AUTO_FREE char *function = proc_sleeping_function(task);
    if (!function)
        return WAIT_BLOCKED;
    kind = wait_kind_of_function(function);
    /* Only futexes, poll and sleeps are restarted, and wchan leaves out all of a sleep's functions.
     */
    return kind == WAIT_BLOCKED && number == SYS_restart_syscall ? WAIT_SLEEP : kind;
}
