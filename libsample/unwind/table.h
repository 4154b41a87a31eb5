/* The inside of an unwind table. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/elf/ehframe.h"
#include "libsample/elf/function.h"
#include "libsample/unwind/abi.h"

struct unwind_table {
    struct binary *binary;
    const struct unwind_abi *abi; /* NULL if there is none for the binary */
    bool opened, opened_debug;
    bool is_host; /* see unwind_table_set_host */
    struct cfi eh, debug;
    struct interner rules;
    /* What has been found out about code without rules; see no_rules.c. */
    struct map inferred, calls, arrivals, returns, callees, roots, call_kinds;
    VEC(const struct unwind_rule *) found;
    struct map delivering; /* whether an exception is being delivered at an offset; see leaving.c */
    struct map has_thunks; /* for each stretch of the file that has been searched */

    uint64_t entry;
    struct section_span plts[4];
};

/* The address of the code at a file offset. Opens the table. */
bool table_locate(struct unwind_table *table, uint64_t offset, uint64_t *address);
/* The name of the function at a file offset, or NULL. `start` is the offset at which it starts. */
const char *table_function(const struct unwind_table *table, uint64_t offset, uint64_t *start);

/* Whether x86 code is at the start of a program or of the loader. */
bool root_is_entry(const struct unwind_table *table, uint64_t offset, uint64_t address);
/* Whether this is where a coroutine's first function returns to. */
bool root_ends_coroutine(const struct unwind_table *table, uint64_t return_offset);
/* Whether the call that ends just after this offset is made by the root of a stack. */
bool root_made_call(struct unwind_table *table, uint64_t offset);

/* Rules for well-known code that comes without any. Each fills the row if it knows the code. */
bool stub_signal_row(const struct unwind_table *table, uint64_t offset, struct cfi_row *row);
bool stub_row(const struct unwind_table *table, uint64_t offset, uint64_t address,
              struct cfi_row *row);
/* The row of a function that has put nothing on the stack but `pushed` bytes of no interest. */
bool stub_frameless_row(const struct unwind_abi *abi, int pushed, struct cfi_row *row);
/* glibc's lazy resolver for arm64 does not count the 16 bytes that the PLT pushed for it. */
void stub_mend_arm_resolver(struct cfi_row *row);
/* glibc's lazy resolvers for ppc64le have no rules for their last instructions, which run after the
 * frame has been popped. */
void stub_mend_ppc_epilogue(const struct unwind_table *table, uint64_t offset, struct cfi_row *row);

/* For code that takes the thread out of its callers. The first changes the row that a table gave,
 * and the second fills one if it knows the code. The function's start is a file offset. */
void leaving_mend_row(struct unwind_table *table, const struct cfi *cfi,
                      const struct cfi_entry *entry, struct extent function, uint64_t offset,
                      struct cfi_row *row);
bool leaving_row(struct unwind_table *table, uint64_t offset, struct cfi_row *row);

enum thunk_kind {
    THUNK_NONE,
    THUNK_JUMP, /* a retpoline */
    THUNK_RETURN,
};

struct thunk_place {
    unsigned distance;     /* from the thunk's start */
    bool pushed;           /* a word of the thunk's own is on the stack */
    bool is_called_inline; /* and under that, a return address into the function around it */
};

/* The x86 thunk that starts at a file offset. */
enum thunk_kind thunk_at(const struct unwind_table *table, uint64_t offset);
/* Whether a file offset is at an instruction of a thunk for which other rules would be wrong. */
bool thunk_around(struct unwind_table *table, uint64_t offset, struct thunk_place *place);
