/* The PLT stubs that libbfd makes symbols for. It knows the layouts of the architecture that it was
 * built for, which may be one that plt.c does not. Only oprep asks, so oprec loads no libbfd. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/image/function.h"
#include "libsample/image/ranges.h"

/* All zeros to begin with. For one binary. */
struct synthetic {
    bool loaded;
    struct ranges starts; /* tagged with names */
    struct interner names;
};

/* Cheap for addresses outside the PLT. */
bool synthetic_find(struct synthetic *synthetic, struct binary *binary, uint64_t vaddr,
                    struct extent *stub);
void synthetic_free(struct synthetic *synthetic);
