/* The rows of one function's source or assembly. */
#pragma once

#include "report/tui/screen.h"
#include "report/view/annotate/listing.h"

enum code_row_kind {
    CODE_PLACE, /* the name of the file that the next lines are from */
    CODE_LINE,
    CODE_INSTRUCTION,
};

struct code_row {
    enum code_row_kind kind;
    const struct listing_line *line;
    const struct listing_instruction *instruction; /* in assembly, the one that it goes with */
    struct amount self, total;
};

/* All zeros is empty. It holds as long as the subset does. */
struct code_rows {
    VEC(struct code_row) all;
    string_vec notes;        /* what is missing or doubtful */
    struct listing *listing; /* NULL if the function has no samples; amounts are self and total */
    /* An inlined function is shown within its caller, and this is its own hottest line there. */
    struct listing_line inlined_at;

    struct selection selection;
    struct annotate_options options;
    struct annotator *annotator;
};

/* Without the source, the assembly takes its place; without that too, bare line numbers do. */
void code_rows_build(struct code_rows *rows, const struct browser *browser, uint64_t function,
                     bool assembly);
void code_rows_free(struct code_rows *rows);
