/* Looking names up in sysfs and tracefs. */
#pragma once

#include "libsample/base/vec.h"

#define SYSFS_PMUS "%s/bus/event_source/devices"

/* The given root, else $OPREC_SYSFS, else /sys. */
const char *sysfs_root(const char *given) NEVER_NULL;
/* Appends a folder's entries, sorted, without dot files. The path is a format. */
void sysfs_list(string_vec *names, const char *format, ...) PRINTF_LIKE(2, 3);
/* The folder's own spelling of an entry named in any letter case, or NULL. */
char *sysfs_find(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);
