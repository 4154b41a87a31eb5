/* What --mine hides: code that the user did not write. It is judged by where it was installed. */
#pragma once

#include "libsample/format/record.h"

/* Whether it is the kernel, or a library, program or script that came with the system or a package
 * manager. False for markers such as [truncated]. */
bool mine_hides_image(const struct record_image *image);
/* Whether a function, or one level of inlining, in an image that is not hidden comes from a system
 * header, a standard library or an installed package. `name` is demangled; `file` may be "". */
bool mine_hides_code(const char *name, const char *file);
