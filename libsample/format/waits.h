/* The kinds of wait, as reports name them and as a kernel stack shows them. */
#pragma once

#include "libsample/format/record.h"

#include <stdlib.h>
#include <string.h>

/* As reports show it, without the brackets: "sleep". */
const char *wait_kind_name(enum wait_kind kind);
/* What a thread waits for if this kernel function is on its stack; WAIT_BLOCKED if the name does
 * not tell. Ask from the outermost kernel frame inwards, and take the first answer. */
enum wait_kind wait_kind_of_function(const char *name);
/* Whether this kernel function is the scheduler's own, which every wait ends in. */
bool wait_is_scheduler(const char *name);

/* Whether the thread was ready to run. Such a wait is wall time, but not off-cpu time. */
static inline bool wait_is_ready(enum wait_kind kind)
{
    return kind == WAIT_RUNNABLE || kind == WAIT_THROTTLED;
}

/* The inode in a name such as "pipe:[123]", or 0. */
static inline uint32_t pipe_inode(const char *target)
{
    return strncmp(target, "pipe:[", 6) == 0 ? (uint32_t)strtoul(target + 6, NULL, 10) : 0;
}
