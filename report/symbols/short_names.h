/* Names for people to read. Those of C++ and Rust lose detail until they fit: library defaults, the
 * return type, template arguments, parameters and then outer scopes. Those of Java, Go and Python
 * lose their packages and outer scopes, and a script's path its folders. The function's own name is
 * never cut, so a result may still be wider than was asked for. Widths are in bytes. */
#pragma once

#include "libsample/base/intern.h"

enum {
    SHORT_NAME_WIDTH = 80
};

/* The fullest form that fits. With a width of 0 it is the function's own name, which for a lambda
 * or closure includes that of its parent. */
char *name_fit(const char *name, size_t width) NEVER_NULL;
/* The same for a lambda that starts on this line. */
char *name_fit_at(const char *name, size_t width, uint32_t line) NEVER_NULL;
bool name_is_lambda(const char *name);

/* Short names that all differ. Set `width`, and leave the rest zeros. */
struct short_names {
    size_t width;
    struct interner strings;
    struct map of_function; /* from a whole name and copy number to the short name */
    struct map owner;       /* from a short name to the whole name that has it */
    struct map clashes;     /* from a short name to how many others wanted it */
};

/* The same arguments always give the same name, which lasts until short_names_free. `copy` numbers
 * different functions that have one whole name, from 0. `line` is where a lambda starts, or 0. */
const char *short_name(struct short_names *names, const char *whole, uint32_t copy, uint32_t line);
void short_names_free(struct short_names *names);
