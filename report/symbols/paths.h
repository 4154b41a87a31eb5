/* Paths are told apart, and found again in another folder, by their last parts. */
#pragma once

#include "libsample/base/intern.h"

/* All zeros is empty. */
struct short_paths {
    struct interner paths;
    struct interner endings;
    VEC(uint32_t) counts; /* for each ending, how many of the paths have it */
};

void short_paths_add(struct short_paths *paths, const char *path);
/* The shortest ending of the path, in whole parts, that no other of those added has. */
const char *short_path(const struct short_paths *paths, const char *path);
void short_paths_free(struct short_paths *paths);

/* Whether these are the last parts of the path, or all of it. */
bool path_ends_with(const char *path, const char *ending);

/* For each of the new paths: the old one that is the same file, though perhaps in another checkout;
 * or NO_ID. No old path is given twice. `leads` may be NULL. Otherwise the pairing is cautious:
 * only the paths that it marks, on the old side and the new, can show that a checkout has moved. */
uint32_t *paths_pair(const struct interner *old, const struct interner *new,
                     bool *const *leads) NEVER_NULL;
