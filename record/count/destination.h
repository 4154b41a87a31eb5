/* Where counts are printed: stderr, stdout for "-", or a file. */
#pragma once

#include "record/options.h"

#include <stdio.h>

struct destination {
    const struct options *options;
    FILE *file;
    bool created; /* by us */
    bool used;
    int write_error;
};

/* Makes sure that it can be written, and leaves what it holds alone. A recording is refused. */
MUST_CHECK bool destination_open(struct destination *destination, const struct options *options,
                                 struct error *error);
/* Call before each print: the first empties the file, unless appending. Returns whether what comes
 * is the first thing in it. */
bool destination_begin(struct destination *destination);
void destination_flush(struct destination *destination);
/* Fails if any write did. A file that we created and never used is removed. */
MUST_CHECK bool destination_close(struct destination *destination, struct error *error);
