/* oprec --list-events. */
#pragma once

#include "libsample/base/error.h"

#include <stdio.h>

enum output_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
};

/* Prints the events whose name, source or description holds the pattern, or whose name matches it
 * as a glob, in any letter case; NULL lists all. Fails if none does. */
MUST_CHECK bool event_list(FILE *out, const char *pattern, enum output_format format,
                           struct error *error);
