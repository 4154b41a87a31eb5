/* From a place in a code object to a place in its source. */
#pragma once

#include "libsample/base/cursor.h"

/* The line of the instruction at a byte offset, by the line table of that minor version; or 0. */
uint32_t python_line(unsigned minor, struct cursor table, uint32_t first_line, int32_t offset);

/* Before 3.11, code does not know its qualified name. This finds it in the source, among the
 * classes and functions around `first_line`. NULL if no code of that name starts there. */
char *python_qualify(const char *source, uint32_t first_line, const char *name);
