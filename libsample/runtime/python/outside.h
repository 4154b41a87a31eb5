/* The walk as oprec itself makes it, from outside the process. A running thread's frames change
 * within microseconds, so this is only for a sleeping thread, and for strings that stay. */
#pragma once

#include "libsample/runtime/python/captures.h"

/* Embed one, and find yourself again with CONTAINER_OF. */
struct python_memory {
    bool (*read)(struct python_memory *memory, void *into, uint64_t address, size_t size);
};

/* Completes a PYTHON_CODE_UNREAD, if it can, and adds it to the captures. */
void python_reread_code(struct python_memory *memory, const struct python_code *unread,
                        struct captures *captures);

/* A sleeping thread, as its sample will describe it. */
struct python_sleeper {
    uint64_t time, ip;
    uint32_t tid;
    uint32_t inner_tid; /* as it knows itself, in its own namespace */
};

/* Adds its stack to the captures, if it has Python frames. */
void python_read_sleeper(struct python_memory *memory, const struct python_interpreter *interpreter,
                         const struct python_sleeper *sleeper, struct captures *captures);
