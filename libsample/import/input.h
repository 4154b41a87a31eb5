/* Reads an import_source from front to back, in pieces of any size. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/import/import.h"

struct input {
    int fd;        /* -1 once it has ended */
    uint64_t most; /* bytes that may still be read from it */
    int error;     /* the errno that ended it, or 0 */
    struct buffer held;
    size_t used;         /* of `held` */
    uint64_t lines;      /* that input_each_line has given */
    bool lacks_line_end; /* the last of those does */
};

struct input input_from(const struct import_source *source);
void input_free(struct input *input);
/* Reads until `size` bytes are at hand, or to the end. Returns how many are, which may be more. */
size_t input_fill(struct input *input, size_t size);
/* Returns how many of the bytes were there. */
uint64_t input_skip(struct input *input, uint64_t size);
/* Lends each line of a text to `take`, without its end. An error gets the line's number. */
MUST_CHECK bool input_each_line(struct input *input,
                                bool (*take)(void *context, char *line, struct error *),
                                void *context, struct error *error);
/* Undoes what saving or pasting does to a line, in place: it drops byte order marks and a
 * terminal's colour codes, and turns no-break spaces into blanks. */
char *input_clean(char *line);
/* Fails if a read did. */
MUST_CHECK bool input_check(const struct input *input, struct error *error);
/* Mixes bytes into the id of an imported run. */
uint64_t input_hash(uint64_t hash, const void *bytes, size_t size);

/* Valid until the next fill or skip. */
static inline uint8_t *input_next(const struct input *input)
{
    return input->held.at + input->used;
}
