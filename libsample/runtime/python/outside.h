/* The walk as oprec itself makes it, from outside the process. A running thread's frames change
 * within microseconds, so this is only for a sleeping thread, and for strings that stay. */
#pragma once

#include "libsample/runtime/instant/captures.h"
#include "libsample/runtime/python/code.h"

/* Embed one, and find yourself again with CONTAINER_OF. */
struct python_memory {
    bool (*read)(struct python_memory *memory, void *into, uint64_t address, size_t size);
};

struct python_outside {
    struct python_memory *memory;
    struct captures *captures;        /* take the walk's messages */
    const struct python_codes *known; /* need not be sent again */
};

/* Completes a WALK_CODE_UNREAD, if it can. */
void python_reread_code(const struct python_outside *with, const struct python_code *unread);
/* Sends the thread's stack, if it has Python frames. `inner_tid` is its id in its own namespace. */
void python_read_sleeper(const struct python_outside *with,
                         const struct python_interpreter *interpreter,
                         struct sleeping_thread thread, uint32_t inner_tid);
