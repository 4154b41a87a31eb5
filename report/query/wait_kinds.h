/* The kind of a wait. The kernel tells only which call it was in, and nearly every runtime waits in
 * a futex for everything, so the functions that led there tell the rest. */
#pragma once

#include "report/query/known.h"

struct wait_kinds {
    struct known known;
    /* For each process: its waits for the JVM's collections, less those for its other operations.
     */
    double *collections;
};

struct wait_kinds *wait_kinds_new(const struct profile *profile) NEVER_NULL;
void wait_kinds_free(struct wait_kinds *kinds);
/* `sum` is of waits. */
enum wait_kind wait_kind_of_sum(struct wait_kinds *kinds, const struct profile_sum *sum);
