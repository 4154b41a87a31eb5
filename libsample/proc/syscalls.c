#include "libsample/proc/syscalls.h"

#include "libsample/base/clock.h"
#include "libsample/format/waits.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/* These may be newer than our headers. Calls from 424 on have one number on every architecture but
 * Alpha and MIPS. */
enum {
    CALL_IO_URING_ENTER = 426,
    CALL_CLONE3 = 435,
    CALL_OPENAT2 = 437,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
    OPERATION_LOCK_PI2 = 13,
};

#define CALL(name, ...) [SYS_##name] = {#name, __VA_ARGS__}

/* Newer architectures have only the later forms of some calls. */
static const struct syscall_entry entries[] = {
#ifdef SYS_open
    CALL(open, WAIT_IO, TARGET_PATH),
    CALL(creat, WAIT_IO, TARGET_PATH),
    CALL(stat, WAIT_IO, TARGET_PATH),
    CALL(lstat, WAIT_IO, TARGET_PATH),
    CALL(mkdir, WAIT_IO, TARGET_PATH),
    CALL(rmdir, WAIT_IO, TARGET_PATH),
    CALL(rename, WAIT_IO, TARGET_PATH),
    CALL(unlink, WAIT_IO, TARGET_PATH),
    CALL(pause, WAIT_SLEEP),
    CALL(vfork, WAIT_CHILD),
    CALL(poll, WAIT_POLL, TARGET_POLL, TIMEOUT_MS, 2),
    CALL(epoll_wait, WAIT_POLL, TARGET_EPOLL, TIMEOUT_MS, 3),
#endif
#ifdef SYS__newselect
    [SYS__newselect] = {"select", WAIT_POLL, TARGET_SELECT, TIMEOUT_TIMEVAL, 4},
#elif defined SYS_select
    CALL(select, WAIT_POLL, TARGET_SELECT, TIMEOUT_TIMEVAL, 4),
#endif
#ifdef SYS_semop
    CALL(semop, WAIT_LOCK),
#endif
#ifdef SYS_semtimedop
    CALL(semtimedop, WAIT_LOCK, TARGET_NONE, TIMEOUT_TIMESPEC, 3),
#endif
#ifdef SYS_recv
    [SYS_recv] = {"recvfrom", WAIT_IO, TARGET_RECEIVER},
    [SYS_send] = {"sendto", WAIT_IO, TARGET_SENDER},
#endif
#ifdef SYS_msgrcv
    CALL(msgrcv, WAIT_IO),
    CALL(msgsnd, WAIT_IO),
#endif
#ifdef SYS_io_pgetevents
    CALL(io_pgetevents, WAIT_IO, TARGET_NONE, TIMEOUT_TIMESPEC, 4),
#endif
#ifdef SYS_sync_file_range
    CALL(sync_file_range, WAIT_IO, TARGET_FILE),
#elif defined SYS_sync_file_range2
    [SYS_sync_file_range2] = {"sync_file_range", WAIT_IO, TARGET_FILE},
#endif
#ifdef SYS_newfstatat
    CALL(newfstatat, WAIT_IO, TARGET_PATH_AT),
    CALL(mmap, WAIT_BLOCKED),
#endif
#ifdef SYS_renameat
    CALL(renameat, WAIT_IO, TARGET_PATH_AT),
#endif
    CALL(nanosleep, WAIT_SLEEP),
    CALL(clock_nanosleep, WAIT_SLEEP),
    CALL(rt_sigsuspend, WAIT_SLEEP),
    CALL(rt_sigtimedwait, WAIT_SLEEP, TARGET_NONE, TIMEOUT_TIMESPEC, 2),

    CALL(futex, WAIT_LOCK, TARGET_NONE, TIMEOUT_FUTEX, 3),
    [CALL_FUTEX_WAITV] = {"futex_waitv", WAIT_LOCK, TARGET_NONE, TIMEOUT_WAITV, 3},
    [CALL_FUTEX_WAIT] = {"futex_wait", WAIT_LOCK, TARGET_NONE, TIMEOUT_WAITV, 4},
    CALL(flock, WAIT_LOCK, TARGET_FILE),
    CALL(fcntl, WAIT_LOCK, TARGET_FILE),

    CALL(read, WAIT_IO, TARGET_RECEIVER),
    CALL(readv, WAIT_IO, TARGET_RECEIVER),
    CALL(recvfrom, WAIT_IO, TARGET_RECEIVER),
    CALL(recvmsg, WAIT_IO, TARGET_RECEIVER),
    CALL(recvmmsg, WAIT_IO, TARGET_RECEIVER),
    CALL(accept, WAIT_IO, TARGET_RECEIVER),
    CALL(accept4, WAIT_IO, TARGET_RECEIVER),
    CALL(write, WAIT_IO, TARGET_SENDER),
    CALL(writev, WAIT_IO, TARGET_SENDER),
    CALL(sendto, WAIT_IO, TARGET_SENDER),
    CALL(sendmsg, WAIT_IO, TARGET_SENDER),
    CALL(sendmmsg, WAIT_IO, TARGET_SENDER),
    CALL(connect, WAIT_IO, TARGET_ADDRESS),
    CALL(pread64, WAIT_IO, TARGET_FILE),
    CALL(preadv, WAIT_IO, TARGET_FILE),
    CALL(preadv2, WAIT_IO, TARGET_FILE),
    CALL(pwrite64, WAIT_IO, TARGET_FILE),
    CALL(pwritev, WAIT_IO, TARGET_FILE),
    CALL(pwritev2, WAIT_IO, TARGET_FILE),
    CALL(fsync, WAIT_IO, TARGET_FILE),
    CALL(fdatasync, WAIT_IO, TARGET_FILE),
    CALL(syncfs, WAIT_IO, TARGET_FILE),
    CALL(getdents64, WAIT_IO, TARGET_FILE),
    CALL(vmsplice, WAIT_IO, TARGET_FILE),
    CALL(openat, WAIT_IO, TARGET_PATH_AT),
    CALL(fallocate, WAIT_IO, TARGET_FILE),
    CALL(ftruncate, WAIT_IO, TARGET_FILE),
    CALL(mkdirat, WAIT_IO, TARGET_PATH_AT),
    CALL(renameat2, WAIT_IO, TARGET_PATH_AT),
    CALL(statx, WAIT_IO, TARGET_PATH_AT),
    CALL(unlinkat, WAIT_IO, TARGET_PATH_AT),
    CALL(msync, WAIT_IO),
    CALL(sync, WAIT_IO),
    CALL(io_submit, WAIT_IO),
    [CALL_OPENAT2] = {"openat2", WAIT_IO, TARGET_PATH_AT},
    [CALL_IO_URING_ENTER] = {"io_uring_enter", WAIT_IO},
    CALL(io_getevents, WAIT_IO, TARGET_NONE, TIMEOUT_TIMESPEC, 4),
    CALL(mq_timedreceive, WAIT_IO, TARGET_FILE, TIMEOUT_DATE, 4),
    CALL(mq_timedsend, WAIT_IO, TARGET_FILE, TIMEOUT_DATE, 4),
    /* These may wait for either of two descriptors. */
    CALL(copy_file_range, WAIT_IO),
    CALL(sendfile, WAIT_IO),
    CALL(splice, WAIT_IO),
    CALL(tee, WAIT_IO),

    CALL(ppoll, WAIT_POLL, TARGET_POLL, TIMEOUT_TIMESPEC, 2),
    CALL(pselect6, WAIT_POLL, TARGET_SELECT, TIMEOUT_TIMESPEC, 4),
    CALL(epoll_pwait, WAIT_POLL, TARGET_EPOLL, TIMEOUT_MS, 3),
    [CALL_EPOLL_PWAIT2] = {"epoll_pwait2", WAIT_POLL, TARGET_EPOLL, TIMEOUT_TIMESPEC, 3},

    CALL(wait4, WAIT_CHILD),
    CALL(waitid, WAIT_CHILD),

    /* These seldom block, and for more than one reason. */
    CALL(ioctl, WAIT_BLOCKED, TARGET_FILE),
    CALL(clone, WAIT_BLOCKED),
    CALL(close, WAIT_BLOCKED),
    CALL(execve, WAIT_BLOCKED),
    CALL(getrandom, WAIT_BLOCKED),
    CALL(madvise, WAIT_BLOCKED),
    CALL(mprotect, WAIT_BLOCKED),
    CALL(munmap, WAIT_BLOCKED),
    [CALL_CLONE3] = {"clone3", WAIT_BLOCKED},
};

