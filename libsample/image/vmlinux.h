/* The kernel image that a user names with --vmlinux. */
#pragma once

#include "libsample/image/binary.h"

/* NULL, with the cause and the remedy, unless it has symbols and is the kernel with this build ID.
 * With no ID to check, the user's word is taken. */
struct binary *vmlinux_open(const char *path, const struct build_id *id, struct error *error);
