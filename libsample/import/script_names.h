/* The names that perf prints for images, and that other tools' symbol maps give to functions. */
#pragma once

#include "libsample/base/buffer.h"

/* The image as a recording names it. */
const char *script_image_name(const char *printed);
/* A map names inlined code OUTER->INNER. Returns the first such arrow, or NULL. */
char *script_find_arrow(char *symbol);
/* The symbol, or its name as a recording has it, which `room` then holds. */
const char *script_function_name(const char *symbol, struct buffer *room);
