#include "libsample/import/input.h"

#include <errno.h>

enum {
    READ_SIZE = 256 << 10
};

struct input input_from(const struct import_source *source)
{
    struct input input = {source->fd, UINT64_MAX};
    vec_reserve(&input.held, 1);
    if (source->start.len)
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
