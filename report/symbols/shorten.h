/* The steps by which a demangled name is made shorter. Each only removes text, and works in place.
 */
#pragma once

#include "libsample/base/text.h"

#include <stdbool.h>
#include <string.h>

static inline bool is_word(char c)
{
    return (unsigned)(c | 0x20) - 'a' < 26 || (unsigned)c - '0' < 10 || c == '_';
}

/* The length of the word, operator name or single character here. Only a bracket that is a token by
 * itself counts as one. */
size_t token_length(const char *text);
/* The bracket that closes the one at `open`, or the end of the text. */
char *closing_bracket(char *open);
/* The next token, past the whole of a bracket if one opens here. */
char *next_token(char *at);
/* The `::` that ends the scope that starts here, or the end of the name. */
char *scope_end(char *at);
/* Whether dots part its scopes, as in Java, Go and Python. */
bool is_dotted(const char *name);
/* Replaces the text from `from` up to `to`. */
void replace_span(char *from, const char *to, const char *shorter);

/* Drops what the C++ library adds by default, such as allocators, but not `std::`. */
void drop_library_defaults(char *name);
void drop_abi_tags(char *name);
void drop_return_type(char *name);
/* Leaves only names: no arguments, parameters or qualifiers. Rust's <Type as Trait> becomes Type.
 */
void drop_brackets(char *name);
/* Empties brackets, the innermost first, until the name fits. */
void collapse_brackets(char *name, size_t width);
