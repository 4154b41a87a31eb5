/* Finds the well-known functions of libraries and runtimes on a stack, by a table of patterns. */
#pragma once

#include "libsample/base/intern.h"
#include "report/model/profile.h"

/* Each is a list of patterns with | between them, in which * stands for any text, and # for
 * one or more digits.
 *
 * An image is "script:PATH", "generated:NAME" or "file:PATH". A function is its demangled name
 * without a clone's suffix, or "?" if it has none. Its pattern need not cover its parameters, its
 * template arguments or its symbol version. */
struct known_functions {
    const char *images, *names;
};

#define IN_BINARIES "file:*"
#define IN_LIBC "file:*/libc.so*|file:*/libc-2*|file:*/libpthread*|file:*/ld-musl*"
#define IN_CPYTHON                                                                                 \
    "file:*/python|file:*/python3|file:*/python3.*t|file:*/python3.#|file:*/libpython3*"
#define IN_HOTSPOT "file:*/libjvm.so"
#define IN_NODE "file:*/node|file:*/nodejs|file:*/libnode.so*"
#define IN_RUBY "file:*/ruby|file:*/ruby#.#|file:*/libruby*"
#define IN_OPENMP "file:*/libgomp*"
#define IN_GENERATED "generated:*"
#define IN_ANY "*"

enum {
    KNOWN_MOST_ROWS = 63
};

/* A table whose rows each begin with a struct known_functions, and what has been matched so far. */
struct known {
    const struct profile *profile;
    const void *rows;
    size_t count, row_size;
    struct interner keys;
    VEC(uint64_t) of_key, of_image, of_function; /* rows, as bits */
};

#define KNOWN_TABLE(profile, rows) ((struct known){profile, rows, COUNT_OF(rows), sizeof *(rows)})

/* A place on the way from a leaf to its root. Start with {leaf}. */
struct known_walk {
    uint32_t next, level;
    /* Of the function that was reached: */
    const struct profile_frame *frame;
    uint64_t rows; /* a bit for each row that it matches */
};

/* Goes on to the next function, which may be one that a JIT compiler inlined. Returns false past
 * the root. The answers depend neither on how names are shown nor on what the profile keeps. */
bool known_step(struct known *known, struct known_walk *walk);
void known_free(struct known *known);
