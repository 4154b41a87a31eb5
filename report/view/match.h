/* Decides which functions of two profiles are the same one, across rebuilds and moves. */
#pragma once

#include "report/view/diff.h"

/* Gives the diff one named, empty row for each distinct function, and fills in `row_of_old` and
 * `row_of_new`. */
void match_functions(struct diff *diff, const struct profile *old, const struct profile *new);
