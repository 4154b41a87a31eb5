/* The function at an address of a binary. Tables are read when first needed, cheapest first. */
#pragma once

#include "libsample/elf/binary.h"

/* Code that several functions were folded into is named "ONE [or ANOTHER]", or "ONE [or ANOTHER or
 * others]". */
#define FOLDED_MARK " [or "

struct extent {
    uint64_t start, size;
    const char *name; /* mangled, or "" if only the extent is known; lasts as long as its source */
};

static inline bool extent_holds(const struct extent *extent, uint64_t address)
{
    return address - extent->start < extent->size;
}

/* Looks in its symbols, PLT stubs, debug file and MiniDebugInfo, by the address in objdump. */
bool function_named(struct binary *binary, uint64_t vaddr, struct extent *function);
/* The same, but a function without a symbol is found too, by its entry in the unwind table. */
bool function_at(struct binary *binary, uint64_t vaddr, struct extent *function);
/* True only if function_named would find nothing at any address of the extent. */
bool function_none_within(struct binary *binary, const struct extent *extent);
/* The address of a symbol of any type, such as the kernel's _text. Reads the whole table. */
bool function_address(struct binary *binary, const char *name, uint64_t *vaddr);
/* Embed one, and find yourself again with CONTAINER_OF. */
struct variable_visitor {
    bool (*wants)(uint64_t size); /* spares the reading of most names */
    /* The name lasts only for the call. */
    void (*visit)(struct variable_visitor *visitor, const struct extent *variable);
};

/* Visits the variables of its fullest symbol table. */
void function_each_variable(struct binary *binary, struct variable_visitor *visitor);
/* Each looks only at the dynamic symbols, which is quick. */
bool function_is_imported(struct binary *binary, const char *name);
bool function_is_exported(struct binary *binary, const char *name);
/* The name of the variable at an address, or else of its section; or NULL. */
const char *variable_at(struct binary *binary, uint64_t vaddr, bool *is_section);
/* Whether this text is part of the name of any of its symbols, defined or not. */
bool function_mentions(struct binary *binary, const char *text);
/* What kept names from being read so far, such as "its symbol table is damaged", or NULL. */
const char *function_trouble(const struct binary *binary);
