/* The code objects that Python's walk has described, by their ids. It trusts no message. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/runtime/instant/interpreter.h"
#include "libsample/runtime/python/messages.h"

struct python_function {
    const char *name, *file; /* UTF-8 */
    struct cursor lines;
    uint32_t first_line;
    uint16_t minor;
    bool is_hidden;    /* the interpreter's own, which a traceback does not show either */
    bool is_qualified; /* its name has its classes and outer functions, as far as they can be had */
};

/* All zeros is empty. */
struct python_codes {
    VEC(struct python_function) functions;
    struct map function_of_id;
    struct interner strings, function_keys;
    size_t string_bytes;
};

void python_codes_add(struct python_codes *codes, struct cursor message);
bool python_codes_site(struct python_codes *codes, const struct walk_frame *frame, pid_t pid,
                       struct interpreted_site *site);
void python_codes_free(struct python_codes *codes);
