/* oprec --list-events. */
#pragma once

#include "libsample/base/error.h"

#include <stdio.h>

enum event_format {
    EVENT_FORMAT_TEXT,
    EVENT_FORMAT_CSV,
    EVENT_FORMAT_JSON,
};

/* Prints the events whose name, source or description holds the pattern, or whose name matches it
 * as a glob, in any letter case; NULL lists all. Fails if none does. */
MUST_CHECK bool event_list(FILE *out, const char *pattern, enum event_format format,
                           struct error *error);
