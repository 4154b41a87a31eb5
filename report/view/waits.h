/* Waits, by their kind and the program's own function that waited. */
#pragma once

#include "report/model/loader.h"
#include "report/view/spans.h"

struct waker_row {
    uint32_t function;  /* NO_ID if its stack is not known */
    const char *thread; /* its name; NULL if the wait was ended from outside the recording */
    bool unrecorded;    /* switches were too frequent to follow, so nobody knows who ended it */
    uint64_t total;
};

struct wait_row {
    enum wait_kind kind;
    uint32_t function;
    struct durations durations;   /* the percentiles are right to within 2% */
    bool idle;                    /* only threads that did no work waited here */
    VEC(struct waker_row) wakers; /* the largest total first */
};

struct wait_table {
    VEC(struct wait_row) rows; /* the largest total first, but idle rows after the others */
    uint64_t total, idle_total;
};

/* Takes the timed samples. Its memory follows the distinct stacks, and not the number of waits. */
struct timed_sink *wait_histograms(void);
/* `sink` is from wait_histograms. Needs the event "wall", KEEP_THREAD and KEEP_FOREIGN. */
void wait_table_build(struct wait_table *table, const struct selection *selection,
                      const struct timed_sink *sink);
void wait_table_free(struct wait_table *table);
/* Whether any of the selected runs recorded who ended each wait. */
bool waits_have_wakers(const struct selection *selection);
