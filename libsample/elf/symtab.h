/* One ELF symbol table. Only the functions' ranges are held; names are read as they are needed. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/image/function.h"
#include "libsample/image/private.h"
#include "libsample/image/ranges.h"

/* The part of a section that was read last. */
struct window {
    struct section section;
    uint64_t from;
    struct buffer bytes;
};

struct symtab {
    struct binary *binary; /* NULL if there is no such table */
    struct binary *code;   /* the file with the code: another, if `binary` is a debug file */
    struct window symbols, strings;
    bool indexed;
    struct ranges ranges; /* tagged with symbol numbers */
    struct map chosen;    /* from a symbol's number to the name of the best of its aliases */
    struct interner names;
};

/* `table` is one of the binary's sections, or NULL. */
void symtab_init(struct symtab *symtab, struct binary *binary, const struct section *table,
                 struct binary *code);
void symtab_free(struct symtab *symtab);

/* The innermost sized symbol that holds the address. */
bool symtab_sized(struct symtab *symtab, uint64_t vaddr, struct extent *function);
/* The symbol before the address, if it has no size, stretched to the next or its section's end. */
bool symtab_stretched(struct symtab *symtab, uint64_t vaddr, struct extent *function);
/* The name of the indirect function whose resolver is at this address, or NULL. */
const char *symtab_ifunc(struct symtab *symtab, uint64_t vaddr);
/* A symbol's name without its version, or "". */
const char *symtab_name(struct symtab *symtab, uint32_t number);
bool symtab_address(struct symtab *symtab, const char *name, uint64_t *vaddr);
