/* Showing untrusted names and large numbers to people. */
#pragma once

#include "libsample/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* `start` is not empty. */
static inline bool starts_with(const char *text, const char *start)
{
    return *text == *start && !strncmp(text, start, strlen(start));
}

/* A copy that is valid UTF-8: each byte that is not becomes \xNN. For JSON and protobuf. */
char *text_utf8(const char *text) NEVER_NULL;
/* As text_utf8, with control and direction-changing characters escaped too. For terminals. */
char *text_printable(const char *text) NEVER_NULL;
/* The same, cut to `width` columns with "..." at the end, unless that is too few or 0. */
char *text_clipped(const char *text, int width) NEVER_NULL;
/* Columns on a terminal, taking each character as one. */
int printed_width(const char *printable);
/* Writes text_printable(text). */
void text_print(FILE *out, const char *text);
/* Writes one CSV cell: printable, quoted if need be, and never a spreadsheet formula. */
void text_print_csv(FILE *out, const char *text);

/* Appends a Unicode character in UTF-8, or "?" for a zero or for a number that is too large. */
void text_add_character(struct buffer *text, uint32_t character);
/* Appends a word to a command line: after a blank, and quoted if a shell would need it to be. */
void text_add_word(struct buffer *line, const char *word);

/* Returned by value, for use as in printf("%s", text_size(n).text). */
struct short_text {
    char text[48];
};

struct short_text text_grouped(uint64_t number);                   /* 1,234,567 */
struct short_text text_counted(uint64_t number, const char *noun); /* 1 run, 1,234 runs */
struct short_text text_size(uint64_t bytes);                       /* 1.2 MB */
struct short_text text_duration(uint64_t ns);                      /* 250 us, 1.25 s */
