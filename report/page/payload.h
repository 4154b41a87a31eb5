/* The profile as the page carries it. web/profile.js is the reader, and lists the fields. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/page/flame.h"

struct payload {
    const struct picture *picture;
    struct flame flame;
    struct interner images; /* paths, numbered as the page numbers them */
    struct interner files;  /* likewise for source files */
};

/* The numbers: columns of varints, deflated. Fills `images` and `files`, so it comes first. */
void payload_columns(struct payload *payload, struct buffer *packed);
/* All the text, as JSON. */
char *payload_description(struct payload *payload) NEVER_NULL;
