/* A thread that starts during the run inherits its maker's counters, and adds to them. When it ends
 * the kernel tells its share, which then moves to a row of its own. */
#pragma once

#include "record/count/counters.h"
#include "record/count/mailbox.h"

/* Threads end on any CPU, and only the reports of one counter are kept from colliding. So each
 * counter has a ring to itself. */
struct exit_ring {
    struct site *site;
    size_t row; /* the event; one past the last for the site's presence */
    struct mailbox mailbox;
};

struct exit_note {
    const struct exit_ring *ring;
    struct task_id task;
    struct reading reading;
};

/* All zeros is closed. */
struct exits {
    VEC(struct exit_ring) rings;
    VEC(int) anchors;
    VEC(struct exit_note) notes;
    bool incomplete; /* a ring could not be had, or overflowed */
};

void exits_open(struct exits *exits, struct counters *counters);
void exits_collect(struct exits *exits);
/* Gives the ended threads their rows, and marks their counts as departed. Call it once. */
void exits_apply(struct exits *exits, struct count_table *table);
void exits_close(struct exits *exits);
