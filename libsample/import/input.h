/* Reads an import_source from front to back, in pieces of any size. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/import/import.h"

struct input {
    int fd;        /* -1 once it has ended */
    uint64_t most; /* bytes that may still be read from it */
    int error;     /* the errno that ended it, or 0 */
    struct buffer held;
    size_t used;    /* of `held` */
    uint64_t lines; /* that input_line has given */
};

struct input input_from(const struct import_source *source);
void input_free(struct input *input);
/* Reads until `size` bytes are at hand, or to the end. Returns how many are, which may be more. */
size_t input_fill(struct input *input, size_t size);
/* Returns how many of the bytes were there. */
uint64_t input_skip(struct input *input, uint64_t size);
/* Gives the next line of a text, without its end, to be freed; or NULL after the last. */
MUST_CHECK bool input_line(struct input *input, char **line, struct error *error);
/* Fails if a read did. */
MUST_CHECK bool input_check(const struct input *input, struct error *error);
/* Mixes bytes into the id of an imported run. */
uint64_t input_hash(uint64_t hash, const void *bytes, size_t size);

/* Valid until the next fill or skip. */
static inline uint8_t *input_next(const struct input *input)
{
    return input->held.at + input->used;
}
