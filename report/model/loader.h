/* Builds a profile: a sink that merges and sums records as they stream by. */
#pragma once

#include "libsample/format/reader.h"
#include "report/model/profile.h"
#include "report/model/request.h"

struct loader;

/* `keep` is an or of enum keep; what the request needs (--by, --inline, filters) is added. The
 * request and the selection must outlive the loader. */
struct loader *loader_new(const struct request *request, const struct selection *selection,
                          unsigned keep);
void loader_free(struct loader *loader);

/* Reads every input of the selection. Fails, too, if there are samples and the filters pass none;
 * the error then lists what the recordings hold. */
MUST_CHECK bool loader_read(struct loader *loader, struct error *error);

/* Or feed it by hand: begin an input, put its records, and, if it ever ends, end it. */
struct sink *loader_begin(struct loader *loader, const char *path);
void loader_end(struct loader *loader, const struct reader_faults *faults);

/* Names what is new, applies the filters and draws up the warnings. The profile is the loader's,
 * and holds until the next record; rows keep their positions from call to call, cells apart. */
struct profile *loader_profile(struct loader *loader);
/* Drops the samples so far, and keeps all definitions. */
void loader_forget_samples(struct loader *loader);
