/* The text that `perf script` prints: a line for each sample, and under it the frames of its stack.
 */
#pragma once

#include "libsample/import/input.h"

/* Looks at the first lines, and leaves them to be read. */
bool script_recognises(struct input *input);
MUST_CHECK bool script_import(struct input *input, struct sink *sink, struct error *error);
