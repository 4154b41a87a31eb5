/* --archive: one recording with all the inputs, and their names, lines and hot code. */
#pragma once

#include "libsample/base/error.h"
#include "libsample/base/vec.h"

#include <stdio.h>

struct symbols;

/* `out` must have a descriptor. Adds to `warnings`. */
MUST_CHECK bool archive_inputs(FILE *out, const string_vec *inputs, struct symbols *symbols,
                               string_vec *warnings, struct error *error);
