/* The library's part for CPython.
 *
 *   python.c          finds the interpreter, and follows its start and its end
 *   python_objects.c  hooks the allocators of its objects
 *   python_frames.c   walks the sampling thread's frames
 */
#pragma once

#include "libsample/runtime/python/messages.h"
#include "record/source/heap/library/private.h"

#pragma GCC visibility push(hidden)

/* PyMemAllocatorEx */
struct python_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeros)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

/* PyObjectArenaAllocator */
struct python_arenas {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *arena, size_t size);
};

/* None of these functions needs the GIL, or a running interpreter. */
struct python {
    void (*get_allocator)(int domain, struct python_allocator *allocator);
    void (*set_allocator)(int domain, struct python_allocator *allocator);
    void (*get_arenas)(struct python_arenas *arenas), (*set_arenas)(struct python_arenas *arenas);
    const char *(*allocator_name)(void); /* it may be NULL, and may return NULL */
    int (*is_initialized)(void), (*is_finalizing)(void);
    void *(*own_state)(void);     /* of the calling thread, or NULL */
    void *(*running_state)(void); /* the same as that, if the thread has the GIL */
    struct python_interpreter interpreter;
    atomic_bool is_found; /* the members above are set */
    bool is_program;      /* so its finalization is the program's end */
};

extern struct python python;

/* Puts the hooks on top of the allocators, unless they are there. No other thread may use those. */
void python_hook_objects(void);
/* Whether an allocation has come through those hooks since Python started. */
bool python_hooks_work(void);

/* Call it once, when the interpreter is known. */
void python_prepare_frames(void);
/* Sends the thread's frames for a sample. Returns whether the thread is the only one that Python
 * knows, and has the GIL. */
bool python_send_frames(const struct heap_message *sample, const struct heap_caller *caller);

#pragma GCC visibility pop
