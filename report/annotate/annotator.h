/* What the parts of the annotator share. Others use listing.h. */
#pragma once

#include "libsample/code/lines.h"
#include "report/annotate/files.h"
#include "report/annotate/listing.h"

struct annotator {
    struct profile *profile;
    const struct request *request;
    VEC(struct listing) listings;
    VEC(struct amount *) amounts; /* all that were handed out */
    struct source_files files;
    struct map checked; /* the pairs of image and file that have had their warnings */
};

/* Adds one amount for each event, starting from zeros where `*sum` is NULL. */
void annotator_sum(struct annotator *annotator, struct amount **sum, const struct amount *more);
/* The level of the chain that samples are charged to; `file` is "" and `line` 0 if there is none.
 */
struct source_line annotator_charged(const struct annotator *annotator, struct inline_chain chain);
/* Reads a file that the image was built from, and warns if it is missing or has changed since. */
const struct source_file *annotator_open(struct annotator *annotator, uint32_t image,
                                         const char *name);
