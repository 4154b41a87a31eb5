/* A sink that prints each record as a line of text. */
#pragma once

#include "libsample/format/schema.h"

#include <stdio.h>

struct dump {
    struct sink sink;
    FILE *out;
    uint32_t rows[RECORD_TYPES];
};

struct dump dump_to(FILE *out);
