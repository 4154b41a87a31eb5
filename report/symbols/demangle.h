/* The names of compiled languages as people write them. */
#pragma once

/* NULL for a name that is not mangled, or that would grow past 64 KB. Keeps a suffix like @plt,
 * and demangles both names of folded code. */
char *demangle(const char *mangled);
/* `Cart.add(int, String)` for a method with a JVM's descriptor, or else NULL. `demangle` gives it
 * without the parameters. */
char *demangle_java(const char *mangled);
/* For a name that is known to be from Ada. NULL if it is not valid there. */
char *demangle_ada(const char *mangled);
/* A demangled name without what the C++ library adds by default and, for as long as it has more
 * than SHORTEN_WIDTH characters, without its return type, its innermost template arguments and its
 * parameters. The function's own name always stays. */
char *shorten(const char *name);

enum {
    SHORTEN_WIDTH = 100
};
