/* Finds the interpreter of a running process. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/runtime/python/image.h"

struct python_file {
    enum interpreter_support support;
    struct python_interpreter interpreter; /* with the addresses that objdump shows */
    uint64_t base;                         /* and that of the start of the file */
};

/* The files that have been looked into. All zeros is empty. */
struct python_finder {
    struct interner files;
    VEC(struct python_file) known;
};

/* Looks for a known version in the executable and in any libpython. Sets the interpreter's layout
 * and addresses. */
bool python_locate(struct python_finder *finder, pid_t pid, struct python_interpreter *interpreter);
void python_finder_free(struct python_finder *finder);
