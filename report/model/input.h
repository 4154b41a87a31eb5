/* Reads any input that oprep knows (our format, perf.data, folded text) into a sink. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/format/reader.h"

struct search;

/* `path` may be "-" for stdin, or name a pipe. Errors name the path. Damage is no error: it is
 * counted in `faults`. An empty input fails with ENODATA. */
MUST_CHECK bool input_stream(const char *path, const struct search *search, struct sink *sink,
                             struct reader_faults *faults, struct error *error);
/* The order in which to read the inputs: as given, but with the rotated files of each run together
 * and oldest first, so that a wait's pieces can be joined. The caller frees it. */
uint32_t *input_order(const string_vec *paths) NEVER_NULL;
/* How messages call the input. */
const char *input_name(const char *path);
/* Appends a warning for each kind of fault. */
void input_warn_of_faults(const char *name, const struct reader_faults *faults,
                          string_vec *warnings);
