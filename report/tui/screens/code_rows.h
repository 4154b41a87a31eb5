/* The rows of one function's source or assembly. */
#pragma once

#include "report/tui/screen.h"
#include "report/view/annotate/listing.h"

/* All zeros is empty. It holds as long as the subset does. */
struct code_rows {
    listing_row_vec all;     /* the listing's own */
    string_vec notes;        /* what is missing or doubtful */
    struct listing *listing; /* NULL if the function has no samples; amounts are self and total */
    /* An inlined function is shown within its caller, and this is its own hottest line there. */
    struct source_line inlined_at;

    struct selection selection;
    struct annotate_options options;
    struct annotator annotator;
};

/* Without the source, the assembly takes its place; without that too, bare line numbers do. */
void code_rows_build(struct code_rows *rows, const struct browser *browser, uint64_t function,
                     bool assembly);
void code_rows_free(struct code_rows *rows);
