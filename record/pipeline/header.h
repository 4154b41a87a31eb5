/* What every part of a recording starts with: what was recorded, where and how. */
#pragma once

#include "record/pipeline/options.h"

/* Puts the META, LABEL and EVENT records, and a WARNING for each of the sources' notices. */
void header_put(struct sink *sink, const struct session_options *options,
                const struct declaration *declared);
/* Puts what is known only at the end of a file: the limits on the target's CPUs, and its peak RSS.
 */
void header_put_measured(struct sink *sink, const struct source_totals *measured);
/* The command as one line; "" if there is none. */
char *header_command(const struct target_options *options) NEVER_NULL;
