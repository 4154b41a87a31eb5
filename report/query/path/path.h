/* The critical path: what a run, or a span, was waiting for at each moment. docs/waits.md has the
 * rules.
 *
 * walk.c goes back in time from thread to thread, and trail.c keeps the waits that it has left.
 * causes.c tells it who ended a wait, with the help of natures.c, exits.c, runners.c and index.c.
 * charge.c then shares out the running time among samples. */
#pragma once

#include "report/query/private.h"

struct path_piece {
    struct timed is; /* its `sum` and `waker` are the profile's */
    uint32_t through;
    bool is_woken; /* it is the end of a wait, in which the thread only lacked a CPU */
};

struct path {
    VEC(struct path_piece) pieces; /* in no order; those of one run or span do not overlap */
    char *rests_on;                /* as in struct selection */
};

/* Finds the path of each shown run, or if `spans` is not NULL, of each outermost span that it
 * marks. */
void path_find(struct path *path, const struct shaper *shaper, const bool *spans);
void path_free(struct path *path);