const struct syscall_entry *syscall_entry(int64_t number)
{
    static const struct syscall_entry unknown;
    return (uint64_t)number < COUNT_OF(entries) ? &entries[number] : &unknown;
}

uint64_t syscall_timeout_address(const struct proc_syscall *call)
{
    const struct syscall_entry *entry = syscall_entry(call->number);
    return entry->timeout > TIMEOUT_MS ? call->arguments[entry->timeout_argument] : 0;
}

static struct syscall_timeout deadline_at(uint64_t time, bool is_date)
{
    uint64_t ahead = is_date ? clock_read(CLOCK_REALTIME) - clock_now() : clock_offset;
    return (struct syscall_timeout){.deadline = time - ahead};
}

static struct syscall_timeout futex_timeout(uint32_t operation, uint64_t time)
{
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return (struct syscall_timeout){.length = time};
    case FUTEX_LOCK_PI:
        return deadline_at(time, true);
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case OPERATION_LOCK_PI2:
        return deadline_at(time, operation & FUTEX_CLOCK_REALTIME);
    default:
        return (struct syscall_timeout){0};
    }
}

struct syscall_timeout syscall_timeout(const struct proc_syscall *call, const int64_t words[2])
{
    const struct syscall_entry *entry = syscall_entry(call->number);
    const uint64_t *argument = &call->arguments[entry->timeout_argument];
    if (entry->timeout == TIMEOUT_MS && (int)*argument > 0)
        return (struct syscall_timeout){.length = (uint32_t)*argument * NS_PER_MS};
    /* Programs give a time that is centuries away to mean none. */
    if (entry->timeout <= TIMEOUT_MS || !(words[0] | words[1]) || (uint64_t)words[0] > UINT32_MAX)
        return (struct syscall_timeout){0};
    uint64_t time = (uint64_t)words[0] * NS_PER_S +
                    (uint64_t)words[1] * (entry->timeout == TIMEOUT_TIMEVAL ? NS_PER_US : 1);
    switch (entry->timeout) {
    case TIMEOUT_FUTEX:
        return futex_timeout((uint32_t)call->arguments[1], time);
    case TIMEOUT_WAITV:
        return deadline_at(time, (int)argument[1] == CLOCK_REALTIME);
    case TIMEOUT_DATE:
        return deadline_at(time, true);
    default:
        return (struct syscall_timeout){.length = time};
    }
}

enum wait_kind wait_kind_of_syscall(int64_t number)
{
    return syscall_entry(number)->kind;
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

int64_t syscall_resumed(int64_t number, enum wait_kind kind)
{
    if (number != SYS_restart_syscall)
        return number;
#ifdef SYS_poll
    if (kind == WAIT_POLL)
        return SYS_poll;
#endif
    return kind == WAIT_LOCK ? SYS_futex : kind == WAIT_SLEEP ? SYS_clock_nanosleep : number;
}
