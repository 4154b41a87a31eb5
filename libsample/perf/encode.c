#include "libsample/perf/encode.h"

#include "libsample/perf/decode.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

enum {
    STACK_MAX = 62 << 10,
    NAME_MAX_BYTES = 255
};

/* Newer architectures have only the later forms of some calls. */
static enum wait_kind kind_of_syscall(int64_t number)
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
#ifdef SYS_futex_waitv
    case SYS_futex_waitv:
#endif
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
        return WAIT_LOCK;
#ifdef SYS_recv
    case SYS_recv:
    case SYS_send:
#endif
#ifdef SYS_io_uring_enter
    case SYS_io_uring_enter:
#endif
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
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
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

/* The header, the time, the other words, the bytes, and zeros up to the next word. */
static void add_record(struct buffer *records, uint32_t type, const uint64_t *words, size_t size,
                       struct bytes bytes)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER};
    size_t start = records->len;
    header.size = (sizeof header + size + bytes.len + 8) & ~7U;
    buffer_add(records, &header, sizeof header);
    buffer_add(records, words, size);
    buffer_add(records, bytes.at, bytes.len);
    vec_extend(records, start + header.size);
}

void perf_encode_sleeper(struct buffer *records, const struct sleeper *sleeper)
{
    struct bytes stack = {sleeper->stack.at,
                          sleeper->stack.len < STACK_MAX ? sleeper->stack.len : STACK_MAX};
    /* A 32-bit program has other numbers for its system calls. */
    enum wait_kind kind = (sleeper->sp | sleeper->pc) >> 32 || sizeof(long) == 4
                              ? kind_of_syscall(sleeper->syscall)
                              : WAIT_BLOCKED;
    uint64_t words[] = {sleeper->time, sleeper->pid, sleeper->tid, kind,
                        sleeper->sp,   sleeper->pc,  stack.len};
    add_record(records, OWN_RECORD_SLEEPER, words, sizeof words, stack);
}

void perf_put_span(struct buffer *records, const struct span_mark *mark)
{
    uint64_t words[] = {mark->time, mark->tid, mark->key};
    struct bytes name = {(const uint8_t *)mark->name,
                         mark->name_len < NAME_MAX_BYTES ? mark->name_len : NAME_MAX_BYTES};
    add_record(records, OWN_RECORD_SPAN_BEGIN + mark->kind, words, sizeof words, name);
}
