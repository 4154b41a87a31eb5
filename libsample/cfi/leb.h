/* DWARF's signed LEB128, beside the cursor's unsigned one. */
#pragma once

#include "libsample/base/cursor.h"

static inline uint64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t before = cursor->left;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (before - cursor->left);
    if (!cursor->failed && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return value;
}
