/* The objects of a running V8, read from outside. Its memory is untrusted and changes under us, so
 * every read may fail or give nonsense. A reference is an object's address plus 1, and a weak one
 * its address plus 3. A read that fails gives 0. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/runtime/v8/layout.h"

enum {
    V8_LENGTH = 8, /* of any array; its elements follow */
    V8_ELEMENTS = 16,
    V8_NO_TYPE = 1 << 16,
};

typedef VEC(uint16_t) v8_text;

struct v8_heap {
    int fd;
    struct v8_layout layout;
    uint64_t read_at; /* all that `lines` holds was read after this time */
    bool is_torn;     /* an object has moved since then, while we read it */
    struct v8_line *lines;
};

/* Makes sure that what is read from now on is from after this time. True if that took a change. */
bool v8_heap_advance(struct v8_heap *heap, uint64_t time);
MUST_CHECK bool v8_read(struct v8_heap *heap, uint64_t address, void *into, size_t size);
/* It passes by what has been kept of earlier reads. */
MUST_CHECK bool v8_read_now(const struct v8_heap *heap, uint64_t address, void *into, size_t size);
bool v8_has_exited(const struct v8_heap *heap);
uint64_t v8_word(struct v8_heap *heap, uint64_t address);
/* Whether a member is still what it was when it was first read. A young object moves within
 * milliseconds, so what was read through a reference counts only if this holds afterwards. */
bool v8_has_stayed(struct v8_heap *heap, uint64_t object, enum v8_field field, uint64_t value);
uint32_t v8_half(struct v8_heap *heap, uint64_t address);
/* V8_NO_TYPE for anything but a reference to an object. */
uint32_t v8_type(struct v8_heap *heap, uint64_t object);
uint32_t v8_string_length(struct v8_heap *heap, uint64_t string);
/* Appends some of a string's UTF-16 units. */
MUST_CHECK bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
                               v8_text *text);
/* The start of a string in UTF-8, to be freed; or NULL for any other object. */
char *v8_string(struct v8_heap *heap, uint64_t string);

static inline bool v8_is_reference(uint64_t word)
{
    return (word & 7) == 1 && !(word >> 48);
}

/* Small integers are kept in the upper half of a word. */
static inline bool v8_is_integer(uint64_t word)
{
    return !(uint32_t)word;
}

static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_strong(uint64_t weak)
{
    return weak & ~UINT64_C(2);
}

static inline uint64_t v8_word_at(struct v8_heap *heap, uint64_t object, int64_t offset)
{
    return v8_is_reference(object) ? v8_word(heap, object - 1 + (uint64_t)offset) : 0;
}

static inline uint64_t v8_member(struct v8_heap *heap, uint64_t object, enum v8_field field)
{
    return v8_word_at(heap, object, heap->layout.at[field]);
}

static inline uint32_t v8_length(struct v8_heap *heap, uint64_t array)
{
    return (uint32_t)v8_integer(v8_word_at(heap, array, V8_LENGTH));
}

static inline uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index)
{
    return index < v8_length(heap, array)
               ? v8_word_at(heap, array, V8_ELEMENTS + 8 * (int64_t)index)
               : 0;
}

static inline bool v8_is(struct v8_heap *heap, uint64_t object, enum v8_field type)
{
    return v8_type(heap, object) == (uint32_t)heap->layout.at[type];
}

static inline bool v8_is_string(struct v8_heap *heap, uint64_t object)
{
    return v8_type(heap, object) < (uint32_t)heap->layout.at[V8_FIRST_NON_STRING];
}
