/* The frame and stack tables of a part: each distinct one is put once, and then known by its row.
 */
#pragma once

#include "libsample/stream/tasks.h"

struct frame {
    struct catalog_place place;
    const struct unwind_rule *rule;
    bool rule_sought;
    enum {
        ROOT_UNKNOWN,
        ROOT_YES,
        ROOT_NO
    } root;
};

struct image_frames {
    struct map by_offset;
    struct unwind_table *rules;
    bool rules_sought;
};

/* The outermost `depth` frames of a list, which are already a stack. */
struct stem {
    size_t depth;
    uint32_t stack; /* NO_ID at depth 0 */
};

struct frames {
    struct sink *sink;
    struct catalog *catalog;
    VEC(struct image_frames) images; /* by the catalog's handle */
    VEC(struct frame) rows;
    VEC(uint32_t) alone; /* for each row, the stack that holds only it, or NO_ID */
    struct map stack_by_call;
    uint32_t stack_rows;
};

uint32_t frames_intern(struct frames *frames, struct catalog_place place);
/* NO_ID for a frame that was never interned. */
uint32_t frames_find(const struct frames *frames, struct catalog_place place);
/* The stack that is this frame called from `parent`, which may be NO_ID. */
uint32_t frames_call(struct frames *frames, uint32_t parent, uint32_t frame);
/* The stack of these frames, leaf first. `last` remembers it, as the next one mostly shares its
 * outer frames. */
uint32_t frames_stack(struct frames *frames, const uint32_t *list, size_t count, step_vec *last);

/* The longest stem of these frames, leaf first. Only reads. */
struct stem frames_find_stem(const struct frames *frames, const uint32_t *list, size_t count);
/* The stack of these frames, given a stem of theirs. */
uint32_t frames_grow(struct frames *frames, const uint32_t *list, size_t count, struct stem stem);
/* The unwind rules of an image, or NULL if it is no binary that we can read. */
struct unwind_table *frames_rules(struct frames *frames, uint32_t handle);
const struct unwind_rule *frames_rule(struct frames *frames, uint32_t frame);
/* Whether the frame is where a thread starts, or in `main`. */
bool frames_is_root(struct frames *frames, uint32_t frame);

/* Empties the tables. They can be used again. */
void frames_clear(struct frames *frames);
