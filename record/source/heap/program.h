/* Whether a program can load the library. oprec asks this of the command, and the library of each
 * program that is started. So this code uses only bare system calls, and little stack. */
#pragma once

#include "record/source/heap/shared.h"

enum heap_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_OWN_MALLOC, /* the library is loaded, for the program's mappings and children */
    OBSTACLE_NO_PROGRAM, /* the exec is going to fail */
    OBSTACLE_UNREADABLE,
    OBSTACLE_FOREIGN,
    OBSTACLE_STATIC,
    OBSTACLE_OTHER_LIBC,
    OBSTACLE_PRIVILEGED,
    OBSTACLE_SANITIZER,
    OBSTACLE_CRAMPED,
    OBSTACLE_OUT_OF_REACH,
    OBSTACLE_NAMESPACE,
    OBSTACLE_RECORDED, /* by another oprec */
    OBSTACLES
};

struct heap_verdict {
    enum heap_obstacle obstacle;
    enum heap_allocator allocator;
    bool needs_libdl; /* its glibc is older than 2.34 */
};

static inline bool heap_verdict_loads(struct heap_verdict verdict)
{
    return verdict.obstacle <= OBSTACLE_OWN_MALLOC;
}

/* `preload` is the LD_PRELOAD that the program would get otherwise, or NULL. */
struct heap_verdict heap_check_file(const char *path, const char *preload);
/* The same for the file that execvp would find in `folders`, which may be NULL as PATH may. */
struct heap_verdict heap_check_command(const char *name, const char *folders, const char *preload);

/* A program that has no LD_PRELOAD of its own gets this too; see launch_hide_preload. */
#define HEAP_FILLER "OPREC_HEAP=1"
#define HEAP_PRELOAD "LD_PRELOAD="
enum {
    HEAP_PRELOAD_ROOM = 32 + HEAP_PATH_SIZE
};

/* Writes the assignment to LD_PRELOAD. It needs HEAP_PRELOAD_ROOM bytes more than `preload` has. */
void heap_write_preload(char *into, const struct heap_setup *setup, struct heap_verdict verdict,
                        const char *preload);

/* Whether the copy of the library for this allocator exports the hook of this name. */
bool heap_exports(const char *name, enum heap_allocator allocator);
