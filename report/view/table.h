/* Flat reports: the samples of each image, symbol, line or address, sorted. */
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
    uint32_t parent;        /* the row that this one is a part of, which comes before it */
    struct amount *amounts; /* one for each event; with --inclusive, their totals follow */
};

typedef VEC(struct row) row_vec;

struct table {
    struct groups groups;
    row_vec rows; /* sorted, each row's parts after it; less those under the threshold */
    struct amount *amounts;
};

/* The rows are those of the options' level. Addresses are parts of their functions, and lines are
 * told apart by function too. With `nested`, images are parts of applications or groups. */
void table_build(struct table *table, const struct selection *selection,
                 const struct view_options *options, bool nested);
void table_free(struct table *table);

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
/* Heaviest first: by the first event, then the next. */
int amounts_order(const struct amount *a, const struct amount *b, size_t events);
/* By --sort, then by weight; reversed by -r. */
int rows_order(const struct row *a, const struct row *b, const struct selection *selection,
               const struct view_options *options);
/* By function, image and address: for rows that are otherwise equal. */
int rows_tiebreak(const struct row *a, const struct row *b, const struct selection *selection);
