/* Mends the start of a POWER kernel's call chain, for whose code there are no rules.
 *
 * After the interrupted address come the link register (entry 1) and the return address that
 * belongs in the frame above the current one (entry 2), or 0. Which of them are live depends on how
 * far the function has set up its frame. The entries after them are always true. */
#pragma once

#include "libsample/base/cursor.h"
#include "libsample/base/map.h"
#include "libsample/elf/function.h"

/* Embed one, and find yourself again with CONTAINER_OF. */
struct ppc_kernel {
    /* The function around an address. Its start is 0 if that is not known. */
    struct extent (*function)(struct ppc_kernel *kernel, uint64_t address);
    struct map calls; /* the pairs of a return address and its callee that chains have shown */
};

struct ppc_repair {
    unsigned entry; /* that is to be left out, or 0 */
    bool is_gap;    /* an unknown caller may belong in its place */
};

/* `callers` are the chain's entries from 1 on. */
struct ppc_repair ppc_kernel_repair(struct ppc_kernel *kernel, uint64_t address,
                                    struct cursor callers);
