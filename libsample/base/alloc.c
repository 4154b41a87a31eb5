#include "libsample/base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#pragma weak out_of_memory_status

void (*before_out_of_memory)(void);

void *must_exist(void *memory)
{
    if (memory)
        return memory;
    if (before_out_of_memory)
        before_out_of_memory();
    fprintf(stderr, "%s: out of memory; raise the memory limit or work on less at a time\n",
            program_invocation_short_name);
    _exit(&out_of_memory_status ? out_of_memory_status : 1);
}

void *must_malloc(size_t size)
{
    return must_exist(malloc(size ? size : 1));
}

void *must_calloc(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size ? size : 1));
}

void *must_reallocarray(void *old, size_t count, size_t size)
{
    return must_exist(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *must_memdup(const void *bytes, size_t size)
{
    char *copy = must_malloc(size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *must_strdup(const char *text)
{
    return must_memdup(text, strlen(text));
}

char *must_asprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must_exist(length < 0 ? NULL : text);
}

void heap_use_huge_pages(void)
{
    enum {
        HUGE_PAGE = 2 << 20,
        HUGE_BYTES = 64 << 20,
        USUAL_PAD = 128 << 10,    /* by which the heap grows more than it must */
        LARGEST_BLOCK = 32 << 20, /* that malloc can be told to keep in the heap */
    };
    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_BYTES);
    /* This block makes the heap grow, and nothing has touched the padding after it. */
    mallopt(M_TOP_PAD, HUGE_BYTES + 2 * HUGE_PAGE);
    static char *volatile filler;
    filler = malloc(2 * (size_t)USUAL_PAD);
    mallopt(M_TOP_PAD, USUAL_PAD);
    if (!filler)
        return;
    size_t before = 3 * (size_t)USUAL_PAD;
    before += -((uintptr_t)filler + before) % HUGE_PAGE;
    /* It then takes up all before the first huge page, so that later blocks start there. */
    if (madvise(filler + before, HUGE_BYTES, MADV_HUGEPAGE) == 0)
        filler = must_reallocarray(filler, before, 1);
}
