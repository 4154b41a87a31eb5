/* What /proc says about tasks. A task may vanish at any moment, and its names are untrusted. */
#pragma once

#include "libsample/base/cpulist.h"

#include <stdint.h>
#include <sys/types.h>

typedef VEC(pid_t) pid_vec;

struct task_id {
    pid_t pid, tid;
};

static inline struct task_id main_thread(pid_t pid)
{
    return (struct task_id){pid, pid};
}

void proc_processes(pid_vec *pids);
/* The id that was last given to a task, or 0. */
pid_t proc_newest_pid(void);
void proc_threads(pid_t pid, pid_vec *tids);
/* Appends the descendants of the processes, other than ourselves. */
void proc_add_descendants(pid_vec *pids);
/* Returns a thread that has not exited, or else the main one. Only such a thread shows the
 * process's mappings, arguments and files. */
struct task_id proc_living_thread(pid_t pid);

struct proc_stat {
    char name[64];
    char state; /* R, S, D, Z... */
    pid_t parent;
    uint64_t threads; /* of its process */
    uint64_t started; /* in ns since boot */
    uint64_t code_start, code_end, stack_start;
};

struct proc_status {
    char name[64];
    char state;
    pid_t pid, parent, tracer;
    uint32_t inner_pid, inner_tid; /* as it knows itself, in its own namespace */
    uint32_t uids[4], gids[4];     /* real, effective, saved, and for the file system */
    uint32_t groups[32];
    size_t group_count;
    uint64_t times_blocked, times_preempted;
    uint64_t library_kb; /* of the code that is mapped besides the program's own */
    bool shows_signals;  /* gVisor does not show these: */
    uint64_t pending, blocked, ignored, caught; /* signal N is bit N - 1 */
    uint64_t signal_room;                       /* how many more can be queued */
    uint32_t seccomp_mode, seccomp_filters;
    bool gains_no_privileges;
    bool has_memory; /* a thread that exits loses it, and root then owns its files in /proc */
};

/* A thread's life so far, as the scheduler counts it. The times are exact unless it is running. */
struct proc_schedule {
    uint64_t ran, queued; /* ns on a CPU, and waiting for one */
    uint64_t turns;       /* how often it got a CPU */
};

/* These return false if there is no such thread. */
bool proc_stat(struct task_id task, struct proc_stat *stat);
bool proc_status(pid_t tid, struct proc_status *status);
bool proc_schedule(struct task_id task, struct proc_schedule *schedule);

/* Where a thread is asleep. */
struct proc_syscall {
    int64_t number; /* or -1 outside any system call */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Fails with EAGAIN if the thread is running. */
bool proc_syscall(struct task_id task, struct proc_syscall *call);
/* The last two again, from a thread's "schedstat" and "syscall" that proc_open has opened. That is
 * several times quicker, for reads that must all fall within one brief wait. */
int proc_open(struct task_id task, const char *name);
bool proc_read_schedule(int fd, struct proc_schedule *schedule);
bool proc_read_syscall(int fd, struct proc_syscall *call);
/* Returns the kernel function that the thread sleeps in, or NULL. */
char *proc_sleeping_function(struct task_id task);
/* Returns the arguments as one line, or NULL. errno is EAGAIN if there are none: an exec has yet to
 * set them up, or the thread has exited. */
char *proc_command_line(pid_t tid);
size_t proc_argument_count(pid_t tid);
/* The value that a variable had when the program started, to be freed; or NULL. */
char *proc_variable(pid_t tid, const char *name);
/* Returns the path of the program, or NULL with errno set. */
char *proc_program(struct task_id task);
/* Returns its current directory, or NULL. */
char *proc_working_folder(pid_t tid);
/* Returns what a descriptor leads to, or NULL. */
char *proc_descriptor(pid_t tid, int fd);
/* The inode of the pipe that a descriptor leads to, or 0. */
uint32_t proc_pipe(pid_t tid, int fd);
/* Whether we lack the right to read its mappings, files and memory. */
bool proc_is_denied(pid_t pid);
/* Appends the process's descriptors that lead to a memfd of this name. */
void proc_find_memfds(pid_t pid, const char *name, pid_vec *descriptors);
/* Returns the inode of the process's PID namespace, or 0. A `pid` of 0 is ourselves. */
uint64_t proc_pid_namespace(pid_t pid);
/* How far its time namespace runs ahead of the kernel's monotonic clock. Leaves `offset` alone if
 * that cannot be told. */
bool proc_clock_offset(pid_t pid, uint64_t *offset);
#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel fixes this inode number */

struct cpu_time {
    uint64_t total;
    uint64_t kernel; /* the part in kernel mode; 0 where that is not known */
};

/* How long these CPUs, or all if none is named, have been busy since boot. */
struct cpu_time proc_busy_time(const struct cpulist *cpus);
