/* The reports that print tables. Write errors are left on the stream for the caller to find. */
#pragma once

#include "report/model/request.h"
#include "report/view/diff.h"

#include <stdio.h>

/* Text. The header is printed apart from the tables, but for a diff's. */
void text_header(FILE *out, const struct profile *profile, bool full);
void text_headers_compared(FILE *out, const struct profile *old, const struct profile *new);
void text_summary(FILE *out, const struct profile *profile, const struct request *request);
/* --symbols, --details and --lines. */
void text_symbols(FILE *out, const struct profile *profile, const struct request *request);
void text_callgraph(FILE *out, const struct profile *profile, const struct request *request);
void text_tree(FILE *out, const struct profile *profile, const struct request *request);

struct comparison {
    const struct profile *old;
    const struct diff *diff;
};

void text_diff(FILE *out, const struct profile *profile, const struct request *request,
               struct comparison comparison);

/* Any view, or the comparison if its `diff` is set. */
void json_write(FILE *out, const struct profile *profile, const struct request *request,
                struct comparison comparison);
void csv_write(FILE *out, const struct profile *profile, const struct request *request,
               struct comparison comparison);

void folded_write(FILE *out, const struct profile *profile, const struct request *request);
