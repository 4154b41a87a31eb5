/* The columns of samples and percentages to the left of annotated text. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"

#include <stdio.h>

struct gutter {
    FILE *out;
    const struct profile *profile;
    const struct request *request;
    bool colour;
};

/* Starts a line, up to its colon. `amounts` may be NULL. The line is coloured by its part in
 * `function`, which may be NULL too. */
void gutter_begin(const struct gutter *gutter, const struct amount *amounts,
                  const struct amount *function);
void gutter_end(const struct gutter *gutter);
/* "total:   1047 99.0539" */
void gutter_total(const struct gutter *gutter, const struct amount *amounts);
/* Untrusted source text, with its tabs. */
void gutter_text(const struct gutter *gutter, const char *text);
