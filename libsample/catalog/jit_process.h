/* What the catalog keeps for a process that has generated code. */
#pragma once

#include "libsample/catalog/private.h"
#include "libsample/runtime/runtime.h"

/* The samples at one address within one interval. */
struct deferred {
    uint64_t offset, address, first, last;
};

struct jit_process {
    uint32_t pid;
    struct owner owner;
    const struct catalog *catalog;
    struct runtime_process runtime;
    uint64_t started; /* in ns since 1970: an older map is another process's */
    int tmp;          /* its /tmp, which it may take with it when it ends; or -1 */
    struct entry *entry;
    unsigned language; /* the runtime that its image is named after */
    struct jit_file files[RUNTIMES];
    uint64_t updated;
    VEC(uint64_t) waiting; /* addresses that were hit, and that the files may yet name */
    size_t codes_tried;
    VEC(struct deferred) deferred;
    struct map deferred_in_interval;
    uint64_t interval, deferred_count;
};

struct jit_process *jit_process_of(struct catalog *catalog, uint32_t pid);
/* Reads what its runtime's files have gained. `ended` means that the process is gone. */
void jit_process_update(const struct catalog *catalog, struct jit_process *process, bool ended);
/* Names what it can of the addresses that were hit. After the `last` time, none waits any longer.
 */
void jit_process_flush(struct catalog *catalog, struct jit_process *process, bool last, bool ended);
