/* Annotated text: the columns of samples and percentages to its left, and copies of whole files. */
#pragma once

#include "report/out/report.h"
#include "report/view/annotate/listing.h"

struct margin {
    FILE *out;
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

/* For --output-dir: copies each source file in which the listings have lines with samples. A copy's
 * line N is the original's line N. */
MUST_CHECK bool copies_write(const struct report *report, struct annotator *annotator,
                             struct error *error);
