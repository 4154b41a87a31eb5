/* What the system calls that block are called, and what their arguments mean. The numbers are those
 * of a program of our own word size. */
#pragma once

#include "libsample/format/record.h"
#include "libsample/proc/proc.h"

/* Where a call's arguments say what it waits for. */
enum syscall_target {
    TARGET_NONE,
    TARGET_FILE,     /* the first is a descriptor */
    TARGET_RECEIVER, /* the same, and if it is a socket then SO_RCVTIMEO holds */
    TARGET_SENDER,   /* or SO_SNDTIMEO */
    TARGET_ADDRESS,  /* as the last, and the next two are a socket address and its size */
    TARGET_PATH,     /* the first is a path */
    TARGET_PATH_AT,  /* the first two are a directory's descriptor and a path */
    TARGET_POLL,
    TARGET_SELECT,
    TARGET_EPOLL,
};

enum timeout_form {
    TIMEOUT_NONE,
    TIMEOUT_MS,
    TIMEOUT_TIMEVAL,
    TIMEOUT_TIMESPEC,
    TIMEOUT_DATE,  /* a timespec on the real-time clock */
    TIMEOUT_FUTEX, /* a timespec whose meaning depends on the operation */
    TIMEOUT_WAITV, /* a timespec on the clock that the next argument names */
};

struct syscall_entry {
    const char *name; /* the kernel's; NULL for a call that we do not know */
    enum wait_kind kind;
    enum syscall_target target;
    enum timeout_form timeout;
    unsigned timeout_argument;
};

/* At most one of the two is set, and neither if the call has no timeout that is known. */
struct syscall_timeout {
    uint64_t length;   /* ns from the start of the call */
    uint64_t deadline; /* on the clock of clock_now */
};

/* Never NULL. */
const struct syscall_entry *syscall_entry(int64_t number);
/* The address of the two words that hold the call's timeout, or 0. */
uint64_t syscall_timeout_address(const struct proc_syscall *call);
/* `words` are those two, or zeros if they could not be read. */
struct syscall_timeout syscall_timeout(const struct proc_syscall *call, const int64_t words[2]);

enum wait_kind wait_kind_of_syscall(int64_t number);
/* The same for a thread that is asleep now. Where the number tells nothing, as in restart_syscall
 * or a page fault, it goes by the kernel function that the thread sleeps in. */
enum wait_kind wait_kind_of_sleeper(struct task_id task, int64_t number);
/* For restart_syscall, whose registers still hold the arguments of the call that was interrupted:
 * that call, given the kind of the wait. Any other number is returned as it is. */
int64_t syscall_resumed(int64_t number, enum wait_kind kind);
