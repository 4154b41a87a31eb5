/* Python's own parts of a walk's plan and messages. */
#pragma once

#include "libsample/runtime/instant/messages.h"
#include "libsample/runtime/python/layout.h"

enum {
    PYTHON_NAME_MAX = 1024, /* bytes */
    PYTHON_FILE_MAX = 4096,
    PYTHON_LINES_MAX = 32 << 10, /* of a line table; code beyond its end has no line */
};

/* One interpreter in one address space. */
struct python_interpreter {
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    uint64_t salt;               /* tells its code from that of other address spaces */
    uint64_t depth;              /* how many frames are wanted */
    uint64_t has_jit;            /* its environment turns the JIT on */
    struct python_layout layout;
};

struct python_string {
    uint64_t address, digest;
    uint32_t size, width; /* in bytes: of all that follows, and of one character */
};

/* A WALK_CODE. In a WALK_CODE_UNREAD, the strings have only their addresses and digests. */
struct python_code {
    struct walk_header header;
    uint64_t id;
    uint64_t address, type; /* of the object, and of PyCode_Type */
    uint32_t pid, first_line;
    struct python_layout layout;
    struct python_string name, file, lines;
    uint8_t bytes[PYTHON_NAME_MAX + PYTHON_FILE_MAX + PYTHON_LINES_MAX]; /* those three */
};
