/* A question to a profile: which of its samples count, and how their stacks are shown. */
#pragma once

#include "report/model/options.h"

/* What a view needs of the selection, besides what the user asked for. */
enum query_mode {
    MODE_ROWS_LISTED = 1,   /* -i and -e drop no samples: the view picks rows with query_lists */
    MODE_BY_WAITER = 2,     /* the stack of a wait ends at the function that waited */
    MODE_WAIT_LINES = 4,    /* the frame that names a wait's kind has the line that waited */
    MODE_ALL_FRAMES = 8,    /* inlined and foreign frames stay, as the view has its own switches */
    MODE_TIMED = 16,        /* fill in `timed` */
    MODE_ONE_EVENT = 32,    /* only `main_event` is shown, so the others need no warnings */
    MODE_NO_CODE = 64,      /* names, stacks and few samples are not worth a warning */
    MODE_SHOWS_LINES = 128, /* code that has no source lines is worth a warning */
    MODE_PATH_APART = 256,  /* elapsed time is not among the events unless event: names it */
    MODE_EACH_RUN = 512,    /* each run has its own peak and end of memory; it needs KEEP_RUN */
    MODE_ALL_SITES = 1024, /* memory that is held only at other moments has cells, without weight */
};

/* Start from QUERY_DEFAULTS. What it points to must outlive the selections that it makes. */
struct query {
    const struct operands *operands; /* for their specifications */
    uint32_t event;                  /* one of the profile's, or NO_ID for all of them */
    bool latency; /* weights are divided by the number of threads that were running */

    /* These pick samples. */
    struct time_range time;         /* a narrower one than was loaded needs the timed store */
    uint32_t process, thread, span; /* rows of the profile, or NO_ID; `span` needs the store too */
    const bool *processes;          /* for each process, whether it is picked; NULL picks all */
    double slowest;                 /* the percentage of the spans of span: to keep; 0 for all */
    char *focus, *ignore;           /* extended regular expressions, or NULL */
    string_vec include_symbols, exclude_symbols; /* names or globs */
    bool exclude_dependent;
    /* For each function its enum naming_by, if a diff has settled that for both sides; else NULL.
     */
    const uint8_t *named;
    const struct profile *profile; /* a selection sets it in its own copy */

    /* These change stacks, and drop no samples. */
    char *hide; /* an extended regular expression, or NULL */
    bool mine, inlines, scheduler;

    unsigned by; /* enum split */

    unsigned mode; /* enum query_mode */
};

#define QUERY_DEFAULTS                                                                             \
    ((struct query){                                                                               \
        .event = NO_ID, .time = ALL_TIME, .process = NO_ID, .thread = NO_ID, .span = NO_ID})

/* Adds to a load what it must keep for this query to be answered. */
void query_prepare_load(const struct query *query, struct load_options *load);
/* Whether it picks samples by their code, and not only by event, task or time. */
bool query_picks_code(const struct query *query);

enum naming_by {
    NAMED_BY_INCLUDE = 1,
    NAMED_BY_EXCLUDE = 2,
};

struct profile_function;
/* Which of -i and -e have the function, as enum naming_by. */
uint8_t query_naming(const struct query *query, const struct profile *profile,
                     const struct profile_function *function);
/* Whether the function passes -i and -e: the one filter that views may apply for themselves. The
 * query must be a selection's. */
bool query_lists(const struct query *query, const struct profile_function *function);
