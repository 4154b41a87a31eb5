/* Flat reports: the samples of each image, symbol, line or address, sorted. */
#pragma once

#include "report/model/request.h"
#include "report/view/groups.h"

/* Whatever does not tell rows of this view apart is NO_ID. */
struct row {
    uint32_t group;
    uint32_t application; /* a process that runs it */
    uint32_t image;       /* the `first` of its path */
    uint32_t function;
    uint32_t frame;         /* one that has the row's line or address */
    uint32_t parent;        /* the row that this one is a part of, which comes before it */
    struct amount *amounts; /* one for each event */
};

struct table {
    enum view_kind view;
    struct groups groups;
    VEC(struct row) rows; /* sorted, each row's parts after it; less those under the threshold */
    struct amount *amounts;
};

/* VIEW_SUMMARY: applications, or groups, whose parts are images. VIEW_SYMBOLS: functions.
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
