/* Puts one interpreter's frames among a sample's native ones. */
#pragma once

#include "libsample/runtime/instant/captures.h"
#include "libsample/stream/resolve.h"

struct interpreter_image {
    bool examined;
    enum interpreter_support support;
    extent_vec loop;
};

/* Set the first member. The rest holds for one part of a recording. */
struct interleaver {
    const struct captures *captures;
    VEC(struct interpreter_image) images; /* by the catalog's handle */
    VEC(uint8_t) roles;                   /* by frame row */
    struct map interpreter_of_pid;
    struct map row_of_site; /* a site is some code, an offset in it, and an interpreter */
    VEC(uint32_t) list;
};

/* Whether the resolver's first frame is in the interpreter. */
enum interpreter_support interleave_leaf_support(struct interleaver *interleaver,
                                                 struct resolver *resolver);
/* The handle of the interpreter's image, if the sample may have frames of it; or NO_ID. */
uint32_t interleave_find_image(struct interleaver *interleaver, struct resolver *resolver,
                               bool is_flat);
/* Adds the frames. False, with the sample unchanged, if they are not all known or do not fit. */
bool interleave(struct interleaver *interleaver, struct resolver *resolver, uint32_t image,
                const struct walk_stack *stack, bool is_flat);
/* It can be used again. */
void interleaver_clear(struct interleaver *interleaver);
