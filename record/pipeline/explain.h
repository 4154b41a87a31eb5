/* oprec --why: runs oprep on the finished recording. */
#pragma once

#include "libsample/base/error.h"

/* Fails if the output is something that oprep could not read back, such as a pipe. */
MUST_CHECK bool explain_check_output(const char *path, struct error *error);
/* Has oprep print its diagnosis on stderr, and waits for that. `operand` names the recording. */
MUST_CHECK bool explain(char *operand, bool verbose, struct error *error);
