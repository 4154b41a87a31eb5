/* What a function's name is made of, in any language: the part that its author wrote, and what a
 * compiler, a runtime or a report has added. The syntax alone decides, so imported names work too.
 */
#pragma once

#include "libsample/base/vec.h"

#include <stdbool.h>

struct name_span {
    const char *at;
    int length;
};

/* `JS:*parse /app.js:12:15`, `py::parse:/app.py`, `parse (app.py:12)` or `parse [app.py:12]`. */
struct name_parts {
    struct name_span mark; /* the runtime's, such as `JS:*` */
    struct name_span own;
    struct name_span file; /* `at` is NULL if the name has no place */
    uint32_t line, column; /* 0 if it has none */
};

struct name_parts name_parts(const char *name);
/* The name without what differs from one build or run to the next: the suffixes of clones, hashes,
 * symbol versions, the marks of tiers, and the addresses and counters of generated classes. Only
 * where gcc may have split functions is `main.cold` a part of `main`. */
char *name_stable(const char *name, bool has_cold_parts) NEVER_NULL;
/* Without only the last of those. */
char *name_without_class_numbers(const char *name) NEVER_NULL;
/* The number that a compiler gives a closure or an anonymous class by its order in the source, or
 * `at` NULL. */
struct name_span name_ordinal(const char *name);
/* Whether it is what a runtime calls any function that has no name, such as `<lambda>`. */
bool name_is_anonymous(const char *own);
/* Adds each way in which an author would say the name: with or without its scopes, its template
 * arguments and its parameters. None has a place. */
void name_spellings(const char *name, string_vec *spellings);
