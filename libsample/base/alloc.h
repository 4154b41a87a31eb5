/* Allocation that ends the program when memory runs out, and scope-bound cleanup. */
#pragma once

#include "libsample/base/error.h"

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define NEVER_NULL __attribute__((returns_nonnull))
/* For a function on the path of every sample. With all its calls inlined, state stays in registers.
 */
#define FLATTEN __attribute__((flatten))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For what a library has allocated. */
void *must_exist(void *memory) NEVER_NULL;
void *must_malloc(size_t size) NEVER_NULL;
void *must_calloc(size_t count, size_t size) NEVER_NULL;
void *must_reallocarray(void *old, size_t count, size_t size) NEVER_NULL;
/* A copy with a zero byte after it. */
void *must_memdup(const void *bytes, size_t size) NEVER_NULL;
char *must_strdup(const char *text) NEVER_NULL;
char *must_asprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* For a short program whose time would go to page faults. Freed memory is kept for reuse, and the
 * start of the heap comes in huge pages where the kernel allows that. */
void heap_use_huge_pages(void);

/* The exit status for running out of memory, which each program defines as its own. Default 1. */
extern const int out_of_memory_status;
/* Called, if set, before the program says that it is out of memory. */
extern void (*before_out_of_memory)(void);

static inline void auto_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void auto_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#define AUTO(destructor) __attribute__((cleanup(destructor)))
#define AUTO_FREE AUTO(auto_free)
#define AUTO_CLOSE AUTO(auto_close)
