/* --format=pprof. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"

#include <stdio.h>

enum {
    PPROF_KEEP = KEEP_RUN
};

/* `out` must have a descriptor. */
MUST_CHECK bool pprof_write(FILE *out, struct profile *profile, const struct request *request,
                            struct error *error);
