/* The names of source files. */
#pragma once

#include "libsample/base/alloc.h"

/* The file that a compiler working in `folder` called `name`, without "." and ".." steps, so that
 * one file has one name. `folder` may be NULL. */
char *source_path(const char *folder, const char *name) NEVER_NULL;
/* What follows `folder` and its slashes in the path; NULL if the path is not under it. */
const char *path_below(const char *path, const char *folder);
