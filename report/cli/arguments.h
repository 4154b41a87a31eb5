/* oprep's plain arguments: recordings, profile specifications, and opreport's { } { }. */
#pragma once

#include "report/cli/reports.h"

struct arguments {
    string_vec words;
    string_vec inputs; /* --input */
    string_vec old;    /* --diff */
    char *session_dir; /* or NULL */
};

/* Sets the request's selections, and `diff`. The error's code is EINVAL for bad usage. */
MUST_CHECK bool arguments_apply(const struct arguments *arguments, struct request *request,
                                struct error *error);
void arguments_free(struct arguments *arguments);
