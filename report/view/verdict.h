/* What a comparison comes to, and how far it can be trusted. */
#pragma once

#include "report/view/diff.h"

/* Why it fails --fail-above=`percent`, or NULL if it passes. The caller frees it. */
char *verdict_gate(const struct diff *diff, double percent);
/* Adds to the new profile's warnings those of the old, and those of the comparison itself. */
void verdict_warn(const struct diff *diff, const struct profile *old, struct profile *new);
