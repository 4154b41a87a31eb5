/* What /proc says about tasks. Any of them may vanish at any moment. */
#pragma once

#include "record/cli/options.h"

struct cpu_time {
    uint64_t total;
    uint64_t kernel; /* the part in kernel mode; 0 where that is not known */
};

struct task_status {
    char name[64];
    char state; /* R, S, D, Z... */
    pid_t parent;
    long threads; /* of its process */
    uint64_t started;
};

void procfs_processes(pid_vec *pids);
void procfs_threads(pid_t pid, pid_vec *tids);
bool procfs_status(pid_t pid, pid_t tid, struct task_status *status);
/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t procfs_process_of(pid_t tid);
/* One of its threads that has not exited, or else `pid`. Only such a thread shows the process's
 * mappings and files in /proc. */
pid_t procfs_living_thread(pid_t pid);
/* Whether we lack the right to read its mappings, files and memory. */
bool procfs_is_denied(pid_t pid);
/* Appends the descendants of the processes, other than ourselves. */
void procfs_add_descendants(pid_vec *pids);

/* How long these CPUs, or all if none is named, have been busy since boot. */
struct cpu_time procfs_busy_time(const struct cpulist *cpus);

/* Tells the stream of a process's threads, mappings and command line. Sleeping threads that are in
 * `followed` start out as blocked. False if we may not read its mappings. */
struct map;
struct stream;
bool procfs_adopt(struct stream *stream, pid_t pid, const struct map *followed);
