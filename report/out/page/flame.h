/* The call tree under both pictures: one for all events and threads, and both sides of a diff. */
#pragma once

#include "report/out/report.h"
#include "report/view/calltree.h"

/* What a frame is coloured by. web/palette.js has some of these numbers. */
enum flame_kind {
    FLAME_OWN,
    FLAME_INLINED, /* this and the next are the user's own code too */
    FLAME_JIT,
    FLAME_LIBRARY,
    FLAME_KERNEL,
    FLAME_UNKNOWN,
    FLAME_GROUP, /* not code: the root, a process, or an image of a flat recording */
    FLAME_WAIT,  /* plus an enum wait_kind */
    FLAME_KINDS = FLAME_WAIT + WAIT_KINDS
};

/* The colour of a kind on a light background. Names vary the hue by `spread` degrees. */
struct flame_style {
    const char *label;
    double hue, spread, saturation, lightness;
};

/* A name has this many forms, each for less room than the one before. */
enum {
    NAME_FORMS = 4
};

/* Strings are borrowed, and untrusted. */
struct flame_symbol {
    const char *whole_name, *image;
    enum flame_kind kind;
    uint32_t function; /* in the profile; NO_ID for a group, and in a diff */
    bool inlined;
    const char *names[NAME_FORMS];
};

/* A node's label is its symbol. For the page's switches, these bits say more about its frame.
 * web/reshape.js has them too. */
enum {
    FRAME_FLAG_SHIFT = 25,
    FRAME_FOREIGN = 1,     /* --mine would hide it */
    FRAME_HOSTLESS = 2,    /* it was inlined into a function that --hide took out */
    FRAME_TRUNCATED = 4,   /* it stands for the callers of a stack that was cut */
    FRAME_OF_TOOL = 8,     /* --mine shows it in the stacks that have no code of the user's */
    FRAME_IN_RUNTIME = 16, /* if --mine leaves nothing of its stack, that is [runtime] */
    FRAME_ALLOCATOR = 32,  /* --mine would hide it in an event of memory */
    FRAME_UNNAMED = 64,    /* so it would this, which is foreign and has no name */
};

struct flame {
    /* The root's is first. Row N of a diff has symbol N + 1. */
    VEC(struct flame_symbol) symbols;
    /* Node 0 is the root. */
    struct calltree tree;
    /* The node of each cell of the profile, and of the old one. A diff has NO_ID for the cells of
     * events that it does not compare. */
    uint32_t *node_of, *node_of_old;
    /* For each function of the profile (the new one, in a diff); NO_ID if it is in no stack. */
    uint32_t *symbol_of;
    struct short_names names[NAME_FORMS];
};

/* The tree gets room for `amounts` amounts in each node, all zeros. */
void flame_build(struct flame *flame, const struct report *report, size_t amounts);
/* Orders siblings by name, so that like profiles give like pictures. */
void flame_link(struct flame *flame);
void flame_free(struct flame *flame);

/* What a function is by itself: never FLAME_LIBRARY or a wait, which only its frames can tell. */
enum flame_kind function_kind(const struct selection *selection, uint32_t function);
struct flame_style flame_style(enum flame_kind kind);
/* The colours of the SVG, as 0xRRGGBB: those of web/palette.js on a light background. The name
 * varies the shade, so that a function looks the same wherever it is. */
unsigned colour_of_kind(enum flame_kind kind, const char *name);
/* Full red or blue at a doubling or halving; faded below 1% of the whole, where noise rules. */
unsigned colour_of_change(double old, double new, double whole);

/* The command that was recorded, or else the input's name. Untrusted. */
char *picture_title(const struct report *report) NEVER_NULL;
