/* Whose code is this? The one answer behind --mine, the function that waited, and advice on how to
 * build. It goes by --own, by where the code was installed (origin.h), and by what the recording
 * shows of the runtimes and environments that were in use. */
#pragma once

#include "report/symbols/symbols.h"

enum {
    OWNER_USER, /* also of markers such as [truncated], and of code that nothing is known of */
    OWNER_SYSTEM,
    OWNER_RUNTIME, /* Node, the JVM or Go's runtime, which compile and collect on their own threads
                    */
    OWNER_PACKAGE, /* this and each higher number stand for one installed package */
};

/* The owner of a function, or of one level of inlining. `name` is demangled; `file` may be "". */
uint16_t mine_owner(struct symbols *symbols, uint32_t image, const char *name, const char *file);
/* Whether the user can be expected to have compiled the image. A program that came with the system
 * is the user's to profile, but not to rebuild. */
bool mine_built(struct symbols *symbols, uint32_t image);
/* Whether this item of --own has matched any code so far. */
bool mine_item_matched(const struct symbols *symbols, size_t item);
void mine_free(struct symbols *symbols);
