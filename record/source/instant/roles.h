/* What each native frame is to one interpreter. */
#pragma once

#include "libsample/runtime/instant/interpreter.h"
#include "libsample/runtime/instant/pairing.h"
#include "libsample/stream/resolve.h"

struct interpreter_image {
    bool examined, generates_code, switches_stacks;
    bool stands_alone; /* it is the interpreter and no more, to go by its name */
    enum interpreter_support support;
    extent_vec loop;
};

/* Set the first member. The rest holds for one part of a recording. */
struct frame_roles {
    const struct interpreter *interpreter;
    VEC(struct interpreter_image) images; /* by the catalog's handle */
    VEC(uint8_t) of_row;
};

const struct interpreter_image *roles_image(struct frame_roles *roles, struct resolver *resolver,
                                            uint32_t handle);
/* The role of the frame at a position in the resolver's list. */
enum frame_role roles_at(struct frame_roles *roles, struct resolver *resolver, size_t position);
/* Gives that frame the role that one sample has shown it to have, for samples that cannot show it.
 */
void roles_learn(struct frame_roles *roles, const struct resolver *resolver, size_t position,
                 enum frame_role role);
/* It can be used again. */
void roles_clear(struct frame_roles *roles);
