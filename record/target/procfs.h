/* What /proc says about tasks. Any of them may vanish at any moment. */
#pragma once

#include "record/options.h"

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
/* Appends the descendants of the processes, other than ourselves. */
void procfs_add_descendants(pid_vec *pids);

/* How long the CPUs have been busy since boot, and how much of that in the kernel. */
void procfs_busy_time(const struct cpulist *cpus, uint64_t *busy_ns, uint64_t *kernel_ns);

/* Tells the stream of a process's threads, mappings and command line. Sleeping threads that are in
 * `followed` start out as blocked. False if we may not read its mappings. */
struct map;
struct stream;
bool procfs_adopt(struct stream *stream, pid_t pid, const struct map *followed);
