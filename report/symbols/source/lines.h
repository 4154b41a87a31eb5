/* Source lines and inline chains from the DWARF of one binary. */
#pragma once

#include "libsample/base/intern.h"

struct source_line {
    const char *function;   /* mangled; "" if unknown */
    const char *file;       /* "" if unknown */
    uint32_t line;          /* 0 if unknown */
    uint32_t declared;      /* the line where the function starts; 0 if unknown */
    uint32_t discriminator; /* which of the line's blocks of code this is */
    uint32_t unused;        /* 0: chains are compared as bytes */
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

struct binary;
struct lines;

/* `shared` is the file that dwz moved common parts to, or NULL. Chains and their strings are kept
 * in `store`. All three must outlive the result. NULL if the file has no DWARF that can be read. */
struct lines *lines_open(struct binary *debug, struct binary *shared, struct interner *store,
                         struct error *error);
/* Parses only the compilation unit and the function that hold the address, each once. */
struct inline_chain lines_at(struct lines *lines, uint64_t address);
/* The first thing that was found to be corrupt, or NULL. */
const char *lines_fault(const struct lines *lines);
/* The path of the first .dwo file that was needed and could not be used, or NULL. */
const char *lines_missing_dwo(const struct lines *lines);
/* The version of libdw, if it is too old to read .dwp packages; else NULL. */
const char *lines_libdw_without_dwp(void);
void lines_close(struct lines *lines);
