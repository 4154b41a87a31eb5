/* One ELF symbol table, indexed by address. This decides which symbols are functions and which of
 * several aliases is shown, so that oprec and oprep agree whoever has read the table. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/elf/function.h"
#include "libsample/elf/private.h"
#include "libsample/elf/ranges.h"
#include "libsample/elf/symbol.h"

/* The part of a section that was read last. */
struct window {
    struct section section;
    uint64_t from, reads;
    struct buffer bytes;
};

struct symtab {
    struct binary *binary;   /* NULL if there is no such table */
    struct binary *code;     /* the file with the code: another, if `binary` is a debug file */
    struct symbol_list list; /* from the search's symbol reader; if it is empty, we read: */
    struct window symbols, strings;
    bool indexed, has_variables;
    struct ranges variables;
    struct ranges ranges; /* tagged with symbol numbers */
    struct map chosen;    /* from a symbol's number to the name of the best of its aliases */
    struct interner names;
};

/* The symtab must be all zeros, and stays so if there is no such table. */
void symtab_init(struct symtab *symtab, struct binary *binary, enum symbol_table which,
                 struct binary *code);
void symtab_free(struct symtab *symtab);

/* The innermost sized symbol that holds the address. */
bool symtab_sized(struct symtab *symtab, uint64_t vaddr, struct extent *function);
/* The symbol before the address, if it has no size, stretched to the next or its section's end. */
bool symtab_unsized(struct symtab *symtab, uint64_t vaddr, struct extent *function);
/* Whether a symbol starts in the extent, after its first byte. */
bool symtab_starts_within(struct symtab *symtab, const struct extent *extent);
/* The name of the variable that holds the address, or NULL. */
const char *symtab_variable(struct symtab *symtab, uint64_t vaddr);
/* The name of the indirect function whose resolver is at this address, or NULL. */
const char *symtab_ifunc(struct symtab *symtab, uint64_t vaddr);
/* A symbol's name without its version, or "". */
const char *symtab_name(struct symtab *symtab, uint32_t number);
/* Whether the table has a symbol of this name that another file is to define. */
bool symtab_imports(struct symtab *symtab, const char *name);
bool symtab_address(struct symtab *symtab, const char *name, uint64_t *vaddr);
void symtab_each_variable(struct symtab *symtab, struct variable_visitor *visitor);
