#include "libsample/base/alloc.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#pragma weak out_of_memory_status

void (*before_out_of_memory)(void);

static void *checked(void *memory)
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
    return checked(malloc(size ? size : 1));
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_reallocarray(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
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
    return checked(length < 0 ? NULL : text);
}
