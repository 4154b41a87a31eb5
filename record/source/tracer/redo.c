/* A signal that a program ignores never reaches it, unless it is traced. Then the signal wakes the
 * thread, as our own interrupt does. The kernel restarts most system calls by itself, but some fail
 * with EINTR, and a transfer returns what it has done so far. We have the thread go on with those:
 * for the rest of the timeout, or with the rest of the bytes. */
#include "record/source/tracer/tracer.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Older headers lack these. */
enum {
    CALL_IO_URING_ENTER = 426,
    CALL_PIDFD_OPEN = 434,
    CALL_PIDFD_GETFD = 438,
    URING_HAS_TIMEOUT = 8, /* IORING_ENTER_EXT_ARG */
};

struct redo {
    struct registers own; /* as they were when the call was cut short */
    struct system_call call;
    uint64_t since;
    uint64_t deadline; /* at which a socket's own timeout would have ended the call; or 0 */
    uint64_t piece;    /* the bytes that are being transferred, after those of own.result; or 0 */
    bool is_changed, is_in_call;
};

/* The calls that fail with EINTR, and which argument is their timeout. */
struct timed_call {
    int64_t number;
    int timeout;
    bool is_in_ms; /* or else it points to a timespec */
};

static const struct timed_call *timed_call_of(int64_t number)
{
    static const struct timed_call calls[] = {
#ifdef SYS_epoll_wait
        {.number = SYS_epoll_wait, .timeout = 3, .is_in_ms = true},
#endif
#ifdef SYS_epoll_pwait2
        {.number = SYS_epoll_pwait2, .timeout = 3},
#endif
#ifdef SYS_semtimedop
        {.number = SYS_semtimedop, .timeout = 3},
#endif
        {.number = SYS_epoll_pwait, .timeout = 3, .is_in_ms = true},
        {.number = SYS_rt_sigtimedwait, .timeout = 2},
        {.number = SYS_io_getevents, .timeout = 4},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

static bool sends(int64_t number)
{
    return number == SYS_write || number == SYS_writev || number == SYS_pwritev2 ||
           number == SYS_sendto || number == SYS_sendmsg || number == SYS_sendfile;
}

static bool receives(int64_t number)
{
    return number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
           number == SYS_recvmsg || number == SYS_accept || number == SYS_accept4;
}

enum disturbance redo_cost(int64_t number)
{
    return sends(number)                                     ? DISTURBS_TRANSFER
           : timed_call_of(number) || number == SYS_recvfrom ? DISTURBS_TIMEOUT
                                                             : DISTURBS_NOTHING;
}

enum disturbance redo_holds(const struct tracee *tracee)
{
    const struct redo *redo = tracee->redo;
    return !redo || !redo->is_changed ? DISTURBS_NOTHING
           : redo->piece              ? DISTURBS_TRANSFER
                                      : DISTURBS_TIMEOUT;
}

bool redo_is_overdue(const struct redo *redo)
{
    return redo && redo->deadline && clock_now() >= redo->deadline;
}

/* Only these devices fill a buffer to its end unless a signal comes. */
static bool is_endless(pid_t tid, uint64_t fd)
{
    AUTO_FREE char *path = proc_descriptor(tid, (int)fd);
    return path && (!strcmp(path, "/dev/zero") || !strcmp(path, "/dev/urandom") ||
                    !strcmp(path, "/dev/random"));
}

/* Turns a call with a vector of buffers into one for the rest of the buffer that it has reached. */
static uint64_t rest_of_vector(pid_t tid, struct system_call *call, uint64_t done)
{
    struct msghdr message = {.msg_iovlen = call->arguments[2]};
    uint64_t vector = call->arguments[1], buffer[2];
    int64_t plain = call->number == SYS_sendmsg   ? SYS_sendto
                    : call->number == SYS_recvmsg ? SYS_recvfrom
                                                  : SYS_write;
    if (plain != SYS_write) {
        if (proc_read(tid, vector, &message, sizeof message) != sizeof message)
            return 0;
        vector = (uintptr_t)message.msg_iov;
    }
    for (size_t i = 0; i < message.msg_iovlen && i < IOV_MAX; i++, done -= buffer[1]) {
        if (proc_read(tid, vector + i * sizeof buffer, buffer, sizeof buffer) != sizeof buffer)
            break;
        if (done >= buffer[1])
            continue;
        *call = (struct system_call){
            plain, {call->arguments[0], buffer[0] + done, buffer[1] - done, call->arguments[2]}};
        return buffer[1] - done;
    }
    return 0;
}

static bool waits_for_all(uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
}

static uint64_t rest_of_buffer(uint64_t *buffer, uint64_t *size, uint64_t done)
{
    *buffer += done;
    return *size = done < *size ? *size - done : 0;
}

/* Changes a transfer into its next piece, and returns the size of that; or 0 if it is complete. */
static uint64_t next_piece(pid_t tid, struct system_call *call, uint64_t done)
{
    uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_pwritev2: /* with an offset it is of a file, and is never interrupted */
        return arguments[3] == UINT64_MAX && !arguments[5] ? rest_of_vector(tid, call, done) : 0;
    case SYS_recvmsg:
        return waits_for_all(arguments[2]) ? rest_of_vector(tid, call, done) : 0;
    case SYS_writev:
    case SYS_sendmsg:
        return rest_of_vector(tid, call, done);
    case SYS_sendfile: /* it has moved its offset on */
        return rest_of_buffer(&(uint64_t){0}, &arguments[3], done);
    case SYS_getrandom:
        return rest_of_buffer(&arguments[0], &arguments[1], done);
    case SYS_recvfrom:
        return waits_for_all(arguments[3]) ? rest_of_buffer(&arguments[1], &arguments[2], done) : 0;
    case SYS_read:
        return is_endless(tid, arguments[0]) ? rest_of_buffer(&arguments[1], &arguments[2], done)
                                             : 0;
    default:
        return sends(call->number) ? rest_of_buffer(&arguments[1], &arguments[2], done) : 0;
    }
}

static bool has_no_timeout(const struct system_call *call)
{
#ifdef SYS_semop
    if (call->number == SYS_semop)
        return true;
#endif
    return call->number == SYS_getrandom ||
           (call->number == CALL_IO_URING_ENTER && !(call->arguments[3] & URING_HAS_TIMEOUT));
}

/* A socket's timeout is no argument of the call, so we ask a copy of its descriptor. Returns false
 * if the call may have a timeout that we cannot learn. */
static bool find_deadline(const struct tracee *tracee, struct redo *redo)
{
    int64_t number = redo->call.number;
    if (!sends(number) && !receives(number))
        return timed_call_of(number) || has_no_timeout(&redo->call);
    AUTO_CLOSE int process = (int)syscall(CALL_PIDFD_OPEN, tracee->task.pid, 0);
    AUTO_CLOSE int copy = (int)syscall(CALL_PIDFD_GETFD, process, (int)redo->call.arguments[0], 0);
    struct timeval timeout = {0};
    getsockopt(copy, SOL_SOCKET, sends(number) ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
               &(socklen_t){sizeof timeout});
    redo->deadline = clock_ns_of(timeout) ? redo->since + clock_ns_of(timeout) : 0;
    return copy >= 0 || redo->own.result > 0; /* without a timeout, a socket never gives EINTR */
}

/* Returns whether it has changed the call. */
static bool shorten_timeout(pid_t tid, const struct redo *redo, struct system_call *call)
{
    const struct timed_call *timed = timed_call_of(call->number);
    uint64_t passed = clock_now() - redo->since;
    uint64_t *timeout = timed ? &call->arguments[timed->timeout] : NULL;
    if (!timeout || (timed->is_in_ms && (int)*timeout < 0))
        return false;
    if (timed->is_in_ms) {
        uint64_t whole = (uint32_t)*timeout;
        *timeout = whole > passed / NS_PER_MS ? whole - passed / NS_PER_MS : 0;
        return true;
    }
    struct timespec time;
    uint64_t scratch = redo->own.sp - RED_ZONE - sizeof time;
    if (proc_read(tid, *timeout, &time, sizeof time) != sizeof time || time.tv_sec > INT_MAX)
        return false;
    time = clock_timespec(clock_ns(time) > passed ? clock_ns(time) - passed : 0);
    if (!trace_write(tid, scratch, &time, sizeof time))
        return false;
    *timeout = scratch;
    return true;
}

/* A failed write raises the first two, and would only raise them again. */
static bool is_ignored(const struct proc_status *status, int signal)
{
    bool by_default =
        signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    return status->shows_signals && signal != SIGPIPE && signal != SIGXFSZ &&
           !(status->caught & signal_bit(signal)) &&
           (by_default || status->ignored & signal_bit(signal));
}

/* Whether the thread has been in this one call ever since a round found it there. */
static bool is_known_sleep(const struct tracee *tracee, const struct redo *redo,
                           const struct proc_status *status)
{
    const struct known_sleep *sleep = &tracee->sleep;
    return sleep->since && sleep->blocks == own_blocks(tracee, status) &&
           sleep->call.number == redo->call.number && sleep->call.sp == redo->own.sp &&
           sleep->call.pc == redo->own.pc;
}

void redo_consider(struct tracer *tracer, struct tracee *tracee, int signal)
{
    pid_t tid = tracee->task.tid;
    struct redo redo = {.since = clock_now()};
    if (!registers_get(tid, &redo.own) || (redo.own.result != -EINTR && redo.own.result <= 0))
        return;
    redo.call = registers_call(&redo.own, host_cpu.last_call(tid, &redo.own));
    int64_t number = redo.call.number;
    bool may_be_cut =
        redo.own.result == -EINTR
            ? number >= 0 && number != SYS_close && number != SYS_connect
            : !tracer->is_hurried && (sends(number) || receives(number) || number == SYS_getrandom);
    struct proc_status status;
    if (!may_be_cut || !proc_status(tid, &status) || (signal && !is_ignored(&status, signal)))
        return;
    bool is_known = is_known_sleep(tracee, &redo, &status);
    if (is_known) {
        redo.since = tracee->sleep.since;
        redo.call.arguments[0] = tracee->sleep.call.arguments[0];
    } else if (host_cpu.loses_first_argument) {
        return;
    }
    struct system_call call = redo.call;
    if (redo.own.result > 0 && !(redo.piece = next_piece(tid, &call, (uint64_t)redo.own.result)))
        return;
    /* A timeout that begins afresh at each signal might never end. */
    if (!find_deadline(tracee, &redo) && is_known && tracee->sleep.was_redone)
        return;
    if (redo_is_overdue(&redo)) {
        redo.own.result = redo.piece ? redo.own.result : -EAGAIN;
        registers_set(tid, &redo.own);
        return;
    }
    redo.is_changed = redo.piece || (!tracee->is_leaving && shorten_timeout(tid, &redo, &call));
    if (registers_repeat_call(tid, redo.own, &call))
        tracee->redo = must_memdup(&redo, sizeof redo);
}

static void end_redo(struct tracee *tracee)
{
    registers_set(tracee->task.tid, &tracee->redo->own);
    free(tracee->redo);
    tracee->redo = NULL;
}

/* The call may be cut short once more, and must then still be known. */
static void remember_sleep(struct tracee *tracee, const struct redo *redo)
{
    struct proc_status status;
    proc_status(tracee->task.tid, &status);
    tracee->sleep = (struct known_sleep){.call = {.number = redo->call.number,
                                                  .arguments = {redo->call.arguments[0]},
                                                  .sp = redo->own.sp,
                                                  .pc = redo->own.pc},
                                         .since = redo->since,
                                         .was_redone = true,
                                         .blocks = own_blocks(tracee, &status)};
}

void redo_step(struct tracer *tracer, struct tracee *tracee)
{
    struct redo *redo = tracee->redo;
    pid_t tid = tracee->task.tid;
    struct registers now;
    redo->is_in_call = !redo->is_in_call;
    if (redo->is_in_call || !registers_get(tid, &now))
        return;
    bool is_cut = redo->piece ? (uint64_t)now.result != redo->piece : now.result == -EINTR;
    redo->own.result =
        !redo->piece ? now.result : redo->own.result + (now.result > 0 ? now.result : 0);
    struct system_call call = redo->call;
    if (redo->piece && !is_cut && !tracer->is_hurried &&
        (redo->piece = next_piece(tid, &call, (uint64_t)redo->own.result)) &&
        registers_repeat_call(tid, redo->own, &call))
        return;
    if (is_cut)
        remember_sleep(tracee, redo);
    else
        tracee->sleep.since = 0;
    end_redo(tracee);
}

/* Another signal has come before the call could begin, and may be one that should cut it short. */
void redo_cancel(struct tracee *tracee)
{
    if (tracee->redo && !tracee->redo->is_in_call)
        end_redo(tracee);
}
