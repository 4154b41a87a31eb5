/* The JVM's frames. Compiled code keeps no frame pointer, but each piece has one frame size. The
 * interpreter keeps one, with its caller's stack pointer, the method and the bytecode below. */
#pragma once

#include "libsample/runtime/hotspot/jvm.h"
#include "libsample/unwind/state.h"

/* Bytes from the interpreter's frame pointer. */
enum {
    FRAME_CALLERS_SP = -8,
    FRAME_SP_AT_CALL = -16, /* zero while the method itself is running */
    FRAME_METHOD = -24,
};

enum shape_flag {
    SHAPE_SAVES_FP = 1,
    SHAPE_SAVES_SP = 2,    /* at FRAME_CALLERS_SP */
    SHAPE_BY_METHOD = 4,   /* the frame is named after the word at FRAME_METHOD, */
    SHAPE_BY_BYTECODE = 8, /* or after the address of its bytecode */
    SHAPE_ENTERING = 16,   /* the method is still in its register */
    SHAPE_ONCE = 32,       /* it was chosen by what the stack held */
    SHAPE_LEAVING = 64,    /* there is no frame, as an exception is leaving it */
};

#define IN_REGISTER(slot) ((uint8_t)((slot) + 1))

/* A frame ends `size` bytes above the register `base`. Its last word is the return address, and the
 * one before may be the frame pointer. A base of 0 means that there is no such frame. */
struct frame_shape {
    int32_t size;
    uint8_t base, flags;
    uint8_t return_in, sp_in; /* IN_REGISTER if they are not in their usual places, else 0 */
};

struct known_shape {
    struct frame_shape shape;
    const struct unwind_rule *rule;
};

enum codelet_kind {
    CODELET_PLAIN,
    CODELET_CALLS, /* the method may be at either end of a call */
    CODELET_ENTERS,
    CODELET_RETURNS,
};

/* A piece of the interpreter. */
struct codelet {
    uint64_t start, end;
    enum codelet_kind kind;
};

/* What differs between CPUs. */
struct jvm_cpu {
    uint32_t machine;
    uint8_t sp, fp, return_slot;
    uint8_t method_register, bytecode_register; /* the interpreter's */
    int32_t frame_bytecode;                     /* from the interpreter's frame pointer */
    /* For code with a frame size, which may be building or removing its frame, or pushing words. */
    struct frame_shape (*in_sized_code)(const struct jvm *jvm, const struct blob *blob, uint64_t pc,
                                        bool exact);
    /* For the `size` bytes of a codelet that enters or returns, which was interrupted `at` bytes
     * in. Gives no shape if the method's frame is in place. */
    struct frame_shape (*in_codelet)(const struct jvm *jvm, enum codelet_kind kind,
                                     const uint8_t *code, size_t size, size_t at);
    /* For a BLOB_THROWS. It may be NULL, or give no shape. */
    struct frame_shape (*in_throwing_stub)(const struct jvm *jvm, const struct blob *blob,
                                           uint64_t pc);
    /* For a stub of which nothing is known. */
    struct frame_shape (*in_stub)(struct jvm *jvm, struct state *state, uint64_t time);
};

extern const struct jvm_cpu jvm_x86, jvm_arm;

static inline struct frame_shape shape_by_record(const struct jvm_cpu *cpu, uint8_t flags)
{
    return (struct frame_shape){.size = 16, .base = cpu->fp, .flags = SHAPE_SAVES_FP | flags};
}

static inline struct frame_shape shape_by_size(const struct jvm_cpu *cpu, int32_t size,
                                               uint8_t flags)
{
    return (struct frame_shape){.size = size, .base = cpu->sp, .flags = SHAPE_SAVES_FP | flags};
}

/* An index into the JVM's `shapes`. */
uint32_t jvm_shape_number(struct jvm *jvm, struct frame_shape shape);
bool jvm_returns_to_java(struct jvm *jvm, uint64_t word, uint64_t time);
/* Whether a frame of that shape has a caller in the JVM's code, or may have one beyond the copy. */
bool jvm_shape_fits(struct jvm *jvm, const struct state *state, struct frame_shape shape,
                    uint64_t time);

/* Each sets `function` as a memory_reader's rule does. */
struct frame_shape jvm_interpreted_frame(struct jvm *jvm, struct state *state, uint64_t time,
                                         uint64_t *function);
struct frame_shape jvm_barrier_frame(struct jvm *jvm, struct state *state, uint64_t time,
                                     uint64_t *function);
/* For the frame that runs a virtual thread: notes that all of that thread's were on the stack. */
void jvm_entry_frame(struct jvm *jvm, struct state *state);
