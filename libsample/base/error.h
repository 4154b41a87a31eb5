/* A failure as text for the user. Fallible functions return false and fill a caller-owned error. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct error {
    int code; /* an errno value, or 0 */
    char text[2048];
};

void error_format(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* Each yields false, so that `return error_set(...)` both reports and fails. */
#define error_set(...) (error_format(__VA_ARGS__), error_false())
/* Takes the code from errno and appends ": " and its description, with the remedy for EMFILE. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_false())
/* Puts context and ": " in front of an error that is already set. */
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_false())
