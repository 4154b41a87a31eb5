/* The diagnosis: what a run was bound by, the few things most worth mending, and what could not be
 * seen. docs/why.md gives the method. */
#pragma once

#include "report/query/selection.h"

/* What the profile must keep for it. */
#define WHY_KEEP                                                                                   \
    (KEEP_WALL | KEEP_ELAPSED | KEEP_CALLS | KEEP_TIMED | KEEP_THREAD | KEEP_LINES |               \
     KEEP_FOREIGN | KEEP_WHOLE)

enum {
    MOST_FINDINGS = 5
};

/* The view that shows more of a finding. */
enum why_view {
    WHY_SOURCE,    /* the lines of its function */
    WHY_CALLEES,   /* what runs under its function, or in its process */
    WHY_OWN_LINES, /* the user's lines, with all that they call */
    WHY_TREE,      /* of its thread, in its time */
    WHY_WAITS,
    WHY_PROCESSES,
};

/* Its strings are untrusted. Whatever it is not about is NO_ID. */
struct finding {
    const char *kind;  /* "cpu", "kernel" or a kind of wait */
    const char *cause; /* "hot-code", "allocator" and so on; oprep(1) lists them */
    uint64_t at_most;  /* ns, if the diagnosis `has_times` */
    double percent;
    const char *title, *evidence; /* the title names the place */

    uint32_t function; /* the profile's: the user's own, where the stacks have one */
    const char *file;  /* "" if unknown */
    uint32_t line;
    uint32_t process, thread;

    enum why_view view;
    uint32_t event; /* the profile's event to show that view in */
    struct time_range time;
    const char *next; /* the command line that shows it */
};

/* Memory is not time, so it has findings of its own. Their strings are untrusted too. */
struct memory_finding {
    const char *cause; /* "growth" or "churn" */
    enum memory_event event;
    uint64_t bytes, per_second; /* still live, and its growth; or allocated, and the rate of that */
    const char *title, *evidence;
    uint32_t function; /* NO_ID if it has no name */
    const char *file;
    uint32_t line;
    const char *next;
};

struct why {
    uint64_t elapsed, cpu; /* ns; 0 if unknown */
    bool has_times;        /* the recording's weights can be turned into time */
    const char *summary;   /* the command and its totals */
    const char *verdict;
    VEC(struct finding) findings;      /* largest first */
    VEC(struct memory_finding) memory; /* at most one of each cause */
    const char *on_memory;    /* a sentence, if memory was recorded and has no finding; or NULL */
    VEC(const char *) unseen; /* sentences, of which the first matter most */
    struct interner strings;
};

/* It explains what the query's filters pick from the selection's profile. Without a critical path,
 * that is in the selection's main event. It holds as long as the profile does. */
void why_build(struct why *why, const struct selection *selection, const struct query *query);
/* Adds the weightier of the selection's warnings to what was not seen. */
void why_add_warnings(struct why *why, const struct selection *selection);
void why_free(struct why *why);
