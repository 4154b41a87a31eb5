/* The call tree under both pictures: one for all events and threads, and both sides of a diff. */
#pragma once

#include "report/page/page.h"

/* What a frame is coloured by. web/palette.js has them in this order. */
enum flame_kind {
    FLAME_USER,
    FLAME_INLINED,
    FLAME_KERNEL,
    FLAME_JIT,
    FLAME_UNKNOWN,
    FLAME_GROUP, /* not code: the root, a process, or an image of a flat recording */
};

/* Strings are borrowed from the profiles. */
struct flame_symbol {
    const char *name, *image;
    enum flame_kind kind;
};

struct flame_node {
    uint32_t parent, symbol, depth;
};

struct flame_cell {
    const struct profile_cell *is;
    uint32_t node;
    bool old;
};

struct flame {
    /* The root's is first. Row N of a diff has symbol N + 1. */
    VEC(struct flame_symbol) symbols;
    /* In preorder from the root, siblings by name, so that like profiles give like pictures. */
    VEC(struct flame_node) nodes;
    /* In a diff, only those of the event that is compared. */
    VEC(struct flame_cell) cells;
    /* For each function of the profile (the new one, in a diff); NO_ID if it is in no stack. */
    uint32_t *symbol_of;
};

void flame_build(struct flame *flame, const struct picture *picture);
void flame_free(struct flame *flame);
