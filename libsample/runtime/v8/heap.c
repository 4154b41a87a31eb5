#include "libsample/runtime/v8/heap.h"

#include "libsample/base/clock.h"
#include "libsample/base/map.h"
#include "libsample/base/text.h"

#include <sys/param.h>

enum {
    LINE_SIZE = 2048,
    LINES = 256,
    NAME_MAX_UNITS = 4096,
    PIECES_MAX = 256, /* of a string that was joined or sliced */

    /* A string's type says how it is kept. */
    SHAPE_MASK = 7,
    SHAPE_FLAT = 0,
    SHAPE_JOINED = 1,
    SHAPE_EXTERNAL = 2,
    SHAPE_SLICED = 3,
    SHAPE_FORWARDED = 5,
    IS_ONE_BYTE = 8,
    IS_UNCACHED = 16, /* an external one that does not say where its characters are */
    STRING_LENGTH = 12,
    STRING_FIRST = 16,
    STRING_SECOND = 24,
};

/* A read from another process costs much the same for a word as for a line. */
struct v8_line {
    uint64_t address, read_at;
    bool is_readable;
    uint8_t bytes[LINE_SIZE];
};

bool v8_heap_advance(struct v8_heap *heap, uint64_t time)
{
    if (heap->lines && time <= heap->read_at)
        return false;
    heap->lines = heap->lines ?: must_calloc(LINES, sizeof *heap->lines);
    heap->is_torn = false;
    heap->read_at = MAX(time, clock_now());
    return true;
}

bool v8_read_now(const struct v8_heap *heap, uint64_t address, void *into, size_t size)
{
    return pread(heap->fd, into, size, (off_t)address) == (ssize_t)size;
}

/* A living process's memory fails to read where nothing is mapped. An ended one's is empty. */
bool v8_has_exited(const struct v8_heap *heap)
{
    return pread(heap->fd, &(char){0}, 1, 0) == 0;
}

static const uint8_t *cached(struct v8_heap *heap, uint64_t address)
{
    uint64_t start = address - address % LINE_SIZE;
    struct v8_line *line = &heap->lines[map_hash(start) % LINES];
    if (line->address != start || line->read_at != heap->read_at) {
        line->address = start;
        line->read_at = heap->read_at;
        line->is_readable = start && v8_read_now(heap, start, line->bytes, LINE_SIZE);
    }
    return line->is_readable ? line->bytes + (address - start) : NULL;
}

bool v8_read(struct v8_heap *heap, uint64_t address, void *into, size_t size)
{
    if (address >> 48)
        return false;
    if (size > LINE_SIZE)
        return v8_read_now(heap, address, into, size);
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes = cached(heap, address + done);
        if (!bytes)
            return false;
        part = MIN(size - done, LINE_SIZE - (address + done) % LINE_SIZE);
        memcpy((uint8_t *)into + done, bytes, part);
    }
    return true;
}

uint64_t v8_word(struct v8_heap *heap, uint64_t address)
{
    uint64_t word = 0;
    const uint8_t *bytes = address % sizeof word || address >> 48 ? NULL : cached(heap, address);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

bool v8_has_stayed(struct v8_heap *heap, uint64_t object, enum v8_field field, uint64_t value)
{
    uint64_t now;
    bool has_stayed =
        v8_read_now(heap, object - 1 + (uint64_t)heap->layout.at[field], &now, sizeof now) &&
        now == value;
    heap->is_torn |= !has_stayed;
    return has_stayed;
}

uint32_t v8_half(struct v8_heap *heap, uint64_t address)
{
    uint32_t half;
    return v8_read(heap, address, &half, sizeof half) ? half : 0;
}

uint32_t v8_type(struct v8_heap *heap, uint64_t object)
{
    /* The map of every map is its own map, which few other words can claim. */
    uint64_t map = v8_word_at(heap, object, 0), of_maps = v8_word_at(heap, map, 0);
    if (!v8_is_reference(of_maps) || !v8_is_reference(v8_word_at(heap, of_maps, 0)))
        return V8_NO_TYPE;
    return (uint16_t)v8_half(heap, map - 1 + (uint64_t)heap->layout.at[V8_MAP_TYPE]);
}

uint32_t v8_string_length(struct v8_heap *heap, uint64_t string)
{
    return v8_is_string(heap, string) ? v8_half(heap, string - 1 + STRING_LENGTH) : 0;
}

struct v8_piece {
    uint64_t string;
    uint32_t from, count;
};

static bool read_flat(struct v8_heap *heap, uint64_t start, uint32_t type, struct v8_piece piece,
                      v8_text *text)
{
    size_t width = type & IS_ONE_BYTE ? 1 : 2, before = text->len;
    vec_reserve(text, before + piece.count);
    uint16_t *units = text->at + before;
    if (!v8_read(heap, start + piece.from * width, units, piece.count * width))
        return false;
    for (size_t i = piece.count; width == 1 && i--;)
        units[i] = ((const uint8_t *)units)[i];
    text->len += piece.count;
    return true;
}

bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
                    v8_text *text)
{
    struct v8_piece pending[PIECES_MAX + 1] = {{string, from, count}};
    for (size_t left = 1, steps = 0; left; steps++) {
        struct v8_piece piece = pending[--left];
        if (!piece.count)
            continue;
        if (steps >= PIECES_MAX ||
            (uint64_t)piece.from + piece.count > v8_string_length(heap, piece.string))
            return false;
        uint32_t type = v8_type(heap, piece.string), shape = type & SHAPE_MASK;
        uint64_t first = v8_word_at(heap, piece.string, STRING_FIRST);
        uint64_t second = v8_word_at(heap, piece.string, STRING_SECOND);
        if (shape == SHAPE_JOINED) {
            uint32_t length = v8_string_length(heap, first);
            uint32_t in_first = MIN(piece.count, length - MIN(length, piece.from));
            pending[left++] = (struct v8_piece){second, piece.from - MIN(length, piece.from),
                                                piece.count - in_first};
            pending[left++] = (struct v8_piece){first, piece.from, in_first};
        } else if (shape == SHAPE_SLICED || shape == SHAPE_FORWARDED) {
            piece.from += shape == SHAPE_SLICED ? (uint32_t)v8_integer(second) : 0;
            pending[left++] = (struct v8_piece){first, piece.from, piece.count};
        } else if (shape == SHAPE_FLAT) {
            if (!read_flat(heap, piece.string - 1 + STRING_FIRST, type, piece, text))
                return false;
        } else if (shape != SHAPE_EXTERNAL || type & IS_UNCACHED ||
                   !read_flat(heap, second, type, piece, text)) {
            return false;
        }
    }
    return true;
}

char *v8_string(struct v8_heap *heap, uint64_t string)
{
    v8_text units = {0};
    struct buffer text = {0};
    uint32_t length = v8_string_length(heap, string);
    bool is_read = v8_is_string(heap, string) &&
                   v8_string_read(heap, string, 0, MIN(length, NAME_MAX_UNITS), &units);
    for (size_t i = 0; is_read && i < units.len; i++) {
        uint32_t unit = units.at[i];
        if (unit >> 10 == 0x36 && i + 1 < units.len && units.at[i + 1] >> 10 == 0x37)
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (units.at[++i] & 0x3ff));
        text_add_character(&text, unit);
    }
    vec_free(&units);
    return is_read ? buffer_text(&text) : NULL;
}
