/* The inside of an unwind table. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/unwind/cfi.h"

struct section_span {
    uint64_t address, size;
};

struct unwind_table {
    struct binary *binary;
    const struct unwind_abi *abi; /* NULL if there is none for the binary */
    bool opened, opened_debug;
    struct cfi eh, debug;
    struct interner rules;
    struct map calls; /* the answers of calls_maybe_bare_code */

    uint64_t entry;
    struct section_span plts[4], init, fini;
};

/* The address of the code at a file offset. Opens the table. */
bool table_locate(struct unwind_table *table, uint64_t offset, uint64_t *address);

/* Whether the x86-64 instruction before a return address is a call that could lead to code without
 * rules, or to a stub. */
bool calls_maybe_bare_code(struct unwind_table *table, uint64_t return_offset);
/* Whether it calls code that runs on to the leaf without setting up a frame pointer. */
bool calls_frameless_code(struct unwind_table *table, uint64_t return_offset, uint64_t leaf_offset);

/* Rules for well-known code that comes without any. Each fills the row if it knows the code. */
bool stub_signal_row(const struct unwind_table *table, uint64_t offset, struct row *row);
bool stub_row(const struct unwind_table *table, uint64_t offset, uint64_t address, struct row *row);
/* glibc's lazy resolver for arm64 does not count the 16 bytes that the PLT pushed for it. */
void stub_mend_arm_resolver(struct row *row);
