/* --archive: one recording with all the inputs, and their names, lines and hot code. */
#pragma once

#include "report/model/request.h"

#include <stdio.h>

/* `out` must have a descriptor. Adds to `warnings`. */
MUST_CHECK bool archive_write(FILE *out, const struct request *request, string_vec *warnings,
                              struct error *error);
