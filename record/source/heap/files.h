/* The files that programs open through the keeper's folder in /proc: the copies of the library, and
 * the shared memory. They have no other names, so nothing is left however oprec ends. */
#pragma once

#include "libsample/base/error.h"
#include "record/source/heap/keeper.h"

struct heap_files {
    struct heap_keeper keeper;
    struct heap_setup setup;
    struct heap_shared *shared;
    int shared_fd, library_fds[ALLOCATORS];
};

MUST_CHECK bool heap_files_open(struct heap_files *files, struct heap_setup setup,
                                struct error *error);
void heap_files_close(struct heap_files *files);
