/* The profile as the page carries it. web/profile.js is the reader, and lists the fields. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/page/excerpts.h"

struct payload {
    const struct picture *picture;
    struct flame flame;
    struct excerpts excerpts;
    struct interner images; /* paths, numbered as the page numbers them */
};

/* The numbers: columns of varints, deflated. Fills `images`, so it comes first. */
void payload_columns(struct payload *payload, struct buffer *packed);
/* All the text, as JSON. */
char *payload_description(const struct payload *payload) NEVER_NULL;
