/* Source lines and inline chains from the DWARF of one binary. */
#pragma once

#include "libsample/base/intern.h"

struct source_line {
    const char *function; /* mangled; "" if unknown */
    const char *file;     /* "" if unknown */
    uint32_t line;        /* 0 if unknown */
    uint32_t unused;      /* 0: chains are compared as bytes */
};

/* at[0] is the innermost function and the line of the instruction itself. Each later entry is the
 * function that the one before was inlined into, and the line of that call; the last is the
 * function that has the symbol, and is better named by it. Empty where nothing is known. */
struct inline_chain {
    const struct source_line *at;
    size_t len;
};

/* A lasting copy, the same one for equal bytes. */
struct inline_chain inline_chain_keep(struct interner *store, const struct source_line *levels,
                                      size_t count);

struct Elf;
struct lines;

/* `shared` is the file that dwz moved common parts to, or NULL. Chains and their strings are kept
 * in `store`. All three must outlive the result. NULL if the file has no DWARF that can be read. */
struct lines *lines_open(struct Elf *debug, struct Elf *shared, struct interner *store,
                         struct error *error);
/* Parses only the compilation unit and the function that hold the address, each once. */
struct inline_chain lines_at(struct lines *lines, uint64_t address);
/* The first thing that was found to be corrupt, or NULL. */
const char *lines_fault(const struct lines *lines);
void lines_close(struct lines *lines);
