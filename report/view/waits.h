/* Waits, by their kind and the program's own function that waited. */
#pragma once

#include "report/view/spans.h"

struct waker_row {
    uint32_t function;  /* NO_ID if its stack is not known */
    const char *thread; /* its name; NULL if the wait was ended from outside the recording */
    bool unrecorded;    /* switches were too frequent to follow, so nobody knows who ended it */
    uint64_t total;
};

struct wait_row {
    uint32_t group;
    enum wait_kind kind;
    uint32_t function; /* NO_ID in the one row of all runnable time */
    struct durations durations;
    bool idle;                    /* only threads that did no work waited here */
    VEC(struct waker_row) wakers; /* the largest total first */
};

struct wait_table {
    struct groups groups;
    VEC(struct wait_row) rows; /* the largest total first, but idle rows after the others */
    uint64_t total, idle_total;
};

/* Needs wall time, KEEP_FOREIGN and MODE_TIMED. With `join_runnable`, as people are shown it, a
 * group's runnable time is one row, since it says nothing of the code that was preempted. */
void wait_table_build(struct wait_table *table, const struct selection *selection,
                      bool join_runnable);
void wait_table_free(struct wait_table *table);
/* Whether any of the selected runs recorded who ended each wait. */
bool waits_have_wakers(const struct selection *selection);
