/* The columns that several tables share. Each function adds cells to the table's last row. */
#pragma once

#include "report/view/table.h"
#include "report/view/wording.h"

enum {
    NUMBER_WIDTH = 9,
    PATH_WIDTH = 25,
};

/* Each is an array with an item for every event. All but the first may be NULL. */
struct row_amounts {
    const struct amount *own, *total;
    const struct amount *running; /* for people: the sum of `own` over the rows so far */
    const struct amount *whole;   /* what people's percentages are of, unless -% is given */
    bool quiet;                   /* large percentages get no colour */
};

/* One length, or several of about one length. */
struct length {
    uint64_t mean, count;
};

/* In ns. A percentile is the shortest length that at least that share does not exceed. */
struct durations {
    uint64_t count, total, median, p99, longest;
    VEC(struct length) lengths; /* until they are finished */
};

void durations_add(struct durations *durations, uint64_t count, uint64_t total, uint64_t longest);
/* Works out the percentiles, and frees the lengths. */
void durations_finish(struct durations *durations);

void put_amounts(struct table *table, const struct row_amounts *amounts);
void put_durations(struct table *table, const struct durations *durations);
/* Its name and image, and its place. Returns the cell of the name, valid until the next is put. */
struct table_cell *put_function(struct table *table, const struct row *row);
/* The address, file and line, as far as the options ask for them. */
void put_place(struct table *table, const struct row *row);
/* What --by has split the row by. `id` is NO_ID in a row that is of no one group. */
void put_group(struct table *table, uint32_t id);
/* For machines, if the selection has both kinds of thread. */
void put_idle(struct table *table, const struct row *row);

/* An image's name or path; "" for NO_ID. */
const char *image_text(const struct table *table, uint32_t image);
/* A group's label, cut to `width` unless that is 0; "" for NO_ID. */
const char *group_text(struct table *table, uint32_t id, int width);

static inline bool shows_paths(const struct table *table)
{
    return table->audience != FOR_PEOPLE || table->print->long_filenames;
}

/* Makes the row one about this function, unless that is NO_ID. */
static inline void row_set_function(struct row *row, const struct selection *selection,
                                    uint32_t function)
{
    row->function = function;
    if (function != NO_ID)
        row->image = selection->images.at[selection->functions.at[function].image].first;
}

static inline bool has_event_flag(const struct selection *selection, uint32_t flag)
{
    vec_each (event, &selection->events)
        if (event->is.flags & flag)
            return true;
    return false;
}
