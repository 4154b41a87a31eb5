/* The function at an address of a binary. Tables are read when first needed, cheapest first. */
#pragma once

#include "libsample/image/binary.h"

struct extent {
    uint64_t start, size;
    const char *name; /* mangled, or "" if only the extent is known; lasts as long as its source */
};

static inline bool extent_holds(const struct extent *extent, uint64_t address)
{
    return address - extent->start < extent->size;
}

/* By its symbols, PLT stubs, debug file or MiniDebugInfo. Addresses are those that objdump shows.
 */
bool function_named(struct binary *binary, uint64_t vaddr, struct extent *function);
/* The same, or else nameless, by its unwind table. */
bool function_at(struct binary *binary, uint64_t vaddr, struct extent *function);
/* The address of a symbol of any type, such as the kernel's _text. Reads the whole table. */
bool function_address(struct binary *binary, const char *name, uint64_t *vaddr);
/* What kept names from being read so far, such as "its symbol table is damaged", or NULL. */
const char *function_trouble(const struct binary *binary);
