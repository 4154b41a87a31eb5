/* --format=jsonl: rows for a database. docs/fleet.md gives the keys. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"

#include <stdio.h>

enum {
    JSONL_KEEP = KEEP_RUN | KEEP_PART | KEEP_SECONDS
};

MUST_CHECK bool jsonl_write(FILE *out, struct profile *profile, const struct request *request,
                            struct error *error);
