/* Whether what the user has typed names a function: as its author would say it, or as any report
 * prints it. */
#pragma once

#include "report/model/profile.h"

#include <regex.h>

/* Each item is a name or a glob. */
bool items_name(const string_vec *items, const struct profile *profile,
                const struct profile_function *function);
/* The expression may match a part of the whole name, or all of a shorter way to say it. */
bool pattern_names(const regex_t *pattern, const struct profile_function *function);
/* The line that a lambda has in its short name; 0 for other functions. */
uint32_t lambda_line(const struct profile *profile, const struct profile_function *function);
