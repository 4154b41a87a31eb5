/* The extents of functions by the unwind table, which stripping leaves in place. */
#pragma once

#include "libsample/image/private.h"
#include "libsample/image/ranges.h"

/* Adds a range for each entry of .eh_frame. */
void ehframe_extents(struct binary *binary, struct ranges *extents);
