/* Values as people type them. Letter case and surrounding blanks never matter; errors quote the
 * text and say what was expected, and the caller prefixes the option's name. */
#pragma once

#include "libsample/base/vec.h"

#include <stdint.h>

/* Cuts blanks, CR and LF from both ends, in place. */
char *parse_trim(char *text);
/* Appends the trimmed, non-empty items of a comma-separated list. */
void parse_list(const char *text, string_vec *items);
/* Decimal, or hexadecimal after 0x, from `least` to `most`. */
MUST_CHECK bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                             struct error *error);
/* A number with us, ms, s, m or h; seconds if bare. */
MUST_CHECK bool parse_time(const char *text, uint64_t *ns, struct error *error);
/* A number with K, M or G, in powers of 1024; bytes if bare. */
MUST_CHECK bool parse_size(const char *text, uint64_t *bytes, struct error *error);
/* The position of the text among `choices`, which ends in NULL. */
MUST_CHECK bool parse_choice(const char *text, const char *const *choices, int *index,
                             struct error *error);
/* The number after a key such as "\nTgid:" in the text of a /proc file. 0 if either is missing. */
uint64_t parse_field(const char *text, const char *key, int base);
