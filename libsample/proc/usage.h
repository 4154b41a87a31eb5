/* What a task has used, by the kernel's running totals. */
#pragma once

#include "libsample/format/record.h"
#include "libsample/proc/proc.h"

/* A process's totals include those of its ended threads, and of the children that it has reaped. */
struct proc_usage {
    pid_t parent;
    uint64_t started;
    /* CPU and kernel time, which are in whole clock ticks; peak RSS; faults; reads and writes. */
    uint64_t tallies[TALLY_KINDS];
};

/* A `tid` of 0 asks for the whole process. Returns false if there is no such task. */
bool proc_usage(struct task_id task, struct proc_usage *usage);
/* Once a process has exited, only root may open its counts of reads and writes. A descriptor from
 * before that can be read, once, until the process is reaped. */
int proc_open_io(pid_t pid);
void proc_read_io(int fd, uint64_t tallies[TALLY_KINDS]);

typedef VEC(uint64_t) time_vec;
/* Sets how long a hypervisor has kept each CPU waiting since boot, by the CPU's number. */
void proc_stolen_times(time_vec *by_cpu);
