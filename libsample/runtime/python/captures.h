/* Keeps the Python stacks that were read at samples, until each sample's turn comes, and the code
 * that they refer to. It takes the messages of messages.h, and trusts none of them. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"
#include "libsample/base/intern.h"
#include "libsample/runtime/python/messages.h"

struct python_function {
    const char *name, *file; /* UTF-8 */
    struct cursor lines;
    uint32_t first_line;
    uint16_t minor;
    bool is_hidden; /* the interpreter's own, which a traceback does not show either */
};

/* One thread's stacks, oldest first, from `next` on. */
struct capture_queue {
    uint32_t tid;
    struct buffer messages;
    size_t next;
};

/* All zeros is empty. */
struct captures {
    VEC(struct capture_queue) queues;
    struct map queue_of_tid;
    size_t bytes; /* in queues */
    VEC(struct python_function) functions;
    struct map function_of_id;
    struct interner strings, function_keys;
    size_t string_bytes;
};

/* Takes whole messages, and stops at the first that is malformed. */
void captures_add(struct captures *captures, const void *messages, size_t size);
/* Takes out the stack that was read at this sample: the nearest in time with the same address, at
 * most `late` ns after it. It has `count` frames, and lasts until the next call. Or NULL. */
const struct python_stack *captures_take(struct captures *captures, uint32_t tid, uint64_t time,
                                         uint64_t ip, uint64_t late);
/* Drops the stacks from before this time, for which no sample can come any more. */
void captures_expire(struct captures *captures, uint64_t time);
void captures_free(struct captures *captures);
