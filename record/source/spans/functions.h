/* Finds the functions that --span names, in the target's program and libraries. */
#pragma once

#include "libsample/elf/function.h"
#include "libsample/elf/search.h"
#include "libsample/proc/owner.h"
#include "record/target/target.h"

/* One name can stand for several functions of a binary: overloads, and the compiler's clones. */
struct span_function {
    const char *name; /* as the user wrote it, less the image */
    struct binary *binary;
    VEC(struct extent) code; /* without names */
    struct search search;    /* for the binary's debug file */
    struct owner owner;      /* of the running process that is searched */
};

/* `wanted` is [IMAGE:]FUNCTION, and must outlive the result. Free the result either way. */
MUST_CHECK bool span_function_find(struct span_function *function, const char *wanted,
                                   const struct target *target, struct error *error);
void span_function_free(struct span_function *function);
