/* What is known of the JVM's virtual threads. */
#pragma once

#include "libsample/base/map.h"
#include "libsample/base/vec.h"

enum {
    STALE_WORDS = 128,
    FROZEN_FRAMES_MAX = 1024,
};

/* Offsets in a Continuation, and from `parent` on in a StackChunk. A version has one of `bottom`
 * and `arguments`. */
struct chunk_layout {
    uint32_t tail, parent, size, sp, bottom, arguments, stack;
};

struct frozen_frame {
    uint64_t address; /* of its call: an instruction or a bytecode */
    uint64_t values;  /* a hash of its local variables */
    uint32_t blob;
};

/* The frames that a thread has in the heap. */
struct frozen_stack {
    VEC(struct frozen_frame) frames; /* from the innermost out */
    uint64_t stale[STALE_WORDS];     /* the words below the innermost */
};

/* For how long the frame at one depth has been the same, and how often a run was short. */
struct frame_run {
    uint64_t since;
    uint32_t readings, changes;
};

struct virtual_thread {
    struct frozen_stack stack;
    uint64_t tried, read;       /* when the last reading began, and the last that succeeded */
    VEC(struct frame_run) runs; /* from the outermost in */
    uint64_t counted;           /* the last reading that counted towards a method's usual callers */
};

/* The callers that a method has had in the heap, in any thread. */
struct usual_callers {
    uint32_t hash;
    uint32_t readings; /* that found it running under those */
    bool vary;
};

/* The callers that a walk is being given: the outermost `count` of a stack, and then the frame that
 * runs the thread, which ends `size` bytes up. */
struct given_frames {
    const struct frozen_stack *stack;
    size_t count;
    uint64_t entry_code;
    int32_t size;
};

struct virtual_threads {
    bool sought;
    uint64_t entry_blob; /* the code that runs a thread, or 0 if the layout is not known */
    struct chunk_layout layout;
    VEC(struct virtual_thread) threads;
    struct map by_continuation;
    VEC(struct usual_callers) usual;
    struct map usual_of_method; /* by the address of its name */
    struct map hash_of_call; /* by blob and offset: of the names of its methods, inlined or not */
    struct frozen_stack reading;
    struct given_frames given;
};

struct jvm;

/* False if this JVM's chunks cannot be read. */
bool jvm_find_chunk_layout(struct jvm *jvm);
/* False if the frames are not whole and known, as when the thread is changing them. */
MUST_CHECK bool jvm_read_frozen(struct jvm *jvm, uint64_t continuation, uint64_t time,
                                struct frozen_stack *stack);
void jvm_free_virtual(struct jvm *jvm);
