#include "libsample/import/input.h"

#include "libsample/base/text.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READ_SIZE = 256 << 10,
    LINE_MAX_BYTES = 16 << 20,
};

struct input input_from(const struct import_source *source)
{
    struct input input = {source->fd, UINT64_MAX};
    vec_reserve(&input.held, 1);
    buffer_add(&input.held, source->start.at, source->start.len);
    return input;
}

void input_free(struct input *input)
{
    buffer_free(&input->held);
}

size_t input_fill(struct input *input, size_t size)
{
    struct buffer *held = &input->held;
    while (held->len - input->used < size && input->fd >= 0) {
        if (input->used)
            memmove(held->at, input_next(input), held->len - input->used);
        held->len -= input->used;
        input->used = 0;
        vec_reserve(held, held->len + READ_SIZE);
        ssize_t got = read(input->fd, held->at + held->len,
                           input->most < READ_SIZE ? input->most : READ_SIZE);
        if (got > 0) {
            held->len += (size_t)got;
            input->most -= (size_t)got;
        } else if (!got || errno != EINTR) {
            input->error = got ? errno : 0;
            input->fd = -1;
        }
    }
    return held->len - input->used;
}

uint64_t input_skip(struct input *input, uint64_t size)
{
    uint64_t left = size;
    for (size_t have; left && (have = input_fill(input, 1));) {
        size_t step = have < left ? have : (size_t)left;
        input->used += step;
        left -= step;
    }
    return size - left;
}

bool input_check(const struct input *input, struct error *error)
{
    return !input->error || error_set(error, input->error, "%s", strerror(input->error));
}

uint64_t input_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = map_hash(hash + ((const uint8_t *)bytes)[i] + 1);
    return hash;
}

/* The length of the next line, and of its end: LF, CRLF, CR or, last of all, nothing. */
static size_t measure_line(struct input *input, size_t *end_size)
{
    size_t length = 0, have;
    while ((have = input_fill(input, length + 1)) > length && length <= LINE_MAX_BYTES) {
        const uint8_t *text = input_next(input);
        while (length < have && text[length] != '\n' && text[length] != '\r')
            length++;
        if (length < have)
            break;
    }
    have = input_fill(input, length + 2);
    *end_size = have > length;
    *end_size += have >= length + 2 && !memcmp(input_next(input) + length, "\r\n", 2);
    return length;
}

bool input_each_line(struct input *input, bool (*take)(void *context, char *line, struct error *),
                     void *context, struct error *error)
{
    while (input_fill(input, 1)) {
        input->lines++;
        size_t end_size, length = measure_line(input, &end_size);
        const uint8_t *text = input_next(input);
        if (length > LINE_MAX_BYTES)
            return error_set(error, 0, "line %" PRIu64 " is longer than %d bytes", input->lines,
                             LINE_MAX_BYTES);
        if (memchr(text, 0, length))
            return error_set(error, 0, "line %" PRIu64 " has a zero byte: this is not text",
                             input->lines);
        if (input->error)
            break;
        AUTO_FREE char *line = must_memdup(text, length);
        input->lacks_line_end = !end_size;
        input->used += length + end_size;
        if (!take(context, line, error))
            return error_prefix(error, "line %" PRIu64, input->lines);
    }
    return input_check(input, error);
}

/* The length of a code that sets the colour or clears to the line's end, as grep writes; or 0. */
static size_t colour_code_length(const char *text)
{
    if (!starts_with(text, "\033["))
        return 0;
    size_t length = 2 + strspn(text + 2, "0123456789;:");
    return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

char *input_clean(char *line)
{
    char *to = line + strcspn(line, "\033\xc2\xef");
    for (const char *from = to; *from;) {
        size_t dropped = starts_with(from, "\xef\xbb\xbf") ? 3 : colour_code_length(from);
        if (dropped) {
            from += dropped;
        } else if (starts_with(from, "\xc2\xa0")) {
            *to++ = ' ';
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return line;
}
