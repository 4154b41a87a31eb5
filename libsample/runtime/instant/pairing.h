/* Finds the native frame that runs each group of an interpreter's frames. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/runtime/instant/messages.h"

enum frame_role {
    ROLE_UNKNOWN,
    ROLE_OTHER,
    ROLE_GENERATED,
    ROLE_SWITCHER, /* in a library that switches stacks */
    ROLE_STARTER,  /* the same, where it is known to call a coroutine's first function */
    ROLE_INTERPRETER,
    ROLE_LOOP, /* the same, where it is known to run a group */
};

#define POSITION_BEYOND SIZE_MAX /* the native stack is cut before the group's frame */

/* The frames that one call of the interpreter's loop runs, innermost first. */
struct frame_group {
    const struct walk_frame *first, *end;
    size_t position; /* of that call among the native frames */
    bool is_certain; /* that frame holds the group's entry, and was not found by counting */
};

struct pairing {
    /* The native frames, leaf first. Those from `first_unwound` on have their stack pointers
     * listed, up to a 0. */
    const uint8_t *roles; /* enum frame_role */
    size_t count;
    bool is_cut;
    bool is_damaged; /* the cut is at nonsense, and not for want of room */
    const uint64_t *stack_pointers;
    size_t first_unwound;

    /* The result. If the stack is a coroutine's, `count` is lowered to the position of the frame
     * that started it, and `is_cut` is cleared. In the middle of a switch, the switcher is the
     * root. */
    VEC(struct frame_group) groups; /* innermost first */
    bool is_coroutine;
    bool is_switching; /* the switcher is running, so the stack may be a mix of two */
};

/* Lists the groups, without positions. False if there are chains whose order cannot be told. */
bool pairing_list_groups(struct pairing *pairing, const struct walk_stack *stack);
/* Lists the groups with their positions. False if the two stacks do not show a single order. */
bool pairing_place_groups(struct pairing *pairing, const struct walk_stack *stack);

static inline bool role_is_interpreter(enum frame_role role)
{
    return role == ROLE_INTERPRETER || role == ROLE_LOOP;
}
