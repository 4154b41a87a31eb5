/* --source and --assembly. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"

#include <stdio.h>

enum {
    ANNOTATE_KEEP = 0
};

/* What cannot be annotated gets a warning in the profile. */
MUST_CHECK bool annotate_write(FILE *out, struct profile *profile, const struct request *request,
                               struct error *error);
