/* What --memory tells people above and below its rows. */
#pragma once

#include "report/view/memory/accounts.h"
#include "report/view/table.h"

/* The peaks, and what they leave unexplained. */
void memory_add_opening(struct table *table, const struct accounts *accounts);
/* The curves of one run, on one scale. */
void memory_add_chart(struct table *table, const struct run_reading *reading,
                      const struct run_memory *run);
/* What grows, and the commands that show more. `of_first` is the account of the first row, or NULL.
 */
void memory_add_notes(struct table *table, const struct accounts *accounts,
                      const struct account *of_first);

static inline const char *plus_or_minus(const struct table *table)
{
    return table->print->unicode ? "±" : "+-";
}
