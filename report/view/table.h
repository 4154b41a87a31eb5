/* Flat reports: the samples of each image, symbol, line or address, sorted. */
#pragma once

#include "report/model/request.h"
#include "report/view/groups.h"

/* Whatever does not tell rows of this view apart is NO_ID. */
struct row {
    uint32_t group;
    uint32_t application; /* a process that runs it; NO_ID if several programs do */
    uint32_t image;       /* the `first` of its path */
    uint32_t function;
    uint32_t frame;         /* one that has the row's line or address */
    uint32_t parent;        /* the row that this one is a part of, which comes before it */
    struct amount *amounts; /* one for each event */
};

typedef VEC(struct row) row_vec;

struct table {
    enum view_kind view;
    struct groups groups;
    row_vec rows; /* sorted, each row's parts after it; less those under the threshold */
    struct amount *amounts;
};

/* VIEW_SUMMARY: images; in text, as parts of applications or groups. VIEW_SYMBOLS: functions.
 * VIEW_DETAILS: functions, whose parts are addresses. VIEW_LINES: the lines of each function. */
void table_build(struct table *table, const struct profile *profile, const struct request *request,
                 enum view_kind view);
void table_free(struct table *table);

/* What the percentages of an event are of: all that passed the filters, or with -% all there is. */
static inline struct amount table_whole(const struct profile *profile,
                                        const struct request *request, size_t event)
{
    const struct profile_event *of = &profile->events.at[event];
    return request->global_percent ? of->recorded : of->total;
}

/* Whether the amounts, one for each event, reach `percent` in any. */
bool table_reaches(const struct profile *profile, const struct request *request,
                   const struct amount *amounts, double percent);
/* Heaviest first: by the first event, then the next. */
int amounts_order(const struct amount *a, const struct amount *b, size_t events);
/* By --sort, then by weight; reversed by -r. */
int rows_order(const struct row *a, const struct row *b, const struct profile *profile,
               const struct request *request);
/* By function, image and address: for rows that are otherwise equal. */
int rows_tiebreak(const struct row *a, const struct row *b, const struct profile *profile);
