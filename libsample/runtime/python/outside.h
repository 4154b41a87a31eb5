/* The walk as oprec itself makes it, from outside the process. A running thread's frames change
 * within microseconds, so this is only for a thread that is asleep or held, and for strings that
 * stay. */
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
    struct walk_hint *hints;          /* WALK_HINT_SLOTS of them */
};

/* Completes a WALK_CODE_UNREAD, if it can. */
void python_reread_code(const struct python_outside *with, const struct python_code *unread);
/* Sends the thread's stack. */
void python_read_still(const struct python_outside *with,
                       const struct python_interpreter *interpreter,
                       const struct still_thread *thread);
