/* A part's frame and stack tables. Each distinct frame or stack is put once and given a row. */
#pragma once

#include "libsample/stream/tasks.h"
#include "libsample/unwind/ppc_kernel.h"

struct frame {
    struct catalog_place place;
    const struct unwind_rule *rule;
    uint64_t function;      /* where its function starts, or 0 if that is not known */
    uint32_t function_size; /* only in the kernel */
    enum unwind_code code;  /* for code in a file, once its rule has been sought */
    bool rule_sought, function_sought;
    enum {
        ROOT_UNKNOWN,
        ROOT_YES,
        ROOT_NO
    } root;
    bool allocator_sought, is_allocator;
};

struct image_frames {
    struct map by_offset;
    struct unwind_table *rules;
    bool rules_sought, is_jit;
};

struct frames {
    struct sink *sink;
    struct catalog *catalog;
    VEC(struct image_frames) images; /* by the catalog's handle */
    VEC(struct frame) rows;
    VEC(uint32_t) alone; /* for each row, the stack that holds only it, or NO_ID */
    uint32_t in_step;    /* for the rows below this, that stack has the row's own number */
    VEC(struct record_stack) stacks;
    struct map stack_by_call; /* those with a parent, unless they directly follow it */
    struct ppc_kernel ppc_kernel;
};

uint32_t frames_intern(struct frames *frames, struct catalog_place place);
struct image_frames *frames_image(struct frames *frames, uint32_t handle);
/* The stack of these frames, leaf first. `last` remembers it, as the next one mostly shares its
 * outer frames. */
uint32_t frames_stack(struct frames *frames, const uint32_t *list, size_t count, step_vec *last);

/* The unwind rules of an image, or NULL if it is no binary that we can read. */
struct unwind_table *frames_rules(struct frames *frames, uint32_t handle);
const struct unwind_rule *frames_rule(struct frames *frames, uint32_t frame);
/* Frames of one image whose functions cannot be found are taken to be in the same one. */
bool frames_in_same_function(struct frames *frames, uint32_t one, uint32_t other);
/* As ppc_kernel_repair. */
struct ppc_repair frames_repair_ppc_kernel(struct frames *frames, uint64_t address,
                                           struct cursor callers);
/* Whether the frame is where a thread starts, or in `main`. */
bool frames_is_root(struct frames *frames, uint32_t frame);

/* Whether the frame is in the function by which a language asks for memory, such as `new`. */
bool frames_is_allocator(struct frames *frames, uint32_t frame);

/* The stack that is only this frame, or NO_ID if there is none yet. A flat recording makes its
 * stacks in step with its frames, and then this reads no table. */
static inline uint32_t frames_alone(const struct frames *frames, uint32_t frame)
{
    return frame < frames->in_step ? frame : frames->alone.at[frame];
}

/* Empties the tables. They can be used again. */
void frames_clear(struct frames *frames);
