/* Builds a profile: a sink that merges and sums records as they stream by. */
#pragma once

#include "libsample/format/reader.h"
#include "report/model/profile.h"

struct loader;

/* Both arguments must outlive the loader. */
struct loader *loader_new(const struct load_options *options, const struct operands *operands);
void loader_free(struct loader *loader);

/* Reads every input of the operands. */
MUST_CHECK bool loader_read(struct loader *loader, struct error *error);

/* The same for the two sides of a diff. An image gets inlined frames only if both sides have them.
 */
MUST_CHECK bool loader_read_pair(struct loader *old, struct loader *new, struct error *error);

/* Or feed it by hand: begin an input, put its records, and, if it ever ends, end it. */
struct sink *loader_begin(struct loader *loader, const char *path);
void loader_end(struct loader *loader, const struct reader_faults *faults);

/* Names what is new. The profile is the loader's, and stays as it is until the loader is next given
 * a record or an order. Rows keep their positions from call to call. */
const struct profile *loader_profile(struct loader *loader);
/* Adds KEEP_INLINES or KEEP_FOREIGN to a profile that has whole stacks. Returns whether that is
 * new. */
bool loader_keep_more(struct loader *loader, unsigned keep);
/* Drops the samples so far, and keeps all definitions. */
void loader_forget_samples(struct loader *loader);
