/* The profile as the page carries it. web/profile.js is the reader, and lists the fields. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/out/page/excerpts.h"

struct payload {
    const struct report *report; /* its diff is the inclusive one, where there are stacks */
    const struct diff *self_diff;
    struct flame flame;
    struct excerpts excerpts;
    struct interner images; /* paths, numbered as the page numbers them */
    struct interner span_names;
    size_t spans; /* how many are selected, whether or not there is room for them */
};

/* The numbers: columns of varints, deflated. Fills the last three members, so it comes first. */
void payload_columns(struct payload *payload, struct buffer *packed);
/* All the text, as JSON. */
char *payload_description(const struct payload *payload) NEVER_NULL;

/* web/index.html with its styles and scripts inside it, as `embed` makes it at build time. */
extern const unsigned char page_template[];
