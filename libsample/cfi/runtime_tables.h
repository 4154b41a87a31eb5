/* The tables that some runtimes put in a binary in place of symbols, unwind tables and DWARF.
 * libsample/runtime reads them. Addresses are those that objdump shows. */
#pragma once

#include "libsample/cfi/rule.h"

#include <stddef.h>

struct extent;

/* The strings last as long as the tables. */
struct runtime_line {
    const char *function, *file;
    uint32_t line;
    uint32_t declared; /* the line where the function starts; 0 if unknown */
};

struct runtime_tables {
    bool (*function)(struct runtime_tables *tables, uint64_t address, struct extent *function);
    bool (*row)(struct runtime_tables *tables, uint64_t address, struct cfi_row *row);
    /* The line at the address, then that of each inlined call, outwards. Returns how many. */
    size_t (*lines)(struct runtime_tables *tables, uint64_t address, struct runtime_line *levels,
                    size_t capacity);
    /* For code at `address` that switches stacks to run the code at `runs`: where the function that
     * asked for the switch starts. */
    bool (*switched_by)(struct runtime_tables *tables, uint64_t address, uint64_t runs,
                        uint64_t *caller);
    const char *const *roots; /* the functions that stacks start in, ending in NULL */
    void (*free)(struct runtime_tables *tables);
};
