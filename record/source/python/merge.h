/* Puts Python's frames among a sample's native ones. It runs on the converter's thread. */
#pragma once

#include "libsample/runtime/python/captures.h"
#include "libsample/runtime/python/image.h"
#include "libsample/stream/resolve.h"

struct python_image {
    bool examined;
    enum python_support support;
    extent_vec loop;
};

/* All zeros is empty. It holds for one part of a recording. */
struct python_merger {
    bool by_name; /* only files that are named like an interpreter are looked into */
    VEC(struct python_image) images; /* by the catalog's handle */
    VEC(uint8_t) roles;              /* by frame row */
    struct map interpreter_of_pid;
    struct map row_of_site; /* a site is some code, an offset in it, and an interpreter */
    struct map names;       /* from a function to its qualified name */
    struct interner strings;
    VEC(uint32_t) list;
};

/* Whether the frame at this position of the resolver's list is in an interpreter. */
enum python_support merge_support(struct python_merger *merger, struct resolver *resolver,
                                  size_t position);
/* The handle of the interpreter whose Python frames the sample may have, or NO_ID. */
uint32_t merge_interpreter(struct python_merger *merger, struct resolver *resolver, bool is_flat);
/* Adds the frames. False, with the sample unchanged, if they are not all known or do not fit. */
bool merge_frames(struct python_merger *merger, struct resolver *resolver, uint32_t interpreter,
                  const struct captures *captures, const struct python_stack *stack, bool is_flat);
/* It can be used again. */
void merge_clear(struct python_merger *merger);
