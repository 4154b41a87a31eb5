/* The colours of a static flame graph: those of web/palette.js on a light background. */
#pragma once

#include "report/page/flame.h"

/* All are 0xRRGGBB. The name varies the shade, so that a function looks the same wherever it is. */
unsigned colour_of_kind(enum flame_kind kind, const char *name);
/* Full red or blue at a doubling or halving; faded below 1% of the whole, where noise rules. */
unsigned colour_of_change(double old, double new, double whole);
