/* Kernel tracepoints, from tracefs. */
#pragma once

#include "libsample/base/vec.h"

#include <stdint.h>

/* tracefs's events folder, or NULL and why it cannot be read, with the remedy. If tracefs is not
 * mounted, root gets a mount of its own, which no other process sees. */
char *tracepoint_folder(const char *sysfs, struct error *error);
/* "subsystem:name" as tracefs spells it, and its id; or NULL. */
char *tracepoint_find(const char *folder, const char *subsystem, const char *name, uint64_t *id);
/* The id of "subsystem/name", and where a field lies in its raw data. */
bool tracepoint_field(const char *tracepoint, const char *field, uint64_t *id, uint32_t *offset);
/* Appends every "subsystem:name". */
void tracepoint_names(const char *folder, string_vec *names);
