/* Finds the interpreter of a running process, and reads its memory. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/runtime/python/image.h"
#include "libsample/runtime/python/outside.h"

struct python_file {
    enum python_support support;
    struct python_interpreter interpreter; /* with the addresses that objdump shows */
    uint64_t base;                         /* and that of the start of the file */
};

/* The files that have been looked into. All zeros is empty. */
struct python_finder {
    struct interner files;
    VEC(struct python_file) known;
    struct python_interpreter last; /* the one that was found last */
};

/* The address space that a process has now, as python_space names it. */
uint64_t python_space_of(pid_t pid);
/* Looks for a known interpreter in its executable and in any libpython. Sets all but the depth; the
 * salt is its space. */
bool python_locate(struct python_finder *finder, pid_t pid, struct python_interpreter *interpreter);
/* A thread's id in its own namespace. */
uint32_t python_inner_tid(pid_t pid, pid_t tid);
void python_finder_free(struct python_finder *finder);

struct python_process {
    struct python_memory memory;
    pid_t pid;
};

struct python_process python_process_of(pid_t pid);
