/* Puts one interpreter's frames among a sample's native ones. */
#pragma once

#include "libsample/runtime/instant/captures.h"
#include "record/source/instant/roles.h"

/* All but the first member hold for one part of a recording. */
struct interleaver {
    const struct captures *captures;
    struct frame_roles roles;
    struct map interpreter_of_pid;
    struct map row_of_site; /* a site is some code, an offset in it, and an interpreter */

    /* These are for the sample at hand. */
    VEC(uint8_t) native_roles;
    struct pairing pairing;
    VEC(uint32_t) list;
};

enum interleaving {
    INTERLEAVED,
    INTERLEAVE_BROKEN,    /* the walk did not get through */
    INTERLEAVE_NO_THREAD, /* the thread runs the interpreter, which has no record of it */
    INTERLEAVE_UNPAIRED,
    INTERLEAVE_UNNAMED, /* some code is not known, or there is no room for it */
};

struct interleaver interleaver_new(const struct captures *captures);
/* Whether the resolver's first frame is in the interpreter. */
enum interpreter_support interleave_leaf_support(struct interleaver *interleaver,
                                                 struct resolver *resolver);
/* The handle of the interpreter's image, if the sample may have frames of it; or NO_ID. */
uint32_t interleave_find_image(struct interleaver *interleaver, struct resolver *resolver,
                               bool is_flat);
/* Adds the frames. If that fails, the sample is unchanged. */
enum interleaving interleave(struct interleaver *interleaver, struct resolver *resolver,
                             uint32_t image, const struct walk_stack *stack, bool is_flat);
/* It can be used again. */
void interleaver_clear(struct interleaver *interleaver);
