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
    uint32_t frame;               /* one that has the row's line or address */
    uint32_t parent;              /* the row that it is under, which comes before it */
    const struct amount *amounts; /* one for each event; where there are totals, those follow */
    const void *item;             /* the view's own */
    const char *name;             /* what it is sorted by, if it has no function */
    uint64_t weight;              /* likewise; in a tree, no more than its parent's */
    uint32_t section, rank;       /* its order; --sort and -r apply within a section */
    uint32_t depth;               /* set by rows_keep_top */
    bool idle;                    /* it is of threads that only idled, and comes after the others */
    bool is_part;                 /* of its parent, so --top does not count it */
    bool small;                   /* it is left out, with all under it */
};

typedef VEC(struct row) row_vec;

/* What the percentages of an event are of: all that passed the filters, or with -% all there is. */
static inline struct amount table_whole(const struct selection *selection,
                                        const struct view_options *options, size_t event)
{
    const struct profile_event *of = &selection->events.at[event];
    return options->global_percent ? of->recorded : of->total;
}

/* The amounts that a row is sorted and judged by. */
static inline const struct amount *row_figures(const struct row *row,
                                               const struct selection *selection,
                                               const struct view_options *options)
{
    return row->amounts + (options->inclusive ? selection->events.len : 0);
}

/* Whether the amounts, one for each event, reach `percent` in any. */
bool table_reaches(const struct selection *selection, const struct view_options *options,
                   const struct amount *amounts, double percent);
/* The fraction of the main event that is not of idle threads. A default threshold is scaled by it,
 * so that however many threads idle, what the others do is still shown. */
double working_share(const struct selection *selection);
/* Heaviest first: by the first event, then the next. */
int amounts_order(const struct amount *a, const struct amount *b, size_t events);
/* By --sort, then by weight; reversed by -r. */
int rows_order(const struct row *a, const struct row *b, const struct selection *selection,
               const struct view_options *options);
/* By function, image and address: for rows that are otherwise equal. */
int rows_tiebreak(const struct row *a, const struct row *b, const struct selection *selection);

/* Leaves the rows that are not small, each followed by those under it, and siblings sorted unless
 * `options` is NULL. Keeps at most `top` unless that is 0, and returns how many that left out. */
size_t rows_keep_top(row_vec *rows, size_t top, bool heaviest, const struct selection *selection,
                     const struct view_options *options);
