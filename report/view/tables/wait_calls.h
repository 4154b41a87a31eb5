/* The system calls and targets of a row of --waits, as parts of it that follow its wakers. */
#pragma once

#include "report/view/table.h"

/* What the waits of one cell add to a row. */
struct cell_waits {
    uint32_t row;
    uint64_t count, total;
};

/* `waits` has an entry for each of the selection's cells. Call it before table_arrange. */
void wait_calls_offer(struct table *table, const struct cell_waits *waits);
/* For JSON the row's calls as parts, and for people the largest as remarks. */
void wait_calls_put(struct table *table, const struct row *wait);
/* For CSV: the largest, as cells of the row itself. */
void wait_calls_put_largest(struct table *table, const struct row *wait);

static inline bool row_is_call(const struct row *row)
{
    return row->is_part && row->section;
}
