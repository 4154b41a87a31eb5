/* Names for inlined functions that tell different functions apart. DWARF gives a function that is
 * local to its file only a bare name, such as `run` or `operator()`, which many may share. */
#pragma once

#include "libsample/base/intern.h"

/* For one binary. All zeros to begin with. */
struct inline_names {
    struct map by_entry;    /* from the address of a function's entry to its name in the store */
    struct interner seen;   /* names, and the places where each is declared */
    struct map counts;      /* of the entries with one name and place in one compilation unit */
    struct map class_lines; /* from the entry of a function with no line to that of its class */
    struct map first_place; /* of each name */
};

/* `die` is a Dwarf_Die of a function or an inlined call. The result is kept in `store`. */
const char *inline_name(struct inline_names *names, struct interner *store, void *die);
/* The line where the function is declared, or 0. */
uint32_t declared_line(struct inline_names *names, void *die);
void inline_names_free(struct inline_names *names);
