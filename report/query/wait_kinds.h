/* The kind of a wait. The kernel tells only which call it was in, and nearly every runtime waits in
 * a futex for everything, so the functions that led there tell the rest. */
#pragma once

#include "report/query/known.h"

/* What the name of one of the kernel's functions tells. */
struct kernel_hint {
    bool is_read, is_scheduler;
    uint8_t kind; /* enum wait_kind */
};

struct wait_kinds {
    struct known known;
    /* For each process: its waits for the JVM's collections, less those for its other operations.
     */
    double *collections;
    VEC(struct kernel_hint) of_function;
};

struct wait_kinds *wait_kinds_new(const struct profile *profile) NEVER_NULL;
void wait_kinds_free(struct wait_kinds *kinds);
struct kernel_hint wait_kinds_of_kernel(struct wait_kinds *kinds, uint32_t function);
/* `sum` is of waits. */
enum wait_kind wait_kind_of_sum(struct wait_kinds *kinds, const struct profile_sum *sum);
