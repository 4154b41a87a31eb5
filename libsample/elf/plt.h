/* PLT stubs. Linkers lay them out in many ways, but each stub jumps through a slot whose relocation
 * names the callee, so the stubs are found by their jumps: x86, arm64 and ppc64le. */
#pragma once

#include "libsample/elf/private.h"
#include "libsample/elf/ranges.h"

struct plt_slot {
    uint32_t symbol;   /* its number in .dynsym, or 0 for an indirect function: */
    uint64_t resolver; /* the address of that */
};

/* All zeros to begin with. */
struct plt {
    bool loaded;
    VEC(struct plt_slot) slots;
    struct map by_address; /* of a slot */
    struct ranges stubs;   /* tagged with slots */
};

/* The stub at this address, or NULL. Cheap for addresses that cannot be in one. */
const struct range *plt_find(struct plt *plt, struct binary *binary, uint64_t vaddr);
/* The section that the address is in, if that is a PLT. */
const struct section *plt_section(const struct binary *binary, uint64_t vaddr);
void plt_free(struct plt *plt);
