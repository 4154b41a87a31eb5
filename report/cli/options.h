/* Turns oprep's command line into a request. */
#pragma once

#include "report/cli/reports.h"

/* Sets `answered` if it printed help or the version, and there is no more to do. The error's code
 * is EINVAL for bad usage. The request needs freeing either way. */
MUST_CHECK bool options_read(int argc, char **argv, struct request *request, bool *answered,
                             struct error *error);
void request_free(struct request *request);
