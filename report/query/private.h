/* The steps by which a selection is made, shared by the files of this folder. */
#pragma once

#include "report/model/trie.h"
#include "report/query/selection.h"
#include "report/query/wait_kinds.h"

/* The frames at an address are its own, at level 0, and then those of the inlined functions. */
static inline uint32_t levels_at(const struct profile *profile, uint32_t frame)
{
    return 1 + (frame < profile->inlined.len ? profile->inlined.at[frame].count : 0);
}

static inline uint32_t frame_at_level(const struct profile *profile, uint32_t frame, uint32_t level)
{
    return level ? profile->inlined.at[frame].first + level - 1 : frame;
}

/* What the filters found in each of the profile's images, functions, stacks and contexts. */
struct filter {
    const struct selection *selection;
    uint8_t *images, *functions, *stacks, *contexts;
    uint8_t *hidden; /* for each function: enum hiding */
};

void filter_begin(struct filter *filter, struct selection *selection);
void filter_free(struct filter *filter);
/* Whether comm: and the query's process and thread pass this thread. NO_ID stands for all. */
bool filter_passes_task(struct selection *selection, uint32_t process, uint32_t thread);
/* The filters that go by the whole stack. `kind` is the frame that names a wait, or NO_ID. */
bool filter_passes_sum(const struct filter *filter, const struct profile_sum *sum, uint32_t kind);
/* What -x, -i and -e see of a sum. */
struct filter_leaf {
    const struct profile_frame *fell; /* for -x: where the samples fell, or what waited */
    /* For -i and -e: the function that is shown, and of a wait its kind and what waited. */
    uint32_t functions[3];
    size_t count;
};
/* `context` is the profile's. */
bool filter_passes_leaf(const struct filter *filter, uint32_t context, struct filter_leaf leaf);
bool filter_passes_branch(const struct filter *filter, const struct profile_branch *branch);

/* What is left of a stack when frames are hidden. */
struct shown_stack {
    uint32_t stack; /* NO_ID if nothing is */
    bool known;
    bool has_frame;            /* its leaf is at the same address as the leaf of the whole stack */
    bool has_own, has_runtime; /* with --mine: such frames have been met */
    /* With --mine, and until a frame of the user's comes: the outermost installed package, which
     * is shown in its stead; and what was left above that. */
    uint16_t package;
    uint32_t above_package;
};

/* Makes the selection's stacks from the profile's. */
struct shaper {
    struct selection *selection;
    const uint8_t *hidden; /* for each function */
    bool mine, inlines;
    struct trie trie;
    struct shown_stack *shown; /* for each of the profile's stacks */
    struct map moved; /* (function, frame) -> a frame of that function on that frame's line */
    VEC(uint32_t) path;
    struct wait_kinds *wait_kinds;
};

/* A frame of a stack, at one level of inlining. `stack` is NO_ID for none. */
struct stack_place {
    uint32_t stack, level; /* the level NO_ID stands for [runtime], in place of the whole stack */
};

void shaper_begin(struct shaper *shaper, struct selection *selection, const uint8_t *hidden);
void shaper_free(struct shaper *shaper);
/* Each returns one of the selection's stacks. The first shows one of the profile's. */
uint32_t shape_stack(struct shaper *shaper, uint32_t leaf);
/* The same up to a frame, which is shown even if it is inlined or hidden. */
uint32_t shape_up_to(struct shaper *shaper, struct stack_place place);
/* `frame` under `caller`, which may be NO_ID; it takes the line of `line_of` unless that is NO_ID.
 */
uint32_t shape_call(struct shaper *shaper, uint32_t caller, uint32_t frame, uint32_t line_of);

/* What the stack of a wait tells. */
struct wait_reading {
    enum wait_kind kind;
    uint32_t stack; /* without the frames that say nothing, which may be all of them */
    struct stack_place waiter;
};

struct wait_reading waits_read(const struct shaper *shaper, const struct profile_sum *sum);
/* The one rule for the function that waited, or that woke another: the innermost that is the
 * user's own, or else the outermost installed package's, or else [runtime], or else the
 * innermost outside the kernel. It needs KEEP_FOREIGN. */
struct stack_place waits_find_own(const struct shaper *shaper, uint32_t leaf);

static inline uint32_t frame_of_place(const struct profile *profile, struct stack_place place)
{
    if (place.level == NO_ID)
        return profile->runtime_frame;
    return frame_at_level(profile, profile->stacks.at[place.stack].frame, place.level);
}

/* Fills in `memory`. `in_span` is as spans_pick returns it. */
void memory_select(struct selection *selection, const bool *in_span);

/* Fills in `shows_span`. Returns, for each span, whether it is picked or lies in one that is. */
bool *spans_pick(struct selection *selection);
/* Leaves out the spans in which nothing passed the filters on code. */
void spans_drop_unmatched(struct selection *selection);
