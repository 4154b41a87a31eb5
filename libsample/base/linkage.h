/* How this program was linked. */
#pragma once

#include <stdbool.h>
#include <sys/auxv.h>

/* A static program is copied to other systems, whose libraries it must not mix with its own. */
static inline bool is_linked_statically(void)
{
    return !getauxval(AT_BASE);
}
