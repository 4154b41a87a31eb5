/* What a path or a name alone says of where code came from, and whether an item of --own names it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct origin {
    enum {
        FROM_USER,
        FROM_SYSTEM,
        FROM_PACKAGE
    } from;
    /* The name of a package, within the text that was judged. It is not terminated. */
    const char *package;
    size_t length;
};

/* Of a source file or a script. */
struct origin origin_of_source(const char *path, bool is_compiled);
/* Of a function, in any language. `file` may be "". */
struct origin origin_of_function(const char *name, const char *file, bool is_compiled);
/* The package of Nix, Guix, Homebrew or Spack that a file is in; else FROM_USER. */
struct origin origin_in_store(const char *path);

/* Whether a binary is in a folder for the libraries of the system or of a package manager. */
bool path_is_installed(const char *path);
bool path_is_library(const char *path);
/* Whether it is a part of the C or C++ library, or of an interpreter, wherever it is installed. */
bool path_is_language_support(const char *path);
/* Whether it is the library that oprec --memory preloads. */
bool path_is_profiler(const char *path);

bool item_names_path(const char *item, const char *path);
bool item_names_function(const char *item, const char *name);
