/* What a runtime supplies if its frames change too fast to be read after the sample. Its walk runs
 * at the instant of each sample and sends messages, which these functions then make sense of. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/vec.h"
#include "libsample/elf/function.h"
#include "libsample/proc/proc.h"
#include "libsample/runtime/instant/messages.h"

struct captures;

enum interpreter_support {
    INTERPRETER_ABSENT,
    INTERPRETER_UNKNOWN_VERSION,
    INTERPRETER_KNOWN,
};

typedef VEC(struct extent) extent_vec;

/* Where an interpreter is. A line that is not known is 0. */
struct interpreted_site {
    const char *file;
    const char *function; /* NULL for a frame of the interpreter's own, which is not shown */
    uint32_t first_line, line;
};

/* A thread that is asleep or held, as its sample will describe it. */
struct still_thread {
    struct task_id task;
    uint32_t inner_tid; /* as it knows itself, in its own namespace */
    uint64_t time, ip;
    uint64_t space;   /* see walk_space; 0 if not known */
    uint64_t pthread; /* its pthread_t; 0 if not known */
};

/* `state` is `state_size` bytes of the runtime's own, which start as zeros. */
struct interpreter {
    const char *title;          /* as in "TITLE's functions are not named" */
    const char *known_versions; /* completes "oprec knows " */
    const char *other_machines; /* what else would name them where the walk cannot run */
    const char *symbol;         /* that it exports, also where a program of any name embeds it */

    /* Whether a file's name suggests the interpreter, which is much cheaper than to look inside. */
    bool (*is_named)(const char *path);
    /* Also adds the native code that runs the interpreter's frames. */
    enum interpreter_support (*examine)(struct binary *binary, extent_vec *loop);
    /* Whether the interpreter in this binary may call code that it generates for its frames. Such
     * code is as unwind_table_set_host says. It may be NULL, as may the next. */
    bool (*generates_code)(struct binary *binary);
    /* Whether this other binary runs the interpreter's functions as coroutines, on the thread's own
     * stack. What lies beyond its call of one is left over from others. */
    bool (*switches_stacks)(struct binary *binary);

    size_t state_size;
    /* Looks for the interpreter in a running process, and fills in the plan's words. The walk is to
     * mix `space` into its ids of code, and to stop after `depth` frames. */
    bool (*locate)(void *state, pid_t pid, uint64_t space, uint64_t depth, struct walk_plan *plan);
    /* Walks a thread from outside, and adds the messages to the captures. */
    void (*read_still)(struct captures *captures, const struct walk_plan *plan,
                       const struct still_thread *thread);
    void (*add_code)(void *state, struct cursor message);
    /* Completes a WALK_CODE_UNREAD from outside, and adds it to the captures. Only messages from
     * BPF come here, as they name the process to read. */
    void (*reread_code)(struct captures *captures, const void *message);
    /* Returns false if the frame's code is not known. The strings last as long as the state. */
    bool (*site)(void *state, const struct walk_frame *frame, pid_t pid,
                 struct interpreted_site *site);
    void (*free)(void *state);
};
