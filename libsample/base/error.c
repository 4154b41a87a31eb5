#include "libsample/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *error, const char *text)
{
    size_t used = strlen(error->text);
    snprintf(error->text + used, sizeof error->text - used, ": %.*s",
             (int)(sizeof error->text - used), text);
}

void error_format(struct error *error, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    error->code = code;
}

void error_format_errno(struct error *error, const char *format, ...)
{
    error->code = errno;
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    append(error, error->code == EMFILE ? "too many open files; raise the limit (ulimit -n)"
                                        : strerror(error->code));
}

void error_format_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    append(error, cause.text);
}
