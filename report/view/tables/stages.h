/* The stages of pipelines and pools, as the table that follows --processes. */
#pragma once

#include "report/view/stages.h"
#include "report/view/table.h"

void put_stages(struct table *processes, const stage_vec *stages);
/* Adds a stage's shares to the last row. They are null if `stage` is NULL, and people see them
 * only if `titled`. */
void put_stage_shares(struct table *table, const struct stage *stage, bool titled);
