/* CPUs used, GHz, instructions per cycle, miss rates and rates per second. */
#pragma once

#include "record/count/sheet.h"

/* Sets the ratio of each cell for which the row has the other half. */
void ratios_fill(const struct sheet *sheet, struct sheet_cell *cells);
