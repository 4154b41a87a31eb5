/* Another process's mappings and memory, which change while we read them. */
#pragma once

#include "libsample/proc/proc.h"

struct proc_mapping {
    uint64_t start, end, offset, inode, device;
    bool is_code, is_writable, is_shared;
    bool is_program;  /* it maps the process's executable */
    const char *path; /* as the kernel gives it, " (deleted)" and all; or "" */
};

/* All zeros is empty. */
struct proc_maps {
    VEC(struct proc_mapping) mappings;
    char *text;
};

/* Fails with errno set. A thread that has exited, or is the kernel's, has no mappings. */
bool proc_maps(struct task_id task, struct proc_maps *maps);
/* The same from lines of that file, which it takes over. `program` may be NULL. */
void proc_maps_parse(char *text, const char *program, struct proc_maps *maps);
void proc_maps_free(struct proc_maps *maps);

/* Returns how many bytes were read before the first that the thread itself could not read. */
size_t proc_read(pid_t tid, uint64_t address, void *into, size_t size);
/* Opens the memory for pread, or returns -1. Unlike a pid, the descriptor never comes to mean
 * another program. */
int proc_open_memory(pid_t pid);
