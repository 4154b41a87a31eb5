/* What every part of a recording starts with: what was recorded, where and how. */
#pragma once

#include "record/source/perf/setup.h"

/* Puts the META, LABEL and EVENT records, and a WARNING for each of the setup's notices. */
void header_put(struct sink *sink, const struct options *options, const struct setup *setup);
/* The command as one line; "" if there is none. */
char *header_command(const struct options *options) NEVER_NULL;
