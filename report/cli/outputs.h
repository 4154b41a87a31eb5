/* Loads what a request needs, and writes the report that it asks for. */
#pragma once

#include "report/model/request.h"

#include <stdio.h>

struct outcome {
    string_vec warnings; /* for stderr */
    char *gate;          /* why --fail-above fails, or NULL */
};

/* For every view but --live. Write errors are left on the stream. */
MUST_CHECK bool outputs_write(FILE *out, const struct request *request, struct outcome *outcome,
                              struct error *error);
void outcome_free(struct outcome *outcome);
