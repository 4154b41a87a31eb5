/* Recognising well-known code by its bytes. */
#pragma once

#include "libsample/unwind/table.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ARM_NOP "\x1f\x20\x03\xd5"
#define ARM_LANDING_PAD "\x5f\x24\x03\xd5"

enum {
    BEFORE = 16
};

/* The bytes around a file offset; zeros if they cannot be read. */
struct code_window {
    uint8_t bytes[2 * BEFORE];
};

static inline struct code_window code_around(const struct unwind_table *table, uint64_t offset)
{
    struct code_window window;
    if (offset < BEFORE ||
        !binary_read(table->binary, offset - BEFORE, window.bytes, sizeof window.bytes))
        memset(&window, 0, sizeof window);
    return window;
}

#define CODE_AT(window, distance, code)                                                            \
    (!memcmp((window)->bytes + BEFORE + (distance), code, sizeof(code) - 1))
