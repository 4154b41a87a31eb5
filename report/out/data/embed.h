/* Puts the SYMBOL, LINE and CODE records that let a frame be annotated without its binary. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/format/record.h"

struct embedder {
    struct sink *sink;
    struct symbols *symbols;
    struct sources *sources;
    struct interner done; /* what has been put; starts as zeros */
    uint64_t part;        /* names are put once in each part, lines and code once in all */
};

/* An image: its row in the part being written, and its id in `symbols`. */
struct embedded_image {
    uint32_t row, id;
};

/* The function that holds the offset, and the lines of the offset and of the function's start. */
void embed_frame(struct embedder *embedder, struct embedded_image image, uint64_t offset);
/* That function's code, the lines of all its instructions, and the names of what it calls. */
void embed_code(struct embedder *embedder, struct embedded_image image, uint64_t offset);
/* Whether embed_frame puts the image's names. If not, the stored ones are all there is. */
bool embed_names_image(struct embedder *embedder, uint32_t id);
