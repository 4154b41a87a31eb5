/* The columns of samples and percentages to the left of annotated text. */
#pragma once

#include "report/out/report.h"

struct margin {
    FILE *out;
    const struct selection *selection;
    const struct report *report;
    bool colour;
};

/* Starts a line, up to its colon. `amounts` may be NULL. The line is coloured by its part in
 * `function`, which may be NULL too. */
void margin_begin(const struct margin *margin, const struct amount *amounts,
                  const struct amount *function);
void margin_end(const struct margin *margin);
/* "total:   1047   99.05" */
void margin_total(const struct margin *margin, const struct amount *amounts);
/* Untrusted source text, with its tabs. */
void margin_text(const struct margin *margin, const char *text);
