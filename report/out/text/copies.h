/* --output-dir: an annotated copy of each source file that has samples. */
#pragma once

#include "report/out/text/margin.h"
#include "report/view/annotate/listing.h"

typedef VEC(struct listing *) listing_vec;

/* The listings have their source. A copy's line N is the original's line N. */
MUST_CHECK bool copies_write(struct margin margin, struct annotator *annotator,
                             const listing_vec *listings, struct error *error);
