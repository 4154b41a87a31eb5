/* --baseline and --baseline-command: the options of the runs that take turns with the command's. */
#pragma once

#include "record/pipeline/options.h"

/* Splits the line of --baseline-command into `words`, which it replaces. */
MUST_CHECK bool baseline_split(const char *line, string_vec *words, struct error *error);
/* Gives `options` a baseline, which takes `words` over. They are its whole command if `is_whole`,
 * and else a program that gets the command's arguments. */
MUST_CHECK bool baseline_add(struct session_options *options, string_vec *words, bool is_whole,
                             struct error *error);
void baseline_free(struct session_options *baseline);
