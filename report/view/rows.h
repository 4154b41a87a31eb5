/* The rows of a table before they have cells: their order, and which are too small to show. */
#pragma once

#include "report/view/groups.h"
#include "report/view/options.h"

/* Whatever does not tell rows of this view apart is NO_ID. */
struct row {
    uint32_t group;
    uint32_t application; /* a process that runs it; NO_ID if several programs do */
    uint32_t image;       /* the `first` of its path */
    uint32_t function;
    uint32_t frame;         /* one that has the row's line or address */
    uint32_t parent;        /* the row that it is under, which comes before it */
    struct amount *amounts; /* its own for each event, and then the totals */
    void *item;             /* the view's own */
    const char *name;       /* what it is sorted by in place of its function's name */
    uint64_t weight;        /* in a tree, no more than its parent's */
    uint64_t rank;          /* see enum row_order */
    uint32_t section;       /* --sort and -r apply within a section */
    uint32_t depth;         /* set by table_arrange */
    bool idle;              /* it is of threads that only idled, and comes after the others */
    bool is_part;           /* of its parent, so --top does not count it */
    bool small;             /* it is left out, with all under it */
};

typedef VEC(struct row) row_vec;

/* The order of the rows that --sort leaves equal. */
enum row_order {
    ORDER_WEIGHT,  /* heaviest first; then by name, rank and group */
    ORDER_AMOUNTS, /* as in opreport: by each event in turn, and then by function and place */
    ORDER_RANK,
    ORDER_OFFERED, /* the view has applied --sort and -r itself */
};

/* What the percentages of an event are of: all that passed the filters, or with -% all there is. */
static inline struct amount table_whole(const struct selection *selection,
                                        const struct view_options *options, size_t event)
{
    const struct profile_event *of = &selection->events.at[event];
    return options->global_percent ? of->recorded : of->total;
}

static inline void amounts_add(struct amount *to, const struct amount *more, size_t events)
{
    for (size_t event = 0; event < events; event++)
        amount_add(&to[event], more[event]);
}

/* Whether the amounts, one for each event, reach `percent` in any. */
bool table_reaches(const struct selection *selection, const struct view_options *options,
                   const struct amount *amounts, double percent);
/* The fraction of the main event that is not of idle threads. A default threshold is scaled by it,
 * so that however many threads idle, what the others do is still shown. */
double working_share(const struct selection *selection);
/* Heaviest first: by the first event, then the next. */
int amounts_order(const struct amount *a, const struct amount *b, size_t events);
