/* Loads what a request needs, and writes the report that it asks for. */
#pragma once

#include "report/cli/reports.h"

struct outcome {
    string_vec warnings, notes; /* for stderr */
    enum gate_result gate;
    char *why; /* unless the gate is passed */
};

/* Write errors are left on the stream. */
MUST_CHECK bool outputs_write(FILE *out, const struct request *request, struct outcome *outcome,
                              struct error *error);
void outcome_free(struct outcome *outcome);
