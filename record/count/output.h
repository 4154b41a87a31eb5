/* Where counts are printed: stderr, stdout for "-", or a file. */
#pragma once

#include "record/count/options.h"

#include <stdio.h>

struct count_output {
    const struct count_options *options;
    int fd;
    FILE *file;   /* writes to `fd` through process_write */
    bool created; /* by us */
    bool used;
    int write_error;
};

/* Makes sure that it can be written, and leaves what it holds alone. A recording is refused.
 * The output must not move while it is open. */
MUST_CHECK bool count_output_open(struct count_output *output, const struct count_options *options,
                                  struct error *error);
/* Call before each print: the first empties the file, unless appending. Returns whether what comes
 * is the first thing in it. */
bool count_output_begin(struct count_output *output);
/* Fails if any write did. A file that we created and never used is removed. */
MUST_CHECK bool count_output_close(struct count_output *output, struct error *error);
