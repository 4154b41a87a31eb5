/* Where binaries and their debug files are looked for. A file that does not match is never used. */
#pragma once

#include "libsample/base/vec.h"
#include "libsample/elf/symbol.h"

enum search_outcome {
    SEARCH_FOUND,
    SEARCH_ABSENT,
    SEARCH_REFUSED, /* something is there, but it is damaged, unreadable or another build */
};

#define SEARCH_OTHER_BUILD "it is from another build"

/* What a debug server is asked for. */
enum search_want {
    WANT_EXECUTABLE,
    WANT_DEBUG,
};

/* All zeros looks in the usual places of this machine. Each hook may be NULL; to find your own data
 * in one, embed the search and use CONTAINER_OF. */
struct search {
    const string_vec *folders; /* --image-path, or NULL */
    const char *root;          /* --root, or NULL */
    bool perf_cache;           /* look in ~/.debug too */
    /* Reads the symbol tables of the files that are found. */
    symbol_reader *read_symbols;
    /* Opens a candidate in place of file_open_regular. */
    int (*open)(const struct search *search, const char *path);
    /* Appends the paths of the files with this name in the subfolders of `folders`. */
    void (*below)(const struct search *search, const char *name, string_vec *paths);
    /* Is called for each path that is tried for `image`. */
    void (*tried)(const struct search *search, const char *image, const char *path,
                  enum search_outcome outcome, const char *why);
    /* The last resort: a descriptor and a path to free, or -1. */
    int (*fetch)(const struct search *search, enum search_want want, const struct build_id *id,
                 const char *image, char **path);
};

/* The binary that was recorded at `path`, with this search set on it, or NULL. Without an identity
 * to check, only `folders` and `root` are tried: the user has chosen those files. */
struct binary *search_binary(const struct search *search, const char *path,
                             const struct identity *identity);
/* The debug file of a binary that is not at hand, or NULL. */
struct binary *search_debug_by_id(const struct search *search, const char *path,
                                  const struct build_id *id);
/* Opens a path with the search's hook, if it has one. The search may be NULL. */
int search_open(const struct search *search, const char *path);
