/* Where counts are printed: stderr, stdout for "-", or a file. */
#pragma once

#include "record/options.h"

#include <stdio.h>

struct outlet {
    const struct options *options;
    FILE *file;
    bool created; /* by us */
    bool used;
    int write_error;
};

/* Makes sure that it can be written, and leaves what it holds alone. A recording is refused. */
MUST_CHECK bool outlet_open(struct outlet *outlet, const struct options *options,
                            struct error *error);
/* Call before each print: the first empties the file, unless appending. Returns whether what comes
 * is the first thing in it. */
bool outlet_begin(struct outlet *outlet);
void outlet_flush(struct outlet *outlet);
/* Fails if any write did. A file that we created and never used is removed. */
MUST_CHECK bool outlet_close(struct outlet *outlet, struct error *error);
