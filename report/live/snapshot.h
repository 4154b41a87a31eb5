/* What the screen shows of a profile at one moment. It is a copy, so that loading can go on while
 * the screen is paused. All its text is safe for a terminal. */
#pragma once

#include "report/view/callgraph.h"

struct snapshot_event {
    char *name, *unit;
    struct amount total;
    uint64_t recent; /* the weight that the last update brought */
    bool stacks;
};

/* Goes with the graph's entry of the same number. */
struct snapshot_entry {
    uint64_t key; /* the same from one snapshot to the next */
    char *name;
    char *place; /* its image, after the group that --by puts it in */
};

/* All zeros is empty. */
struct snapshot {
    char *command;
    uint64_t elapsed_ns, lost;
    string_vec warnings;
    VEC(struct snapshot_event) events;
    struct callgraph graph;
    VEC(struct snapshot_entry) entries;
    uint64_t *recent; /* entry * events + event: its part of the event's `recent` */
};

/* Replaces the snapshot by one of the profile, and notes what has been added since. */
void snapshot_update(struct snapshot *snapshot, const struct profile *profile);
void snapshot_free(struct snapshot *snapshot);
